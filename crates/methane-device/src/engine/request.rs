//! The table of sends and receives in flight.

use std::task::Waker;

use methane_transport::{Key, ProcessId, Token};

use super::memory::Memory;
use super::peer::PeerId;
use super::{Completion, Fault, LARGE, Mark};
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
    /// Whether its protocol has a peer.
    pub is_bound: bool,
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

impl Request {
    #[inline(always)]
    fn is_pending(&self) -> bool {
        !matches!(self.phase, Phase::Free | Phase::Idle | Phase::Complete)
    }

    /// Whether, as a posted receive, it counts as under way.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.memory.len >= LARGE
    }

    /// Notes which message a receive has matched. Says whether to [check](Self::check_fit) it.
    #[inline(always)]
    #[must_use]
    pub fn note_match(&mut self, from: &Envelope, mark: Mark, sent: usize) -> bool {
        let completion = &mut self.completion;
        (completion.source, completion.tag) = (from.source, from.tag);
        (completion.mark, completion.len) = (mark, sent);
        sent > self.memory.len || self.memory.has_layout()
    }

    /// Gives a receive its fault, if its message is too long or ends inside an element.
    #[cold]
    pub fn check_fit(&mut self) {
        let (sent, room) = (self.completion.len, self.memory.len);
        if sent > room {
            self.completion.len = room;
            self.completion.fault = Some(Box::new(Fault::Truncated { sent, room }));
        } else if sent < room && self.memory.splits_an_element(sent) {
            self.completion.fault = Some(Box::new(Fault::Mismatched(sent)));
        }
    }

    /// Makes it complete. Says whether anything is tied to it, that has to be released.
    #[inline(always)]
    #[must_use]
    pub fn end(&mut self) -> bool {
        self.phase = Phase::Complete;
        self.detached || self.is_bound || self.waker.is_some() || self.memory.has_layout()
    }

    /// Makes its slot the first that is `free`.
    #[inline(always)]
    fn vacate(&mut self, free: &mut u32) -> Completion {
        let (completion, id) = (self.completion.take(), self.id);
        (self.phase, self.id) = (Phase::Free, id.next_generation());
        self.completion.cookie = std::mem::replace(free, id.index() as u32);
        completion
    }
}

/// What a request needs when one frame is not enough.
#[derive(Clone, Copy)]
pub(super) struct Protocol {
    pub peer: Option<PeerId>,
    /// What a send carries.
    pub envelope: Envelope,
    /// A send that is not over until the receiver says that it matched.
    pub awaits_match: bool,
    /// A send that has been asked back.
    pub is_recalled: bool,
    /// A send whose buffer is on offer to the receiver.
    pub exposed: Option<Key>,
    /// The send that a receive is fetching.
    pub fetched: Option<RequestId>,
    pub moved: usize,
    pub total: usize,
}

impl Protocol {
    pub const UNBOUND: Self = Self {
        peer: None,
        envelope: Envelope::BLANK,
        awaits_match: false,
        is_recalled: false,
        exposed: None,
        fetched: None,
        moved: 0,
        total: 0,
    };
}

/// The slots, which are reused most recent first so that they stay in cache.
#[derive(Default)]
pub(super) struct Requests {
    slots: Vec<Request>,
    /// The first free slot, or the number of slots. The cookie of each free one names the next.
    free: u32,
    /// Whether a test has forbidden more slots.
    pub is_capped: bool,
}

impl Requests {
    /// A new request with a default completion and memory yet to be lent, or `None` at the limit.
    #[inline(always)]
    pub fn open(&mut self, phase: Phase, cookie: u32) -> Option<&mut Request> {
        if self.free as usize >= self.slots.len() {
            self.grow()?;
        }
        self.open_if(phase, cookie, |_| Some(()))
    }

    /// The same, if a slot is free and `admit` takes its id.
    #[inline(always)]
    pub fn open_if(
        &mut self,
        phase: Phase,
        cookie: u32,
        admit: impl FnOnce(RequestId) -> Option<()>,
    ) -> Option<&mut Request> {
        let request = self.slots.get_mut(self.free as usize)?;
        admit(request.id)?;
        request.phase = phase;
        self.free = std::mem::replace(&mut request.completion.cookie, cookie);
        Some(request)
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        let index = self.slots.len() as u32;
        (self.slots.len() < RequestId::LIMIT && !self.is_capped).then(|| {
            self.slots.push(Request {
                id: RequestId(index),
                phase: Phase::Free,
                detached: false,
                is_bound: false,
                memory: Memory::NONE,
                completion: Completion {
                    cookie: index + 1,
                    ..Completion::default()
                },
                waker: None,
                pattern: Envelope::BLANK.into(),
                source: None,
                protocol: Protocol::UNBOUND,
            });
        })
    }

    /// Frees the slot of a request that is over.
    #[inline(always)]
    pub fn close(&mut self, id: RequestId) -> Completion {
        self.slots[id.index()].vacate(&mut self.free)
    }

    /// The same, if this id from a caller names a request that has succeeded.
    #[inline(always)]
    pub fn collect(&mut self, id: RequestId) -> Option<Completion> {
        let request = self.slots.get_mut(id.index())?;
        if request.id != id
            || request.phase != Phase::Complete
            || request.completion.fault.is_some()
        {
            return None;
        }
        Some(request.vacate(&mut self.free))
    }

    /// The request, if this id from a caller or a peer names a live one.
    #[inline(always)]
    pub fn get(&mut self, id: RequestId) -> Option<&mut Request> {
        let request = self.slots.get_mut(id.index())?;
        (request.id == id && !matches!(request.phase, Phase::Free | Phase::Idle)).then_some(request)
    }

    /// How many ids from a caller in a row name requests that are not over, and have an owner.
    #[inline(always)]
    pub fn count_awaited(&self, ids: impl Iterator<Item = RequestId>) -> usize {
        let (slots, mut count) = (&self.slots[..], 0);
        for id in ids {
            match slots.get(id.index()) {
                Some(it) if it.id == id && it.is_pending() && !it.detached => count += 1,
                _ => break,
            }
        }
        count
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

    /// Two different requests.
    pub fn both(&mut self, ids: [RequestId; 2]) -> [&mut Request; 2] {
        let both = self.slots.get_disjoint_mut(ids.map(RequestId::index));
        both.expect("each has its own slot")
    }

    /// The requests that are not over.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.slots().filter(|request| request.is_pending())
    }

    /// Those that are free too.
    pub fn slots(&self) -> impl Iterator<Item = &Request> {
        self.slots.iter()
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
