//! The table of sends and receives in flight.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::task::Waker;

use methane_datatype::{BufferMut, Datatype};
use methane_transport::{Key, ProcessId, Region, Token};

use super::fold::{Fold, Folding};
use super::peer::PeerId;
use super::wire::Mark;
use crate::{Envelope, Pattern};

const INDEX_BITS: u32 = 24;
const GENERATION_BITS: u32 = 6;

/// Names a request in [`BITS`](Self::BITS) bits. Some count how often its slot has been used, so
/// that a stale id is usually recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(u32);

impl RequestId {
    /// How many low bits an id takes.
    pub const BITS: u32 = INDEX_BITS + GENERATION_BITS;

    /// The most requests that can exist at once.
    pub const LIMIT: usize = 1 << INDEX_BITS;

    /// The id as a number.
    #[inline]
    pub fn bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`bits`](Self::bits). Any number is safe to pass to the device.
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize % Self::LIMIT
    }

    #[inline]
    fn next_generation(self) -> Self {
        Self((self.0 + (1 << INDEX_BITS)) % (1 << Self::BITS))
    }

    pub(super) fn token(self) -> Token {
        Token(self.0.into())
    }
}

/// Why a transfer failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The message was longer than the buffer, which holds its start.
    #[error("a message of {sent} bytes does not fit a buffer of {room}")]
    Truncated {
        /// The message's length.
        sent: usize,
        /// The buffer's length.
        room: usize,
    },
    /// The message ended inside a basic element, so it was sent with other types. This is seen
    /// only in a buffer with holes: a contiguous one is kept without its datatype.
    #[error("a message of {0} bytes ends inside an element of the receive's datatype")]
    Mismatched(usize),
    /// The other process has died or cannot be reached.
    #[error("{process} is lost: {cause}")]
    Lost {
        /// The other process.
        process: ProcessId,
        /// How that became known.
        cause: Arc<str>,
    },
    /// A process that might have sent to this receive from any source is lost. Waiting for the
    /// request by id leaves it posted.
    #[error(
        "a process that might have been the source has failed, and that is not yet acknowledged"
    )]
    WildcardPending,
    /// As `WildcardPending`, but the receive or probe is over.
    #[error(
        "a process that might have been the source has failed, and that is not yet acknowledged"
    )]
    Wildcard,
    /// The context is revoked.
    #[error("the communicator has been revoked")]
    Revoked,
    /// The two sides are alive, but the transport could not move the data.
    #[error("{0}")]
    Transport(Arc<str>),
    /// A [`Routine`](crate::Routine) failed.
    #[error("{message}")]
    Routine {
        /// The kind of failure, in the numbering of whoever started it.
        kind: u8,
        /// What went wrong.
        message: Box<str>,
    },
    /// The table of requests is full.
    #[error("more than {} sends and receives are pending", RequestId::LIMIT)]
    TooManyRequests,
}

/// How a transfer ended. Source, tag, length and mark mean something only for a receive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    /// The sender's rank.
    pub source: u32,
    /// The message's tag.
    pub tag: u32,
    /// The bytes stored.
    pub len: usize,
    /// What the sender marked the message with.
    pub mark: Mark,
    /// Whether it was cancelled, and so moved nothing.
    pub cancelled: bool,
    /// The number that it was started with.
    pub cookie: u32,
    /// What went wrong, if anything.
    pub fault: Option<Box<Fault>>,
}

impl Completion {
    /// Moves it out a field at a time, which keeps it in registers. A copy of the whole would read
    /// across the writes that have just filled it in, and stall.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Self {
        use std::mem::take;
        Self {
            source: take(&mut self.source),
            tag: take(&mut self.tag),
            len: take(&mut self.len),
            mark: take(&mut self.mark),
            cancelled: take(&mut self.cancelled),
            cookie: take(&mut self.cookie),
            fault: take(&mut self.fault),
        }
    }

    #[cold]
    pub(crate) fn failed(fault: Fault) -> Self {
        Self {
            fault: Some(Box::new(fault)),
            ..Self::default()
        }
    }
}

/// A caller's buffer, kept beyond the call. Its starter promised that it outlives the request.
pub(super) struct Memory {
    /// The first byte, or the base address if there is a layout.
    start: *mut u8,
    pub len: usize,
    layout: Option<Box<Layout>>,
}

