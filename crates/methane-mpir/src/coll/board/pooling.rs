//! The [running sum](super::sums) of a pool, whose ranks come in any order.
//!
//! A rank that comes too early leaves its operand as its note. The rank that fills the gap adds that
//! one too, and whatever is still left over falls to the readers. So the order of the additions is
//! fixed, though not who makes them.

use std::borrow::Cow;
use std::ops::Range;

use methane_datatype::Buffer;

use super::layout::Label;
use super::{Adder, Board, OwnNote};
use crate::coll::Team;
use crate::coll::pools::Pool;

impl Board {
    /// Gives a pool this rank's operand. If patient, it waits for its turn, which spares a copy.
    pub fn add_to_pool(
        &mut self,
        team: &Team<'_>,
        pool: Pool,
        (data, adder): (Buffer<'_>, Adder<'_>),
        is_patient: bool,
    ) -> bool {
        let (earlier, len) = (pool.before(self.rank), data.len());
        if is_patient {
            self.await_sum(team, earlier);
        }
        let found = match earlier.len() {
            _ if self.own_note != OwnNote::Unwritten => None,
            0 => (self.open_sum(team, data)).map(|(start, sum)| (start, sum, 1)),
            _ => (self.latest_sum(team, earlier, len).ok())
                .map(|(label, sum)| (label.start, sum, label.covers.into())),
        };
        let Some((start, sum, mut covers)) = found else {
            return self.write(team, None, &data, 0);
        };
        for from in pool.skip(covers) {
            let operand = match self.operand(team, from, len) {
                _ if from == self.rank => data,
                // SAFETY: its writer leaves it until this rank has finished the call.
                Some((_, bytes)) => Buffer::from_bytes(unsafe { &*bytes }),
                None => break,
            };
            // SAFETY: it is this rank's turn.
            adder.add(unsafe { &mut *sum }, operand);
            covers += 1;
        }
        self.publish_sum(team, start, len, covers);
        true
    }

    /// Some bytes of the total of a pool's operands of `len` bytes, once that has been awaited. Or
    /// else a rank whose note is missing or faulty.
    pub fn total_of(
        &self,
        team: &Team<'_>,
        pool: Pool,
        (len, adder): (usize, Adder<'_>),
        part: Range<usize>,
    ) -> Result<Cow<'_, [u8]>, usize> {
        // SAFETY: nobody is left to add to the sum, and all stay until this rank has finished the call.
        let part_of = |bytes: *mut [u8]| unsafe { &(&*bytes)[part.clone()] };
        let (label, sum) = self.latest_sum(team, pool, len)?;
        let mut total = Cow::from(part_of(sum));
        for from in pool.skip(label.covers.into()) {
            let (_, operand) = self.operand(team, from, len).ok_or(from)?;
            adder.add(total.to_mut(), Buffer::from_bytes(part_of(operand)));
        }
        Ok(total)
    }

    /// Waits for the notes of a pool's first ranks, from the last back to one that has a sum.
    pub fn await_sum(&mut self, team: &Team<'_>, ranks: Pool) {
        for from in ranks.rev() {
            self.await_unread(team, from);
            let label = self.memory.sheet(self.call).label(from);
            if label.is_none_or(|it| it.covers > 0) {
                return;
            }
        }
    }

    /// Takes note that this rank has read every pool's total, and so has heard from every rank.
    pub fn close_pools(&mut self) {
        self.unread = 0;
    }

    /// The last sum that a pool's first ranks have left, if all after it have left operands.
    fn latest_sum(
        &self,
        team: &Team<'_>,
        ranks: Pool,
        len: usize,
    ) -> Result<(Label, *mut [u8]), usize> {
        let mut last = self.rank;
        for from in ranks.rev() {
            match self.operand(team, from, len).ok_or(from)? {
                (label, _) if label.covers == 0 => last = from,
                sum => return Ok(sum),
            }
        }
        Err(last)
    }
}
