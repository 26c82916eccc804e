//! The table of sends and receives in flight.

use std::task::Waker;

use methane_transport::{Key, ProcessId, Token};

use super::Completion;
use super::memory::Memory;
use super::peer::PeerId;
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

/// Where a request stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The slot is unused.
    Free,
    /// A standing routine between two runs, which is not live.
    Idle,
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

/// One send or receive. What every one needs comes first, and fills a cache line.
#[repr(C, align(64))]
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

const _: () = assert!(std::mem::offset_of!(Request, waker) == 64);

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
        request.memory.give_back();
        self.free.push(request.id);
        request.completion.take()
    }

    /// The request, if this id from a caller or a peer names a live one.
    #[inline(always)]
    pub fn get(&mut self, id: RequestId) -> Option<&mut Request> {
        let request = self.slots.get_mut(id.index())?;
        (request.id == id && !matches!(request.phase, Phase::Free | Phase::Idle)).then_some(request)
    }

    /// The request, if it is that of a standing routine between two runs.
    #[inline(always)]
    pub fn idle(&mut self, id: RequestId) -> Option<&mut Request> {
        let request = self.slots.get_mut(id.index())?;
        (request.id == id && request.phase == Phase::Idle).then_some(request)
    }

    /// The request, if it is bound to `peer` and in `phase`.
    pub fn expect(&mut self, id: RequestId, peer: PeerId, phase: Phase) -> Option<&mut Request> {
        self.get(id)
            .filter(|request| request.phase == phase && request.protocol.peer == Some(peer))
    }

    /// The requests that are not over.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        let is_pending = |request: &&Request| {
            !matches!(request.phase, Phase::Free | Phase::Idle | Phase::Complete)
        };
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