/// Why a buffer is not simply copied to or from.
enum Layout {
    /// A count and a datatype with holes.
    Scattered(usize, Datatype),
    Folded(Folding),
}

// SAFETY: the memory is lent to the device, whichever thread drives it.
unsafe impl Send for Memory {}

impl Memory {
    const NONE: Self = Self {
        start: std::ptr::null_mut(),
        len: 0,
        layout: None,
    };

    /// Takes on a buffer in place. To build a value and move it here would stall.
    #[inline(always)]
    pub fn lend(&mut self, buffer: methane_datatype::Buffer<'_>) {
        self.len = buffer.len();
        match buffer.contiguous() {
            Some(start) => self.start = start.cast_mut(),
            None => self.lend_scattered(buffer.base(), buffer.count(), buffer.datatype()),
        }
    }

    #[inline(never)]
    fn lend_scattered(&mut self, base: *const u8, count: usize, datatype: &Datatype) {
        self.start = base.cast_mut();
        self.layout = Some(Box::new(Layout::Scattered(count, datatype.clone())));
    }

    pub fn lend_fold(&mut self, Fold { room, folding }: Fold<'_>) {
        self.lend(room.as_buffer());
        self.layout = Some(Box::new(Layout::Folded(folding)));
    }

    /// Its first `len` bytes, if it is contiguous.
    pub fn region(&self, len: usize) -> Option<Region> {
        let start = self.start;
        self.layout.is_none().then_some(Region { start, len })
    }

    /// What follows `offset`, if it is contiguous and not empty. Only for a receive.
    pub fn room(&mut self, offset: usize) -> Option<&mut [MaybeUninit<u8>]> {
        (self.layout.is_none() && offset < self.len).then(|| {
            // SAFETY: the range lies inside the buffer, which a receive was lent for writing.
            unsafe {
                std::slice::from_raw_parts_mut(self.start.add(offset).cast(), self.len - offset)
            }
        })
    }

    /// Whether a shorter message of `len` bytes is known to end inside a basic element.
    #[inline(always)]
    pub fn splits_an_element(&self, len: usize) -> bool {
        matches!(self.layout.as_deref(),
            Some(Layout::Scattered(_, datatype)) if datatype.elements(len).is_none())
    }

    /// Fills `room` from `offset` on.
    pub fn read(&self, offset: usize, room: &mut [u8]) {
        self.buffer().as_buffer().pack(offset, room);
    }

    /// Stores `bytes` at `offset`, dropping whatever does not fit. Only for a receive.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let fitting = &bytes[..bytes.len().min(self.len.saturating_sub(offset))];
        if fitting.is_empty() {
            return;
        }
        if self.layout.is_some() {
            return self.write_scattered(offset, fitting);
        }
        // SAFETY: the range lies inside the buffer, which a receive was lent for writing.
        let room = unsafe { std::slice::from_raw_parts_mut(self.start.add(offset), fitting.len()) };
        methane_datatype::copy_bytes(room, fitting);
    }

    #[inline(never)]
    fn write_scattered(&mut self, offset: usize, bytes: &[u8]) {
        match self.layout.as_deref_mut() {
            // SAFETY: the bytes fit, and the fold's buffers are lent until the request is over.
            Some(Layout::Folded(folding)) => unsafe { folding.write(self.start, offset, bytes) },
            // SAFETY: the buffer is lent to the receive, and so to nothing else.
            _ => unsafe { self.buffer().unpack(offset, bytes) },
        }
    }

    fn buffer(&self) -> BufferMut<'_> {
        let bytes = Datatype::of(methane_datatype::Predefined::Byte);
        let (count, datatype) = match self.layout.as_deref() {
            Some(Layout::Scattered(count, datatype)) => (*count, datatype),
            _ => (self.len, bytes),
        };
        // SAFETY: this is the buffer that `lend` was given, and only receives write to theirs.
        unsafe { BufferMut::new(self.start, count, datatype) }
    }
}

