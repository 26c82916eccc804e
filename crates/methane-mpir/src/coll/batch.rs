//! Steps that are under way together.

use std::task::{Context, Poll, ready};

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined};
use methane_derive::inline_async;
use methane_device::{Manner, Transfer};
use smallvec::SmallVec;

use super::blocks::{Rooms, Sources};
use super::messages::{SEND, Step};
use super::shapes::after;
use super::steps::{Steps, overwrite};

/// A longer copy within a rank is made in pieces of this size, whenever no transfer can move.
const PIECE: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Batch<'a> {
    /// Each with the least that it must bring.
    transfers: SmallVec<[(Transfer<'a>, usize); 2]>,
    /// Bytes to copy, and room for just as many.
    copy: Option<(Buffer<'a>, BufferMut<'a>)>,
    /// Whether a long receive is to come, which no short one may hold up by deferring.
    is_urgent: bool,
}

impl<'a> Batch<'a> {
    /// A batch that will receive into these rooms.
    #[inline(always)]
    pub fn for_rooms(rooms: &Rooms<'_>) -> Self {
        let is_long = |room: &BufferMut<'_>| !Manner::may_defer(room.len());
        Self {
            transfers: SmallVec::new(),
            copy: None,
            is_urgent: matches!(rooms, Rooms::Listed(rooms) if rooms.iter().any(is_long)),
        }
    }

    #[inline(always)]
    pub fn sending(&mut self, send: Transfer<'a>) {
        if !send.is_done() {
            self.transfers.push((send, SEND));
        }
    }

    /// Takes on a copy, if it is of plain bytes that fit.
    #[inline(never)]
    fn defer(&mut self, data: &Buffer<'a>, room: &BufferMut<'a>) -> bool {
        let (len, byte) = (data.len(), Datatype::of(Predefined::Byte));
        self.copy = data.view(len, byte).ok().zip(room.view(len, byte).ok());
        self.copy.is_some()
    }
}

impl<'a> Steps<'a> {
    /// Starts to send the same data to every other rank of one group.
    #[inline(always)]
    pub(super) fn send_to_all_in<'b>(&mut self, batch: &mut Batch<'b>, data: Buffer<'b>)
    where
        'a: 'b,
    {
        if !self.sent_to_all(data) {
            self.send_round(batch, |_| data);
        }
    }

    /// The same, with a block for each.
    #[inline(always)]
    pub(super) fn send_to_each_in<'b>(&mut self, batch: &mut Batch<'b>, blocks: Sources<'b>)
    where
        'a: 'b,
    {
        if !self.sent_to_each(&blocks) {
            self.send_round(batch, |to| blocks.of(to));
        }
    }

    #[inline(always)]
    fn send_round<'b>(&mut self, batch: &mut Batch<'b>, block_for: impl Fn(usize) -> Buffer<'b>)
    where
        'a: 'b,
    {
        let (rank, size) = self.place();
        for to in (1..size).map(|distance| after(rank, distance, size)) {
            batch.sending(self.start_send(to, block_for(to)));
        }
    }

    /// Receives a message at once if it is at hand, and otherwise as part of a batch.
    #[inline_async]
    pub(super) async fn receive_in<'b>(
        &mut self,
        batch: &mut Batch<'b>,
        from: usize,
        room: &BufferMut<'b>,
        least: usize,
    ) where
        'a: 'b,
    {
        if !self.taken_into(from, room, least, batch.is_urgent).await {
            batch
                .transfers
                .push((self.start_receive(from, room), least));
        }
    }

    /// A rank's one message to itself in a batch. A long one gives way to those that peers wait for.
    #[inline(always)]
    pub(super) fn copy_in<'b>(
        &mut self,
        batch: &mut Batch<'b>,
        data: &Buffer<'b>,
        room: BufferMut<'b>,
    ) {
        if data.len() <= PIECE || !batch.defer(data, &room) {
            self.copy(*data, room);
        }
    }

    /// Awaits every step of a batch, and leaves it empty.
    #[inline(always)]
    pub(super) fn finish(&mut self, batch: &mut Batch<'_>) -> impl Future<Output = ()> + Send {
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| match batch.transfers.is_empty()
                && batch.copy.is_none()
            {
                true => Poll::Ready(()),
                false => self.poll_batch(batch, context),
            },
        )
    }

    #[inline(never)]
    fn poll_batch(&mut self, batch: &mut Batch<'_>, context: &mut Context<'_>) -> Poll<()> {
        if let Some((data, room)) = batch.copy.take() {
            for start in (0..data.count()).step_by(PIECE) {
                self.team.channel.device().advance_transfers();
                let len = PIECE.min(data.count() - start);
                overwrite(room.slice(start, len), data.slice(start, len));
            }
        }
        while let Some((transfer, least)) = batch.transfers.last_mut() {
            ready!(self.poll(transfer, *least, context));
            batch.transfers.pop();
        }
        Poll::Ready(())
    }
}
