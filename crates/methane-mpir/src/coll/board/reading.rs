//! Reading the other ranks' notes.

use std::ops::{Range, RangeInclusive};

use methane_device::{Mark, cache};

use super::Board;
use super::layout::{INLINE, Label, Offset, Sheet, to};
use super::waiting::ranks_in;
use crate::coll::Team;

/// The lengths that are fetched ahead. The processor does that by itself for the rest.
const FETCHED: RangeInclusive<usize> = INLINE + 1..=1 << 10;

/// A bit for each of these ranks.
#[inline(always)]
pub fn bits_of(ranks: Range<usize>) -> u64 {
    let below = |end: usize| !u64::MAX.unbounded_shl(end as u32);
    below(ranks.end) & !below(ranks.start)
}

/// What it takes to read the notes of the present call. A loop keeps it in registers.
#[derive(Clone, Copy)]
struct Reader {
    sheet: Sheet,
    rank: usize,
    tag: u32,
}

impl Reader {
    /// This rank's part of a rank's note, if it is written and has one. One with another tag is of
    /// another collective, so the two ranks will wait for each other's messages, and that is reported.
    ///
    /// # Safety
    /// The data is not used after this call of the board, until which its writer leaves it.
    #[inline(always)]
    unsafe fn open<'a>(self, from: usize) -> Option<(&'a [u8], Mark)> {
        let label = self.sheet.label(from).filter(|it| it.tag == self.tag)?;
        let (start, len) = (label.start as usize, label.len as usize);
        let (start, len) = match label.to {
            to::ALL => (start, len),
            to::EQUAL => (start + self.rank * len, len),
            to::EACH => self.listed_part(label)?,
            to => (usize::from(to) == self.rank).then_some((start, len))?,
        };
        // SAFETY: it is mapped, and the caller's promise.
        Some((unsafe { &*self.sheet.bytes(start, len)? }, label.mark))
    }

    #[inline(always)]
    fn listed_part(self, label: Label) -> Option<(usize, usize)> {
        let entry = label.start as usize + self.rank * size_of::<Offset>();
        let entries = self.sheet.bytes(entry, size_of::<[Offset; 2]>())?;
        // SAFETY: it is mapped, and its writer leaves it until this rank has finished the call.
        let [start, end] = unsafe { entries.cast::<[Offset; 2]>().read_unaligned() };
        Some((
            label.start as usize + start as usize,
            end.wrapping_sub(start) as usize,
        ))
    }

    /// Starts to fetch the data from each of some ranks, and gives those that have written
    /// nothing yet. One at a time, each would be a trip between the caches.
    #[inline(never)]
    fn fetch(self, ranks: u64) -> u64 {
        ranks_in(ranks).for_each(|from| cache::prepare_read(self.sheet.note(from)));
        ranks_in(ranks).fold(ranks, |unwritten, from| {
            // SAFETY: only its address is used.
            let Some((data, _)) = (unsafe { self.open(from) }) else {
                return unwritten;
            };
            let lines = data[..data.len().min(*FETCHED.end())].chunks(cache::LINE);
            lines.for_each(|line| cache::prepare_read(line.as_ptr()));
            unwritten & !(1 << from)
        })
    }
}

impl Board {
    #[inline(always)]
    fn reader(&self, team: &Team<'_>) -> Reader {
        Reader {
            sheet: self.memory.sheet(self.call),
            rank: self.rank,
            tag: team.tag,
        }
    }

    /// Says that about `len` bytes are wanted from each of some ranks. Nothing is fetched while the
    /// first is still to come, since that would only take lines from their writers.
    #[inline(always)]
    pub fn fetch_ahead(&mut self, team: &Team<'_>, ranks: u64, len: usize) {
        self.unfetched = if FETCHED.contains(&len) {
            ranks & self.unread
        } else {
            0
        };
        if ranks_in(self.unfetched)
            .next()
            .is_some_and(|first| self.has_come(first))
        {
            self.fetch(team);
        }
    }

    #[inline(always)]
    fn fetch(&mut self, team: &Team<'_>) {
        self.unfetched = self.reader(team).fetch(self.unfetched & self.unread);
    }

    /// The data and the mark of the next send from a rank to this one, unless that is a message.
    #[inline(always)]
    pub fn read(&mut self, team: &Team<'_>, from: usize) -> Option<(&[u8], Mark)> {
        if self.await_unread(team, from) {
            self.unread &= !(1 << from);
            // SAFETY: the call cannot end while the board is borrowed.
            if let Some(found) = unsafe { self.reader(team).open(from) } {
                self.inspect(from, found.0);
                return Some(found);
            }
        }
        self.announce(team);
        None
    }

    /// Hands `take` the data from each of some ranks in turn, for as long as that is on the board,
    /// is unspoiled and is taken. Gives the ranks that are left for [`read`](Self::read).
    #[inline(always)]
    pub fn read_while<'a>(
        &'a mut self,
        team: &Team<'_>,
        mut ranks: u64,
        mut take: impl FnMut(usize, &'a [u8]) -> bool,
    ) -> u64 {
        let reader = self.reader(team);
        while let Some(from) = ranks_in(ranks).next() {
            let is_there = self.unread & 1 << from != 0
                && (reader.sheet.is_written(from) || self.await_and_fetch(team, from));
            // SAFETY: the call cannot end while the board is borrowed.
            let Some(Some((data, 0))) = is_there.then(|| unsafe { reader.open(from) }) else {
                break;
            };
            self.inspect(from, data);
            if !take(from, data) {
                break;
            }
            self.unread &= !(1 << from);
            ranks &= ranks - 1;
        }
        ranks
    }

    /// Waits for a rank's note. `false` if that has been read, or the wait has failed.
    #[inline(always)]
    pub(super) fn await_unread(&mut self, team: &Team<'_>, from: usize) -> bool {
        self.unread & 1 << from != 0 && (self.has_come(from) || self.await_and_fetch(team, from))
    }

    /// As [`read`](Self::read), but a note for others reads as empty, and so does not lead to a
    /// receive. A note counts even if its writer has died since, so that all ranks read the same.
    pub fn read_any(&mut self, team: &Team<'_>, from: usize) -> Option<(&[u8], Mark)> {
        self.await_unread(team, from);
        self.announce(team);
        let label = self.memory.sheet(self.call).label(from)?;
        self.unread &= !(1 << from);
        // SAFETY: the call cannot end while the board is borrowed.
        (label.tag == team.tag).then(|| unsafe { self.reader(team).open(from) }.unwrap_or_default())
    }

    #[inline(always)]
    pub(super) fn has_come(&self, from: usize) -> bool {
        self.memory.sheet(self.call).is_written(from)
    }

    #[inline(never)]
    fn await_and_fetch(&mut self, team: &Team<'_>, from: usize) -> bool {
        let has_come = self.await_note(team, from, self.call);
        if self.unfetched != 0 {
            self.fetch(team);
        }
        has_come
    }
}
