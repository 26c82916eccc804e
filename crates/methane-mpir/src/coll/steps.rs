//! The steps that algorithms are made of, and the rule for one that fails.
//!
//! A failure is recorded and the rank carries on, so that nobody is stranded. Once a rank lacks
//! something that it should have received, whatever it passes on is marked with the error's class,
//! and so the error reaches every rank whose result it spoils.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined, Scratch};
use methane_device::{Completion, Mark, SendOptions, Transfer};
use smallvec::SmallVec;

use super::Team;
use crate::{Class, Error, Result, error};

/// A boxed algorithm. Boxing keeps the futures of short messages small, and allows recursion.
pub(super) type Boxed<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

/// As `std::future::poll_fn`, whose `poll` is not inlined.
struct Step<F>(F);

impl<F: FnMut(&mut Context<'_>) -> Poll<()> + Unpin> Future for Step<F> {
    type Output = ();

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.get_mut().0(context)
    }
}

/// One rank's way through a collective.
pub struct Steps<'a> {
    pub(super) team: Team<'a>,
    /// Zero, or one more than the class of the error that spoiled what this rank holds.
    mark: Mark,
    error: Option<Error>,
}

/// Transfers that are under way together.
#[derive(Default)]
pub(super) struct Batch<'a> {
    sends: SmallVec<[Transfer<'a>; 4]>,
    /// Each with the least that it must bring.
    receives: SmallVec<[(Transfer<'a>, usize); 4]>,
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub fn sending(&mut self, send: Transfer<'a>) {
        if !send.is_done() {
            self.sends.push(send);
        }
    }

    #[inline(always)]
    pub fn receiving(&mut self, receive: Transfer<'a>, least: usize) {
        self.receives.push((receive, least));
    }
}

impl<'a> Steps<'a> {
    #[inline(always)]
    pub(super) fn new(team: Team<'a>) -> Self {
        Self {
            team,
            mark: 0,
            error: None,
        }
    }

    /// The first failure, if there was one.
    #[inline(always)]
    pub(super) fn result(&mut self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// Goes on with another team, such as a part of this one.
    pub(super) fn on(&mut self, team: Team<'a>) -> &mut Self {
        self.team = team;
        self
    }

    /// This process's rank, and the number of its peers.
    #[inline(always)]
    pub(super) fn place(&self) -> (usize, usize) {
        (self.team.rank(), self.team.peer_count())
    }

    /// Starts to send what may depend on earlier steps.
    #[inline(always)]
    pub(super) fn start_send<'b>(&self, to: usize, data: Buffer<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.start_marked(to, data, self.mark)
    }

    /// Starts to send the caller's own data, which no failure can have spoiled.
    #[inline(always)]
    pub(super) fn start_send_own<'b>(&self, to: usize, data: Buffer<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        self.start_marked(to, data, 0)
    }

    /// What a message would be marked with now.
    #[inline(always)]
    pub(super) fn mark(&self) -> Mark {
        self.mark
    }

    /// Starts to send what has not changed since `mark` was taken.
    #[inline(always)]
    pub(super) fn start_marked<'b>(&self, to: usize, data: Buffer<'b>, mark: Mark) -> Transfer<'b>
    where
        'a: 'b,
    {
        let options = SendOptions {
            mark,
            ..SendOptions::default()
        };
        self.team.channel.send(to, self.team.tag, data, options)
    }

    #[inline(always)]
    pub(super) fn start_receive<'b>(&self, from: usize, room: BufferMut<'b>) -> Transfer<'b>
    where
        'a: 'b,
    {
        let Team { channel, tag, .. } = &self.team;
        channel.receive(Some(from), Some(*tag), room, 0)
    }

    /// Stands in for the send of a step that has none.
    #[inline(always)]
    pub(super) fn no_send(&self) -> Transfer<'a> {
        Transfer::done(self.team.channel.device())
    }

    #[inline(always)]
    fn poll(&self, transfer: &mut Transfer<'_>, context: &mut Context<'_>) -> Poll<Completion> {
        if self.team.blocks {
            Poll::Ready(transfer.finish())
        } else {
            Pin::new(transfer).poll(context)
        }
    }

    /// A failed send is an error, but spoils nothing here.
    #[inline(always)]
    fn poll_send(&mut self, send: &mut Transfer<'_>, context: &mut Context<'_>) -> Poll<()> {
        if !send.is_done()
            && let Some(fault) = ready!(self.poll(send, context)).fault
        {
            self.error.get_or_insert_with(|| Error::from(*fault));
        }
        Poll::Ready(())
    }

    #[inline(always)]
    fn poll_receive(
        &mut self,
        receive: &mut Transfer<'_>,
        least: usize,
        context: &mut Context<'_>,
    ) -> Poll<()> {
        if !receive.is_done() {
            let completion = ready!(self.poll(receive, context));
            if completion.fault.is_some() || completion.mark != 0 || completion.len < least {
                self.spoil(failure_of(completion, least));
            }
        }
        Poll::Ready(())
    }

    /// Awaits a send, and a receive that must bring `len` bytes.
    #[inline(always)]
    pub(super) fn both(
        &mut self,
        mut send: Transfer<'_>,
        mut receive: Transfer<'_>,
        len: usize,
    ) -> impl Future<Output = ()> + Send {
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| {
                ready!(self.poll_receive(&mut receive, len, context));
                self.poll_send(&mut send, context)
            },
        )
    }

    #[inline(always)]
    pub(super) fn sent(&mut self, mut send: Transfer<'_>) -> impl Future<Output = ()> + Send {
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| self.poll_send(&mut send, context),
        )
    }

    #[inline(always)]
    pub(super) fn send<'b>(
        &'b mut self,
        to: usize,
        data: Buffer<'b>,
    ) -> impl Future<Output = ()> + Send {
        self.sent(self.start_send(to, data))
    }

    /// Receives a message that must fill `room`.
    #[inline(always)]
    pub(super) fn receive<'b>(
        &'b mut self,
        from: usize,
        room: BufferMut<'b>,
    ) -> impl Future<Output = ()> + Send {
        self.both(self.no_send(), self.start_receive(from, room), room.len())
    }

    /// Sends and receives at once. The send starts first, since a peer is waiting for it.
    #[inline(always)]
    pub(super) fn exchange<'b>(
        &'b mut self,
        (to, data): (usize, Buffer<'b>),
        (from, room): (usize, BufferMut<'b>),
    ) -> impl Future<Output = ()> + Send {
        let send = self.start_send(to, data);
        self.both(send, self.start_receive(from, room), room.len())
    }

    /// Awaits every transfer of a batch, and leaves it empty.
    #[inline(always)]
    pub(super) fn finish(&mut self, batch: &mut Batch<'_>) -> impl Future<Output = ()> + Send {
        Step(
            #[inline(always)]
            move |context: &mut Context<'_>| {
                while let Some((receive, least)) = batch.receives.last_mut() {
                    ready!(self.poll_receive(receive, *least, context));
                    batch.receives.pop();
                }
                while let Some(send) = batch.sends.last_mut() {
                    ready!(self.poll_send(send, context));
                    batch.sends.pop();
                }
                Poll::Ready(())
            },
        )
    }

    /// A rank's message to itself.
    #[inline(always)]
    pub(super) fn copy(&mut self, data: Buffer<'_>, room: BufferMut<'_>) {
        overwrite(room, data);
        if data.len() > room.len() {
            let (sent, room) = (data.len(), room.len());
            self.spoil(methane_device::Fault::Truncated { sent, room }.into());
        }
    }

    /// Room for `count` elements. If there is no memory they have no bytes, so the steps go on.
    #[inline]
    pub(super) fn scratch(&mut self, count: usize, datatype: &Datatype) -> Scratch {
        Scratch::new(count, datatype).unwrap_or_else(|cause| self.no_scratch(count, cause.into()))
    }

    /// Room for packed data.
    pub(super) fn scratch_bytes(&mut self, len: usize) -> Scratch {
        self.scratch(len, Datatype::of(Predefined::Byte))
    }

    /// Room for a copy of `model`.
    #[inline]
    pub(super) fn scratch_like(&mut self, model: Buffer<'_>) -> Scratch {
        self.scratch(model.count(), model.datatype())
    }

    #[cold]
    fn no_scratch(&mut self, count: usize, cause: Error) -> Scratch {
        self.spoil(cause);
        Datatype::contiguous(0, Datatype::of(Predefined::Byte))
            .and_then(|nothing| Scratch::new(count, &nothing))
            .expect("elements of no bytes need no memory")
    }

    /// Whether what this rank holds is wrong.
    #[inline(always)]
    pub(super) fn is_spoiled(&self) -> bool {
        self.mark != 0
    }

    #[cold]
    pub(super) fn spoil(&mut self, error: Error) {
        if self.mark == 0 {
            self.mark = error.class() as Mark + 1;
        }
        self.error.get_or_insert(error);
    }
}

/// Copies within this rank, as far as the shorter of the two reaches.
#[inline(always)]
pub(super) fn overwrite(room: BufferMut<'_>, data: Buffer<'_>) {
    // SAFETY: a collective has its result and its scratch space to itself, by the contract of
    // `Device::new`, and no algorithm writes where one of its transfers is under way.
    unsafe { room.copy_from(data) }
}

#[cold]
fn failure_of(completion: Completion, expected: usize) -> Error {
    let Completion { mark, len, .. } = completion;
    let class = usize::from(mark).checked_sub(1);
    match (class.and_then(|at| Class::ALL.get(at)), completion.fault) {
        (Some(&class), _) => Error::new(class, "the collective failed at another rank"),
        (None, Some(fault)) => Error::from(*fault),
        (None, None) => too_short(len, expected),
    }
}

#[cold]
pub(super) fn too_short(len: usize, expected: usize) -> Error {
    error!(
        Other,
        "the ranks disagree on the size of the data: {len} bytes came in place of {expected}"
    )
}
