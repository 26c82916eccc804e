//! The step of every reduction: to receive an operand and combine it with one's own.

use std::borrow::Borrow;
use std::ops::Range;
use std::task::{Context, Poll};

use methane_datatype::{Buffer, BufferMut, Op, Scratch};
use methane_derive::inline_async;
use methane_device::{Fold, Manner, Transfer};

use super::Team;
use super::board::Adder;
use super::messages::Step;
use super::pools::Pools;
use super::reduce::pooled;
use super::select::{Algorithm, Collective};
use super::steps::{Steps, overwrite};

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
        let (data, result) = match data {
            Some(data) => (data.anew(), result.anew()),
            None => (result.as_buffer().anew(), result.anew()),
        };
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
    #[inline(always)]
    pub fn part(self, elements: Range<usize>) -> Self {
        Self {
            data: self.data.slice(elements.start, elements.len()),
            result: self.result.slice(elements.start, elements.len()),
            op: self.op,
        }
    }

    #[inline(always)]
    pub fn select(&self, steps: &Steps<'_>, collective: Collective) -> Algorithm {
        let commutes = self.op.is_commutative();
        let pools = (steps.team.locality.pools.as_ref())
            .filter(|_| commutes && self.adder().is_some() && pooled::can_cut(self.data));
        steps.select_reduction(
            collective,
            self.data.len(),
            commutes,
            pools.map(Pools::count),
        )
    }

    #[inline(always)]
    pub fn adder(&self) -> Option<Adder<'a>> {
        Adder::of(self.op, self.data.datatype())
    }

    /// The same, with its result in `scratch` if there is any.
    #[inline(always)]
    pub fn or_into(self, scratch: &'a Option<impl Borrow<Scratch>>) -> Self {
        match scratch {
            Some(scratch) => Self::new(Some(self.data), scratch.borrow().buffer(), self.op),
            None => Self::new(Some(self.data), self.result, self.op),
        }
    }

    /// The same, with its data in `scratch` if there is any.
    #[inline(always)]
    pub fn or_from(self, scratch: &'a Option<Scratch>) -> Self {
        let data = scratch
            .as_ref()
            .map_or(self.data, |it| it.buffer().as_buffer());
        Self { data, ..self }
    }

    /// Makes the data the result, as when there is nothing to combine it with.
    #[inline(always)]
    pub fn settle(&self) {
        if !self.is_in_place() {
            overwrite(self.result, self.data);
        }
    }
}

/// From this length, to combine a message as it arrives saves more than it costs to set up.
const FOLD_FROM: usize = 2 << 10;

