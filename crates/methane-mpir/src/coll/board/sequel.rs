//! A note for all may have a sequel of the same length, which its writer adds later in the call.
//! Nobody waits for one: it only spares work for a reader that finds it there.

use methane_datatype::Buffer;
use methane_device::Mark;
use methane_hw::streaming::Transit;

use super::Board;
use super::layout::to;
use crate::coll::Team;

/// Shows that this rank's note has room for a sequel.
pub struct Unfinished(());

impl Board {
    /// As [`write`](Self::write) to all, with room for a sequel.
    pub fn write_unfinished(
        &mut self,
        team: &Team<'_>,
        data: &Buffer<'_>,
        mark: Mark,
    ) -> Option<Unfinished> {
        let len = data.len();
        let fill = |room: &mut [u8]| data.pack(0, &mut room[..len]);
        self.write_with(
            team,
            (to::ALL, len),
            len.saturating_mul(2),
            (mark, Transit::default()),
            fill,
        )
        .then_some(Unfinished(()))
    }

    /// It comes in the same call as the note.
    pub fn write_sequel(&mut self, team: &Team<'_>, _: Unfinished, data: &Buffer<'_>) {
        if let Some(room) = self.sequel_of(team, self.rank, data.len()) {
            // SAFETY: it is mapped, and nobody reads it until it is stamped.
            data.pack(0, unsafe { &mut *room });
            self.memory
                .note(self.rank, self.call)
                .stamp(self.call, true);
        }
    }

    /// The nearest sequel or [sum](super::sums) of `len` bytes below this rank, and how many ranks it
    /// covers. It first waits for the notes in between, since more sequels may come meanwhile. Those
    /// are no sums, so nobody will add to the one that it finds.
    pub fn nearest_sequel(
        &mut self,
        team: &Team<'_>,
        len: usize,
        end_for: impl Fn(usize) -> usize,
    ) -> Option<(usize, &[u8])> {
        let below = (0..self.rank).rev();
        for from in below.clone() {
            if !self.await_unread(team, from) || self.has_result(from) {
                break;
            }
        }
        let from = below.clone().find(|&from| self.has_result(from))?;
        let (end, bytes) = match self.operand(team, from, len)? {
            (label, sum) if label.covers > 0 => (label.covers.into(), sum),
            _ => (end_for(from), self.sequel_of(team, from, len)?),
        };
        // SAFETY: its writer leaves it until this rank has finished the call.
        Some((end, unsafe { &*bytes }))
    }

    fn has_result(&self, rank: usize) -> bool {
        let label = self.memory.sheet(self.call).label(rank);
        label.is_some_and(|it| it.covers > 0)
            || self.memory.note(rank, self.call).has_sequel(self.call)
    }

    /// Where the sequel of a rank's note goes, if that note is of this collective and this length.
    fn sequel_of(&self, team: &Team<'_>, rank: usize, len: usize) -> Option<*mut [u8]> {
        let sheet = self.memory.sheet(self.call);
        let label = sheet.label(rank)?;
        ((label.tag, label.len as usize) == (team.tag, len)).then_some(())?;
        sheet.bytes(label.start as usize + len, len)
    }
}