/// Where a request stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The slot is unused.
    Free,
    /// A send whose envelope has not left.
    Queued,
    /// A send whose envelope has left, and which waits to hear from the receiver.
    Announced,
    /// A send that is writing its data in frames.
    Writing,
    /// A receive that has not matched.
    Posted,
    /// A receive that has matched, and waits for its data in frames.
    Reading,
    /// A receive whose buffer the transport is filling.
    Fetching,
    /// A routine that has not finished.
    Routine,
    /// Over, and waiting for its owner to ask.
    Complete,
}

/// One send or receive.
pub(super) struct Request {
    pub id: RequestId,
    pub phase: Phase,
    /// Nobody will ask for the completion, so the slot is freed as soon as it is over.
    pub detached: bool,
    pub memory: Memory,
    pub completion: Completion,
    pub waker: Option<Waker>,
    /// What a receive accepts.
    pub pattern: Pattern,
    /// The process that a posted receive names.
    pub source: Option<ProcessId>,
    /// Set only once the request is bound to a peer, which a short receive never is.
    pub protocol: Protocol,
}

/// What a request needs when one frame is not enough.
#[derive(Clone, Copy)]
pub(super) struct Protocol {
    pub peer: Option<PeerId>,
    /// What a send carries.
    pub envelope: Envelope,
    /// A send that is not over until the receiver says that it matched.
    pub awaits_match: bool,
    /// A send whose buffer is on offer to the receiver.
    pub exposed: Option<Key>,
    pub moved: usize,
    pub total: usize,
}

impl Protocol {
    pub const UNBOUND: Self = Self {
        peer: None,
        envelope: Envelope::BLANK,
        awaits_match: false,
        exposed: None,
        moved: 0,
        total: 0,
    };
}

/// The slots, which are reused most recent first so that they stay in cache.
#[derive(Default)]
pub(super) struct Requests {
    slots: Vec<Request>,
    free: Vec<RequestId>,
}

impl Requests {
    /// A new request with a default completion and memory yet to be lent, or `None` at the limit.
    #[inline(always)]
    pub fn open(&mut self, phase: Phase, cookie: u32) -> Option<&mut Request> {
        let id = self.free.pop().or_else(|| self.grow())?;
        let request = &mut self.slots[id.index()];
        request.phase = phase;

        request.completion.cookie = cookie;
        Some(request)
    }

    #[cold]
    fn grow(&mut self) -> Option<RequestId> {
        let id = RequestId(self.slots.len() as u32);
        (self.slots.len() < RequestId::LIMIT).then(|| {
            self.slots.push(Request {
                id,
                phase: Phase::Free,
                detached: false,
                memory: Memory::NONE,
                completion: Completion::default(),
                waker: None,
                pattern: Envelope::BLANK.into(),
                source: None,
                protocol: Protocol::UNBOUND,
            });
            id
        })
    }

    /// Frees the slot of a request that is over.
    #[inline(always)]
    pub fn close(&mut self, id: RequestId) -> Completion {
        let request = &mut self.slots[id.index()];
        request.phase = Phase::Free;
        request.detached = false;
        request.id = id.next_generation();
        request.memory.layout = None;
        self.free.push(request.id);
        request.completion.take()
    }

    /// The request, if this id from a caller or a peer names a live one.
    #[inline(always)]
    pub fn get(&mut self, id: RequestId) -> Option<&mut Request> {
        let request = self.slots.get_mut(id.index())?;
        (request.id == id && request.phase != Phase::Free).then_some(request)
    }

    /// The request, if it is bound to `peer` and in `phase`.
    pub fn expect(&mut self, id: RequestId, peer: PeerId, phase: Phase) -> Option<&mut Request> {
        self.get(id)
            .filter(|request| request.phase == phase && request.protocol.peer == Some(peer))
    }

    /// The requests that are not over.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        let is_pending =
            |request: &&Request| !matches!(request.phase, Phase::Free | Phase::Complete);
        self.slots.iter().filter(is_pending)
    }
}

impl std::ops::Index<RequestId> for Requests {
    type Output = Request;

    #[inline(always)]
    fn index(&self, id: RequestId) -> &Request {
        &self.slots[id.index()]
    }
}

impl std::ops::IndexMut<RequestId> for Requests {
    #[inline(always)]
    fn index_mut(&mut self, id: RequestId) -> &mut Request {
        &mut self.slots[id.index()]
    }
}
