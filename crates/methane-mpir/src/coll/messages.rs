//! The steps that send and receive.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;
use methane_device::{Completion, Manner, Mark, Probed, SendOptions, Transfer};

use super::Team;
use super::notes::accept;
use super::steps::{Steps, too_short};
use crate::{Class, Error};

/// As `std::future::poll_fn`, whose `poll` is not inlined.
pub(super) struct Step<F>(pub F);

impl<T, F: FnMut(&mut Context<'_>) -> Poll<T> + Unpin> Future for Step<F> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        self.get_mut().0(context)
    }
}

/// Stands for the least that a send must bring.
pub(super) const SEND: usize = usize::MAX;

impl<'a> Steps<'a> {
    /// Starts to send what may depend on earlier steps.
    #[inline(always)]
    pub(super) fn start_send<'b>(&mut self, to: usize, data: Buffer<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.start_marked(to, data, self.mark())
    }

    /// Starts to send the caller's own data, which no failure can have spoiled.
    #[inline(always)]
    pub(super) fn start_send_own<'b>(&mut self, to: usize, data: Buffer<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.start_marked(to, data, 0)
    }

    /// Starts to send what has not changed since `mark` was taken.
    #[inline(always)]
    pub(super) fn start_marked<'b>(
        &mut self,
        to: usize,
        data: Buffer<'b>,
        mark: Mark,
    ) -> Transfer<'b>
    where
        'a: 'b,
    {
        if let Some(board) = &mut self.board
            && board.write(&self.team, Some(to), &data, mark)
        {
            return self.no_send();
        }
        let options = SendOptions {
            mark,
            ..SendOptions::default()
        };
        self.team.channel.send(to, self.team.tag, data, options)
    }

    /// Starts a receive that [`take`](Self::take) could not do.
    #[inline(never)]
    pub(super) fn start_receive<'b>(&self, from: usize, room: &BufferMut<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        let Team { channel, tag, .. } = &self.team;
        channel.receive(Some(from), Some(*tag), *room, 0)
    }

    /// Stands in for the send of a step that has none.
    #[inline(always)]
    pub(super) fn no_send(&self) -> Transfer<'a> {
        Transfer::done(self.team.channel.device())
    }

    /// Awaits a send, or a receive that must bring `least` bytes.
    #[inline(never)]
    pub(super) fn poll(
        &mut self,
        transfer: &mut Transfer<'_>,
        least: usize,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        let completion = ready!(Pin::new(transfer).poll(context));
        if least == SEND {
            // A failed send is an error, but spoils nothing here.
            completion
                .fault
                .into_iter()
                .for_each(|fault| self.fail(Error::from(*fault)));
        } else if completion.fault.is_some() || completion.mark != 0 || completion.len < least {
            self.spoil(failure_of(completion, least));
        }
        Poll::Ready(())
    }

    /// Awaits a receive that must bring `least` bytes.
    #[inline(always)]
    pub(super) fn received(
        &mut self,
        mut receive: Transfer<'_>,
        least: usize,
    ) -> impl Future<Output = ()> + Send {
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| match receive.is_done() {
                true => Poll::Ready(()),
                false => self.poll(&mut receive, least, context),
            },
        )
    }

    #[inline(always)]
    pub(super) fn sent(&mut self, send: Transfer<'_>) -> impl Future<Output = ()> + Send {
        self.received(send, SEND)
    }

    #[inline(always)]
    pub(super) fn send<'b>(
        &'b mut self,
        to: usize,
        data: Buffer<'b>,
    ) -> impl Future<Output = ()> + Send {
        let send = self.start_send(to, data);
        self.sent(send)
    }

    /// Hands `store` the next data from a rank, if that is at hand and has from `least` bytes to as many
    /// as `room`. It may refuse data that ends inside an element. Says whether the step is over. If not, a
    /// receive must be started.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        from: usize,
        (least, room): (usize, &BufferMut<'_>),
        manner: Manner,
        store: impl Fn(&[u8]) -> bool + Copy,
    ) -> Poll<bool> {
        let most = room.len();
        if let Some(board) = &mut self.board
            && let Some((data, mark)) = board.read(&self.team, from)
        {
            if let Err(error) = accept(data, mark, (least, most), store) {
                self.spoil(error);
            }
            return Poll::Ready(true);
        }
        let Team { channel, tag, .. } = &self.team;
        channel.take(
            from,
            *tag,
            room,
            manner,
            #[inline(always)]
            move |message: Probed, data: &[u8]| {
                fits(message.mark, message.len, (least, most)) && store(data)
            },
        )
    }

    /// As [`take`](Self::take), for data that goes in `room`. If urgent, it does not defer.
    #[inline(always)]
    pub(super) fn taken_into(
        &mut self,
        from: usize,
        room: &BufferMut<'_>,
        least: usize,
        is_urgent: bool,
    ) -> impl Future<Output = bool> + Send {
        #[inline(never)]
        fn poll(
            steps: &mut Steps<'_>,
            from: usize,
            room: &BufferMut<'_>,
            least: usize,
            manner: Manner,
        ) -> Poll<bool> {
            // SAFETY: as in `overwrite`.
            steps.take(
                from,
                (least, room),
                manner,
                #[inline(always)]
                |data| unsafe { room.unpack_whole(data) },
            )
        }
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| match Manner::of(context) {
                Manner::Defer if is_urgent => poll(self, from, room, least, Manner::Wake),
                manner => poll(self, from, room, least, manner),
            },
        )
    }

    /// Receives a message of `least` bytes or more.
    #[inline_async]
    pub(super) async fn receive_at_least(
        &mut self,
        from: usize,
        room: &BufferMut<'_>,
        least: usize,
    ) {
        if !self.taken_into(from, room, least, false).await {
            let receive = self.start_receive(from, room);
            self.received(receive, least).await;
        }
    }

    /// Receives a message that must fill `room`.
    #[inline_async]
    pub(super) async fn receive(&mut self, from: usize, room: BufferMut<'_>) {
        self.receive_at_least(from, &room, room.len()).await;
    }

    /// As [`receive_at_least`](Self::receive_at_least), and then awaits a send that went on meanwhile.
    #[inline_async]
    pub(super) async fn receive_during(
        &mut self,
        send: Transfer<'_>,
        from: usize,
        room: &BufferMut<'_>,
        least: usize,
    ) {
        self.receive_at_least(from, room, least).await;
        self.sent(send).await;
    }

    /// Sends and receives at once. The send starts first, since a peer is waiting for it.
    #[inline_async]
    pub(super) async fn exchange(
        &mut self,
        (to, data): (usize, Buffer<'_>),
        (from, room): (usize, BufferMut<'_>),
    ) {
        let send = self.start_send(to, data);
        self.receive_during(send, from, &room, room.len()).await;
    }
}

/// Whether data is unspoiled, and has `least` to `most` bytes.
#[inline(always)]
pub(super) fn fits(mark: Mark, len: usize, (least, most): (usize, usize)) -> bool {
    mark == 0 && (least..=most).contains(&len)
}

#[cold]
pub(super) fn failure_of(completion: Completion, expected: usize) -> Error {
    let Completion { mark, len, .. } = completion;
    let class = usize::from(mark).checked_sub(1);
    match (class.and_then(|at| Class::ALL.get(at)), completion.fault) {
        (Some(&class), _) => Error::new(class, "the collective failed at another rank"),
        (None, Some(fault)) => Error::from(*fault),
        (None, None) => too_short(len, expected),
    }
}
