//! The calls that every transport implements.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use crate::{Direct, Endpoint, Error, NodeMemory, Pager, Parts, ProcessId, Token, Warmer};

/// The fixed part of a frame. A transport carries it unread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(pub [u64; 3]);

impl Header {
    /// Its words, read one at a time. The compiler would join two reads, and a read that spans two
    /// recent writes waits until every earlier write has reached the cache.
    #[inline(always)]
    pub fn words(&self) -> [u64; 3] {
        // SAFETY: a reference is valid to read.
        self.0
            .each_ref()
            .map(|word| unsafe { std::ptr::read_volatile(word) })
    }
}

/// The sizes that suit a transport, in bytes of payload. They are the same in every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most that one frame carries. At least 256.
    pub frame: usize,
    /// The smallest piece into which it pays to cut a message, so that the receiver works on one
    /// piece while the sender writes the next. At least 256, and at most `frame`.
    pub fragment: usize,
    /// The longest message that is worth sending before its receive is known to be posted.
    pub eager: usize,
}

/// What became of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Sent {
    /// It was copied, and will arrive with no further call.
    Done,
    /// It was copied, but leaves only during a later [`Transport::poll`].
    Held,
    /// It was not taken. Poll and try again: either room appears or the peer is reported lost.
    Busy,
}

/// Whether a [`Sink`] wants more frames from this poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Deliver what else has arrived.
    Continue,
    /// Return soon, since a caller's wait is over. This is a hint: more frames are still accepted.
    Pause,
}

/// Whether the process may block on [`Transport::wake_handle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sleep {
    /// There is work to do: poll again.
    No,
    /// Until the handle is readable, but no longer than this.
    AtMost(Duration),
    /// Until the handle is readable.
    UntilWoken,
}

/// Takes what a poll finds.
pub trait Sink {
    /// `peer` made contact. This precedes its first frame, unless [`Transport::connect`] has
    /// already returned `endpoint`. The endpoint can be sent to at once.
    fn connected(&mut self, endpoint: Endpoint, peer: ProcessId);

    /// The next frame from a peer.
    fn frame(&mut self, from: Endpoint, header: &Header, payload: &[u8]) -> Flow;

    /// One side of a [`Direct`] transfer is over.
    fn transferred(&mut self, token: Token, result: Result<(), Error>);

    /// Nothing more will pass to or from a peer, which did not close or disconnect in order. Said
    /// once, after its last frame and after each transfer with it was reported.
    fn lost(&mut self, endpoint: Endpoint, cause: Error);

    /// A peer closed in order, after its last frame. A transport need not say so.
    fn closed(&mut self, _endpoint: Endpoint) {}

    /// The transport now owes a peer something that, like a frame that is [`Sent::Held`], leaves
    /// only during a later poll.
    fn holding(&mut self) {}

    /// Its way of taking a long frame before all of it has come, if it has one. A transport may
    /// use that in place of [`frame`](Self::frame).
    fn parts(&mut self) -> Option<&mut dyn Parts> {
        None
    }
}

/// Reliable, ordered frames between this process and each of its peers. No call waits for a peer.
pub trait Transport: Send {
    /// A short lower-case name, such as `shm`, that labels its addresses and its log lines.
    fn name(&self) -> &'static str;

    /// What a peer passes to [`connect`](Self::connect) to reach this process.
    fn address(&self) -> Vec<u8>;

    /// The sizes that suit it.
    fn limits(&self) -> Limits;

    /// The longest message that is best sent as one frame, by [`try_send`](Self::try_send), when
    /// nothing waits ahead of it. That call takes this much, even beyond [`Limits::frame`].
    fn longest_whole(&self) -> usize {
        self.limits().fragment
    }

    /// Takes the place of [`Limits::fragment`] for a message that is packed as it is sent. That is
    /// slower than a copy, so the receiver may gain more by starting early. From 256 up to that.
    fn packed_fragment(&self) -> usize {
        self.limits().fragment
    }

    /// The endpoint for another process, which is the same whichever side made contact first.
    /// Trouble that shows only later is reported through [`Sink::lost`].
    fn connect(&mut self, peer: ProcessId, address: &[u8]) -> Result<Endpoint, Error>;

    /// Sends a frame whose payload, of `len` bytes, is written in place by `fill`. That is called
    /// once, unless the answer is [`Sent::Busy`].
    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent;

