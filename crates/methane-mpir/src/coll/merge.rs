//! The step of every reduction: to receive an operand and combine it with one's own.

use methane_datatype::{Buffer, BufferMut, Op, Scratch};
use methane_device::Transfer;

use super::Team;
use super::select::{Algorithm, Collective};
use super::steps::Steps;

/// A reduction's vectors. In place, `data` is `result`.
#[derive(Clone, Copy)]
pub(super) struct Reduction<'a> {
    pub data: Buffer<'a>,
    pub result: BufferMut<'a>,
    pub op: &'a Op,
}

/// The rank that an operand comes from, by the side on which it goes.
#[derive(Clone, Copy)]
pub(super) enum Operand {
    Left(usize),
    Right(usize),
}

impl Operand {
    /// The operand of `peer`, put in rank order with that of `rank`.
    #[inline(always)]
    pub fn of(peer: usize, rank: usize) -> Self {
        if peer < rank {
            Self::Left(peer)
        } else {
            Self::Right(peer)
        }
    }
}

impl<'a> Reduction<'a> {
    /// With no `data`, it is in place.
    #[inline(always)]
    pub fn new(data: Option<Buffer<'a>>, result: BufferMut<'a>, op: &'a Op) -> Self {
        let data = data.unwrap_or(result.as_buffer());
        Self { data, result, op }
    }

    #[inline(always)]
    pub fn is_in_place(&self) -> bool {
        self.data.base() == self.result.base()
    }

    /// The reduction that goes on from this one's result.
    #[inline(always)]
    pub fn continued(self) -> Self {
        Self::new(None, self.result, self.op)
    }

    /// The same reduction of some of the elements.
    pub fn part(self, elements: std::ops::Range<usize>) -> Self {
        Self {
            data: self.data.slice(elements.start, elements.len()),
            result: self.result.slice(elements.start, elements.len()),
            op: self.op,
        }
    }

    #[inline(always)]
    pub fn select(&self, team: &Team<'_>, collective: Collective) -> Algorithm {
        team.select_reduction(collective, self.data.len(), self.op.is_commutative())
    }

    /// The same, with its result in `scratch` if there is any.
    pub fn or_into(self, scratch: &'a Option<Scratch>) -> Self {
        let result = scratch.as_ref().map_or(self.result, Scratch::buffer);
        Self { result, ..self }
    }

    /// Makes the data the result, as when there is nothing to combine it with.
    #[inline]
    pub fn settle(&self) {
        if !self.is_in_place() {
            self.result.copy_from(self.data);
        }
    }
}

impl Steps<'_> {
    /// Receives an operand and combines it with the data, while `send` goes on. What that sends
    /// must not overlap the result, unless it is the data of a reduction in place.
    #[inline(always)]
    pub(super) async fn merge(
        &mut self,
        send: Transfer<'_>,
        operand: Operand,
        with: Reduction<'_>,
    ) {
        let (Operand::Left(from) | Operand::Right(from)) = operand;
        let scratch;
        let room = if with.is_in_place() {
            scratch = self.scratch_like(with.data);
            scratch.buffer()
        } else {
            with.result
        };
        let receive = self.start_receive(from, room);
        self.both(send, receive, room.len()).await;
        match operand {
            Operand::Left(_) => self.combine(room.as_buffer(), with.data, with),
            Operand::Right(_) => self.combine(with.data, room.as_buffer(), with),
        }
    }

    /// Sets a reduction's result to `left op right`. An operation never sees spoiled data.
    #[inline(always)]
    pub(super) fn combine(&self, left: Buffer<'_>, right: Buffer<'_>, into: Reduction<'_>) {
        if !self.is_spoiled() {
            into.op.combine(left, right, into.result);
        }
    }
}