impl<'a> Steps<'a> {
    /// Receives an operand and combines it with the data, while `send` goes on. What that sends
    /// must not overlap the result.
    #[inline(always)]
    pub(super) fn merge<'b>(
        &'b mut self,
        send: Transfer<'b>,
        operand: Operand,
        with: &'b Reduction<'b>,
    ) -> impl Future<Output = ()> + Send {
        self.merge_when(true, send, operand, with)
    }

    /// A copy of the data, if the result would overwrite it.
    #[inline(always)]
    pub(super) fn copy_if_in_place(&mut self, reduction: &Reduction<'_>) -> Option<Scratch> {
        let copy = reduction
            .is_in_place()
            .then(|| self.scratch_like(reduction.data));
        copy.iter()
            .for_each(|copy| overwrite(copy.buffer(), reduction.data));
        copy
    }

    /// Combines the operands of some ranks, from the left in rank order. The result already covers
    /// the ranks below them. This rank's operand is the data, which must not overlap the result.
    #[inline_async]
    pub(super) async fn merge_all(&mut self, own: &Reduction<'_>, ranks: Range<usize>) {
        let (end, start) = (ranks.end, self.merge_notes(own, ranks));
        let rank = self.team.rank();
        // If it is one of the first two, nothing has to be copied to the result.
        let starts_with_own = start == 0 && rank < end.min(2);
        let mut so_far = if starts_with_own {
            *own
        } else {
            own.continued()
        };
        for from in start..end {
            match from {
                _ if from == rank && starts_with_own => {}
                _ if from == rank => self.combine(so_far.data, own.data, *own),
                0 if !starts_with_own => self.receive(0, own.result).await,
                _ => {
                    let operand = if from == 0 {
                        Operand::Left(0)
                    } else {
                        Operand::Right(from)
                    };
                    self.merge(self.no_send(), operand, &so_far).await;
                    so_far = own.continued();
                }
            }
        }
        so_far.settle();
    }

    /// Swaps data with `partner`. Both then hold the two combined, in rank order.
    #[inline(always)]
    pub(super) fn merge_both_ways<'b>(
        &'b mut self,
        partner: usize,
        with: &'b Reduction<'b>,
    ) -> impl Future<Output = ()> + Send {
        let send = self.start_send(partner, with.data);
        let result_is_free = send.is_done() || !with.is_in_place();
        self.merge_when(
            result_is_free,
            send,
            Operand::of(partner, self.team.rank()),
            with,
        )
    }

    #[inline_async]
    async fn merge_when(
        &mut self,
        result_is_free: bool,
        send: Transfer<'_>,
        operand: Operand,
        with: &Reduction<'_>,
    ) {
        let (Operand::Left(from) | Operand::Right(from)) = operand;
        let is_left = matches!(operand, Operand::Left(_));
        let is_direct = result_is_free && with.op.predefined().is_some() && !self.is_spoiled();
        if is_direct && self.taken_and_combined(from, is_left, with).await {
            self.sent(send).await;
        } else {
            Box::pin(self.receive_and_combine(is_direct, send, (from, is_left), with)).await;
        }
    }

    /// With `is_direct`, the operation may work straight from the transport's memory.
    async fn receive_and_combine(
        &mut self,
        is_direct: bool,
        send: Transfer<'_>,
        (from, is_left): (usize, bool),
        with: &Reduction<'_>,
    ) {
        let len = with.data.len();
        if is_direct
            && len >= FOLD_FROM
            && let Some(receive) = self.start_folding(from, is_left, with)
        {
            self.received(receive, len).await;
            return self.sent(send).await;
        }
        // A user's function leaves its result where its right operand was.
        let is_users = with.op.predefined().is_none();
        let needs_scratch = with.is_in_place() || is_users && is_left;
        let scratch = needs_scratch.then(|| self.scratch_like(with.data));
        let staged = with.or_into(&scratch);
        self.receive_during(send, from, &staged.result, len).await;
        let operand = staged.result.as_buffer();
        if is_left {
            self.combine(operand, with.data, *with);
        } else if is_users && with.is_in_place() && !self.is_spoiled() {
            self.combine(with.data, operand, staged);
            overwrite(with.result, operand);
        } else {
            self.combine(with.data, operand, *with);
        }
    }

    /// As [`take`](Self::take), for an operand of a predefined operation.
    #[inline(always)]
    fn taken_and_combined(
        &mut self,
        from: usize,
        is_left: bool,
        with: &Reduction<'_>,
    ) -> impl Future<Output = bool> + Send {
        #[inline(never)]
        fn poll(
            steps: &mut Steps<'_>,
            from: usize,
            is_left: bool,
            with: &Reduction<'_>,
            manner: Manner,
        ) -> Poll<bool> {
            steps.take(
                from,
                (with.data.len(), &with.result),
                manner,
                #[inline(always)]
                |operand| {
                    let operand = Buffer::from_bytes(operand);
                    // SAFETY: as in `overwrite`. A predefined operation takes any operand's packed form.
                    unsafe {
                        match is_left {
                            true => with.op.combine(operand, with.data, with.result),
                            false => with.op.combine(with.data, operand, with.result),
                        }
                    }
                    true
                },
            )
        }
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| poll(self, from, is_left, with, Manner::of(context)),
        )
    }

    #[inline(never)]
    fn start_folding<'b>(
        &self,
        from: usize,
        is_left: bool,
        with: &'b Reduction<'b>,
    ) -> Option<Transfer<'b>>
    where
        'a: 'b,
    {
        let fold = Fold::new(with.op, with.data, with.result, is_left)?;
        let Team { channel, tag, .. } = self.team;
        let (process, pattern) = channel.pattern(Some(from), Some(tag));
        Some(channel.device().receive_folding(process, pattern, fold))
    }

    /// Sets a reduction's result to `left op right`. A user's operation never sees spoiled data.
    #[inline(always)]
    pub(super) fn combine(&self, left: Buffer<'_>, right: Buffer<'_>, into: Reduction<'_>) {
        if !self.is_spoiled() {
            // SAFETY: as in `overwrite`.
            unsafe { into.op.combine(left, right, into.result) };
        }
    }
}