    /// Sends a frame whose payload is at hand.
    fn try_send(&mut self, to: Endpoint, header: &Header, payload: &[u8]) -> Sent {
        self.try_send_with(to, *header, payload.len(), &mut |room| {
            crate::copy::copy_bytes(room, payload)
        })
    }

    /// The same for a message beyond [`longest_whole`](Self::longest_whole), if the peer would gain
    /// nothing by getting it in pieces. It may be of any length. [`Sent::Busy`] promises no later
    /// room, so the caller cuts the message rather than wait.
    fn try_send_uncut(&mut self, _to: Endpoint, _header: &Header, _payload: &[u8]) -> Sent {
        Sent::Busy
    }

    /// Does a bounded amount of pending work and reports what has happened. Peers are served
    /// fairly. Returns whether anything moved.
    fn poll(&mut self, sink: &mut dyn Sink) -> bool;

    /// Looks up to `looks` times for the next frame from one peer, and does no other work. The frame
    /// counts as delivered if `take` says so, and so then does this. A transport need not look.
    ///
    /// Between looks it may warm the `room` that the payload is for.
    fn peek(
        &mut self,
        _from: Endpoint,
        _looks: u32,
        _room: &Warmer,
        _take: &mut dyn FnMut(&Header, &[u8]) -> bool,
    ) -> bool {
        false
    }

    /// Whether frames or transfers that it has accepted still need polls from this process.
    fn has_pending_work(&self) -> bool;

    /// Whether it has such work besides offers that wait for their receivers, which may be for ever.
    fn is_holding(&self) -> bool {
        self.has_pending_work()
    }

    /// The descriptor to sleep on, the same for the transport's whole life. `None` for one that
    /// only this process's own calls can give work to.
    fn wake_handle(&self) -> Option<BorrowedFd<'_>>;

    /// Arranges for the handle to become readable as soon as a poll would find something, or a
    /// send that was [`Sent::Busy`] could succeed. Other calls may come before the
    /// [`end_sleep`](Self::end_sleep) that always follows, and do not undo the arrangement.
    fn begin_sleep(&mut self) -> Sleep;

    /// Ends the arrangement. The next poll finds whatever made the handle readable.
    fn end_sleep(&mut self);

    /// Asks for a peer that has left work undone to poll, through its [`Pager`]. A transport need not.
    fn page(&mut self, _peer: Endpoint) {}

    /// Releases what is held for a peer, once frames already accepted have left. The peer does not
    /// see a loss, and either side may connect again.
    fn disconnect(&mut self, endpoint: Endpoint);

    /// Leaves in order, when [`is_holding`](Self::is_holding) is false: frames already
    /// accepted still arrive, and no peer sees a loss. To be dropped without this is to die.
    fn close(&mut self);

    /// Its way of moving large messages without frames, if it has one.
    fn direct(&mut self) -> Option<&mut dyn Direct> {
        None
    }

    /// If only this host can reach it, lets others do so on the interfaces in a list separated by
    /// commas, or on all if that is empty. Its address may then change. A transport need not.
    fn admit_other_hosts(&mut self, _interfaces: &str) -> Result<(), Error> {
        Ok(())
    }

    /// A communicator of `size` processes is being made. An error undoes its creation.
    fn communicator_made(&mut self, _id: u128, _size: usize) -> Result<(), Error> {
        Ok(())
    }

    /// A communicator that [`communicator_made`](Self::communicator_made) accepted is gone.
    fn communicator_freed(&mut self, _id: u128) {}
}

/// A transport between the processes of one node.
pub trait Shm: Transport {
    /// Whether the process with this address can share memory with this one. Both sides get the
    /// same answer. Containers on one host may not.
    fn reaches(&self, address: &[u8]) -> bool;

    /// Its way of sharing windows with the processes that it reaches.
    fn node_memory(&self) -> Arc<dyn NodeMemory>;

    /// The pager that those processes [page](Transport::page).
    fn pager(&self) -> Pager {
        Pager::default()
    }
}

/// A transport that reaches any process, on this node or another.
pub trait Netmod: Transport {
    /// How many peers can make first contact between two polls. Further ones may take the process
    /// for lost.
    fn backlog(&self) -> usize {
        usize::MAX
    }
}
