//! Running sums, to which one rank after another adds its operand in place.
//!
//! The first rank writes its operand in its space. The note of each that adds to it names the same
//! bytes, and says how many operands they now cover. A rank adds only when all before it have
//! written their notes, and those after it wait for its own, so no two are at a sum at once.

use std::ops::RangeInclusive;

use methane_datatype::{Buffer, BufferMut, Datatype, Op};
use methane_device::cache;
use methane_hw::copy::copy_bytes;
use methane_hw::streaming::Transit;

use super::layout::{INLINE, Label, to};
use super::{Board, OwnNote};
use crate::coll::Team;

/// A rank that follows another from call to call fetches notes this many calls ahead.
const NOTES_AHEAD: u64 = 12;

/// It fetches the sums themselves this many calls ahead, if they have these lengths.
const SUMS_AHEAD: u64 = 3;
const FETCHED: RangeInclusive<usize> = INLINE + 1..=2 << 10;

/// An operation that can work on packed elements where they lie.
#[derive(Clone, Copy)]
pub struct Adder<'a> {
    op: &'a Op,
    element: &'static Datatype,
}

impl<'a> Adder<'a> {
    #[inline(always)]
    pub fn of(op: &'a Op, datatype: &Datatype) -> Option<Self> {
        let element = Datatype::of(op.predefined().and(datatype.basic())?);
        (element.size() as isize == element.extent()).then_some(Self { op, element })
    }

    /// Sets `sum` to `sum op operand`.
    #[inline(always)]
    pub fn add(self, sum: &mut [u8], operand: Buffer<'_>) {
        let count = (sum.len() as u32 / self.element.size() as u32) as usize;
        // SAFETY: the elements have no padding, so they lie within the bytes, which are borrowed.
        unsafe {
            let sum = BufferMut::new(sum.as_mut_ptr(), count, self.element);
            self.op.combine(sum.as_buffer(), operand, sum);
        }
    }
}

impl Board {
    /// Copies the first operand of a sum to where the sum will lie, and gives its start and bytes.
    #[inline(always)]
    pub(super) fn open_sum(
        &mut self,
        team: &Team<'_>,
        data: Buffer<'_>,
    ) -> Option<(u32, *mut [u8])> {
        let (sheet, len) = (self.memory.sheet(self.call), data.len());
        let start = match len {
            _ if self.own_note != OwnNote::Unwritten => return None,
            ..=INLINE => sheet.inline(self.rank),
            _ => self.take_space(team, len)?,
        };
        let sum = sheet.bytes(start as usize, len)?;
        // SAFETY: it is mapped, and every rank has finished the last call that named these bytes.
        data.pack(0, unsafe { &mut *sum });
        Some((start, sum))
    }

    /// Begins a sum that goes up the ranks.
    #[inline(always)]
    pub fn begin_sum(&mut self, team: &Team<'_>, data: Buffer<'_>) -> bool {
        let Some((start, sum)) = self.open_sum(team, data) else {
            return false;
        };
        self.publish_sum(team, start, sum.len(), 1);
        cache::prepare_write(self.memory.note(self.rank, self.call + NOTES_AHEAD));
        if FETCHED.contains(&sum.len()) {
            let stride = sum.len().next_multiple_of(cache::LINE);
            self.prepare_room(start as usize + SUMS_AHEAD as usize * stride, sum.len());
        }
        true
    }

    /// Hands `add` the sum of all the lower ranks, if the one just below has left that, and passes on
    /// what it makes of it.
    #[inline(always)]
    pub fn continue_sum(
        &mut self,
        team: &Team<'_>,
        len: usize,
        is_patient: bool,
        add: impl FnOnce(&mut [u8]),
    ) -> bool {
        let (from, sheet) = (self.rank - 1, self.memory.sheet(self.call));
        if !sheet.is_written(from) && (is_patient || self.is_outrun()) {
            self.await_unread(team, from);
        }
        let is_free = |it: &Label| it.covers > 0 && self.own_note == OwnNote::Unwritten;
        let Some((label, mut sum)) = self.operand(team, from, len).filter(|it| is_free(&it.0))
        else {
            return false;
        };
        self.follow(from);
        let mut start = label.start;
        if len <= INLINE
            && let Some(own) = sheet.bytes(sheet.inline(self.rank) as usize, len)
        {
            // SAFETY: both are mapped, and every rank has finished the last call that had this note.
            unsafe { copy_bytes(&mut *own, &*sum) };
            (start, sum) = (sheet.inline(self.rank), own);
        }
        // SAFETY: it is this rank's turn.
        add(unsafe { &mut *sum });
        self.publish_sum(team, start, len, self.rank + 1);
        true
    }

    /// Whether rank 0 is so far ahead that the work of a call matters more than when it ends. A sum
    /// takes a round of turns for every few ranks, but carries all those calls along with it.
    fn is_outrun(&self) -> bool {
        let lead = SUMS_AHEAD.max(self.memory.ranks() as u64 / 4);
        self.memory.sheet(self.call + lead).is_written(0)
    }

    /// Fetches what this rank will need if the next calls are like this one.
    #[inline(always)]
    fn follow(&self, from: usize) {
        cache::prepare_read(self.memory.note(from, self.call + NOTES_AHEAD));
        cache::prepare_write(self.memory.note(self.rank, self.call + NOTES_AHEAD));
        if let Some(next) = self.memory.sheet(self.call + SUMS_AHEAD).label(from)
            && next.covers > 0
            && FETCHED.contains(&(next.len as usize))
        {
            self.prepare_room(next.start as usize, next.len as usize);
        }
    }

    /// The label and the bytes of a rank's note, if that is a sound operand or sum for this call.
    #[inline(always)]
    pub(super) fn operand(
        &self,
        team: &Team<'_>,
        from: usize,
        len: usize,
    ) -> Option<(Label, *mut [u8])> {
        let sheet = self.memory.sheet(self.call);
        let label = sheet.label(from)?;
        let is_sound = (label.tag, label.to, label.mark) == (team.tag, to::ALL, 0);
        (is_sound && label.len as usize == len).then_some(())?;
        Some((label, sheet.bytes(label.start as usize, len)?))
    }

    #[inline(always)]
    pub(super) fn publish_sum(&mut self, team: &Team<'_>, start: u32, len: usize, covers: usize) {
        self.publish(Label {
            tag: team.tag,
            len: len as u32,
            start,
            to: to::ALL,
            mark: 0,
            covers: covers as u8,
            transit: Transit::default(),
        });
    }
}
