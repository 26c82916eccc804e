//! Reading the other ranks' notes.

use methane_device::{Mark, cache};

use super::Board;
use super::layout::{Block, INLINE, Note, to};
use super::waiting::ranks_in;
use crate::coll::Team;

/// The processor fetches longer data ahead by itself.
const FETCHED: usize = 1 << 10;

impl Board {
    /// Starts to fetch all the notes, and about `len` bytes of data from each that is written. One
    /// at a time, each would be a trip between the caches.
    #[inline(never)]
    pub fn fetch_ahead(&self, team: &Team<'_>, len: usize) {
        let notes = || ranks_in(self.unread).map(|from| (from, self.memory.note(from, self.call)));
        notes().for_each(|(_, note)| cache::prepare_read(note));
        if !(INLINE + 1..=FETCHED).contains(&len) {
            return;
        }
        for (from, note) in notes().filter(|(_, note)| note.is_written(self.call)) {
            if let Some((data, _)) = self.open(from, note, team.tag) {
                for at in (0..data.len().min(FETCHED)).step_by(cache::LINE) {
                    cache::prepare_read(data.cast::<u8>().wrapping_add(at));
                }
            }
        }
    }

    /// The data and the mark of the next send from a rank to this one, unless that is a message.
    #[inline(always)]
    pub fn read(&mut self, team: &Team<'_>, from: usize) -> Option<(&[u8], Mark)> {
        if self.unread & 1 << from != 0 {
            let note: *const Note = self.memory.note(from, self.call);
            // SAFETY: it is mapped.
            let note = unsafe { &*note };
            if note.is_written(self.call) || self.await_note(team, from, self.call) {
                self.unread &= !(1 << from);
                if let Some((data, mark)) = self.open(from, note, team.tag) {
                    // SAFETY: its writer leaves it until this rank has finished the call.
                    return Some((unsafe { &*data }, mark));
                }
            }
        }
        self.announce(team);
        None
    }

    /// This rank's part of a note that has been written. One with another tag is of another
    /// collective, so the two ranks will wait for each other's messages, and that is reported.
    #[inline(always)]
    fn open(&self, from: usize, note: &Note, tag: u32) -> Option<(*const [u8], Mark)> {
        // SAFETY: its writer leaves it until this rank has finished the call.
        let label = unsafe { &*note.label.get() };
        let data = self.memory.data(from, note, label.start, label.len)?;
        // SAFETY: as for the label.
        let data = unsafe { &*data };
        let part = match label.to {
            _ if label.tag != tag => return None,
            to::EQUAL => {
                let len = label.len / self.memory.desks().len() as u32;
                data.get(self.rank * len as usize..)?.get(..len as usize)?
            }
            to::EACH => {
                let entry = data.chunks_exact(size_of::<Block>()).nth(self.rank)?;
                let [start, len]: Block = bytemuck::pod_read_unaligned(entry);
                data.get(start as usize..)?.get(..len as usize)?
            }
            to if to == to::ALL || usize::from(to) == self.rank => data,
            _ => return None,
        };
        Some((part, label.mark))
    }
}
