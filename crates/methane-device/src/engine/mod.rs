//! The engine: requests, protocols and flow control, written once over every transport.
//!
//! Nothing here blocks, locks or knows of threads. [`State`] is all that a frame's arrival can
//! change. The transports are kept beside it, so that one can be polled while it is borrowed; what
//! an arrival needs sent waits in the peer's outbox until the poll has returned.

mod arrival;
mod cancel;
mod completion;
mod failure;
mod fold;
mod freed;
mod handover;
mod link;
mod loopback;
mod memory;
mod paging;
mod parts;
mod peer;
mod receive;
mod request;
mod revoke;
mod route;
mod routine;
mod send;
mod snapshot;
mod spares;
mod stored;
mod take;
mod unfinished;
mod warming;
mod wire;

use std::sync::Arc;

use methane_transport::{ProcessId, Shm, Transport};

pub use completion::{Completion, Fault};
pub use fold::Fold;
pub use peer::MESSAGE_OVERHEAD;
pub(crate) use receive::LARGE;
pub use receive::{Message, Probed};
pub use request::RequestId;
pub(crate) use routine::AnyWoken;
pub use routine::Routine;
pub use send::SendOptions;
pub(crate) use send::Started;
pub(crate) use snapshot::Activity;
pub use snapshot::{Side, Snapshot, Unmatched};
pub(crate) use take::Glance;
pub use take::Taker;
pub use unfinished::UnfinishedSend;
pub use wire::Mark;
pub(crate) use wire::Whole;

use crate::address::Tables;
use crate::matching::{Posted, Unexpected};
use link::Link;
use peer::{Outgoing, PeerId, Peers};
use request::{Phase, Protocol, Requests};
use stored::Stored;

/// How soon the engine should be polled if its caller goes away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// No other process can be waiting for that.
    Never,
    /// A transfer would otherwise stall until the caller returns.
    Eventually,
    /// A send that is over for its caller has not left.
    Soon,
}

pub(crate) struct Engine {
    state: State,
    links: Vec<Link>,
    routes: route::Routes,
    pace: link::Pace,
    warming: warming::Warming,
    me: ProcessId,
    obituaries: Option<failure::Subscription>,
}

#[derive(Default)]
struct State {
    requests: Requests,
    routines: routine::Routines,
    posted: Posted<RequestId>,
    unexpected: Unexpected<Stored>,
    spares: spares::Spares,
    peers: Peers,
    /// The peers whose outbox or streams may not be empty.
    sending: Vec<PeerId>,
    /// Whether a transport has kept a frame back since it was last seen to be empty.
    holding: bool,
    trouble: failure::Trouble,
    freed: freed::Freed,
    world: Option<methane_transport::WorldId>,
    credit_window: usize,
    /// How many requests are bound to a peer, or are receives large enough to become so.
    under_way: usize,
    /// What the latest probe looked for, if it found nothing.
    vain_probe: Option<(Option<ProcessId>, crate::Pattern)>,
    /// Counts everything that could end a wait: completions, stored messages and losses.
    events: u64,
}

impl Engine {
    /// An engine that can reach only its own process.
    pub fn new(me: ProcessId, world_size: u32, tables: Arc<Tables>) -> Self {
        Self {
            state: State {
                world: Some(me.world),
                credit_window: peer::credit_window(world_size),
                ..State::default()
            },
            links: vec![Link::loopback(me)],
            routes: route::Routes::new(tables),
            pace: link::Pace::default(),
            warming: warming::Warming::default(),
            me,
            obituaries: None,
        }
    }

    /// Makes every message wait at its sender until it is matched. Call it before there are peers.
    pub fn forgo_credit(&mut self) {
        self.state.credit_window = 0;
    }

    #[cfg(feature = "sim")]
    pub fn cap_requests(&mut self, is_capped: bool) {
        self.state.requests.is_capped = is_capped;
    }

    /// Closes the transports. What was still to be sent is dropped, so that a poll is harmless.
    pub fn close(&mut self) {
        self.state.sending.clear();
        self.transports().for_each(|transport| transport.close());
        self.note_event();
    }

    /// Takes out all but the unfinished work, for the caller to drop with no lock held.
    pub fn vacate(&mut self) -> impl Sized + use<> {
        use std::mem::{swap, take};
        let mut rest = take(&mut self.state);
        swap(&mut rest.requests, &mut self.state.requests);
        swap(&mut rest.routines, &mut self.state.routines);
        swap(&mut rest.peers, &mut self.state.peers);
        rest
    }

    pub fn add_shm(&mut self, shm: Box<dyn Shm>) {
        self.links.push(Link::shm(shm));
    }

    pub fn add_netmod(&mut self, netmod: Box<dyn methane_transport::Netmod>) {
        self.links.push(Link::netmod(netmod));
    }

    /// The transports that lead to other processes.
    pub fn transports(&mut self) -> impl Iterator<Item = &mut dyn Transport> {
        self.links[1..].iter_mut().map(Link::transport)
    }

    /// Those, and the one from the process to itself.
    pub fn all_transports(&mut self) -> impl Iterator<Item = &mut dyn Transport> {
        self.links.iter_mut().map(Link::transport)
    }

    /// Whether there is work that no transport's handle would wake a sleeper for.
    pub fn has_unwatched_work(&mut self) -> bool {
        let pending = |transport: &mut dyn Transport| transport.has_pending_work();
        !self.state.sending.is_empty() || self.all_transports().any(pending)
    }

    #[inline(always)]
    pub fn events(&self) -> u64 {
        self.state.events
    }

    /// Counts something outside the engine that could end a wait.
    pub fn note_event(&mut self) {
        self.state.events += 1;
    }

    /// Whether a poll is needed for anybody's sake but the caller's own.
    #[inline(always)]
    pub fn need(&self) -> Need {
        if self.state.holding {
            Need::Soon
        } else if self.state.under_way > 0 || !self.state.sending.is_empty() {
            Need::Eventually
        } else {
            Need::Never
        }
    }

    /// Whether a request has something to report, or `None` if there is no such request.
    #[inline(always)]
    pub fn is_complete(&mut self, id: RequestId) -> Option<bool> {
        let state = &mut self.state;
        let phase = state.requests.get(id).filter(|r| !r.detached)?.phase;
        let interrupted = || state.is_interrupted(&state.requests[id]);
        Some(phase == Phase::Complete || (!state.trouble.suspended.is_empty() && interrupted()))
    }

    /// How many of `ids` in a row are surely not [complete](Self::is_complete).
    #[inline(always)]
    pub fn count_pending(&self, ids: impl Iterator<Item = RequestId>) -> usize {
        if !self.state.trouble.suspended.is_empty() {
            return 0;
        }
        self.state.requests.count_awaited(ids)
    }

    /// Frees a request if it has succeeded.
    #[inline(always)]
    pub fn collect(&mut self, id: RequestId) -> Option<Completion> {
        self.state.requests.collect(id)
    }

    /// Frees a request that [`is_complete`](Self::is_complete), unless it is only interrupted.
    #[inline(always)]
    pub fn finish(&mut self, id: RequestId) -> Completion {
        if self.state.requests[id].phase == Phase::Complete {
            self.state.requests.close(id)
        } else {
            self.completion(id).take()
        }
    }

    /// What a live request has to report so far.
    #[inline(never)]
    pub fn completion(&self, id: RequestId) -> Completion {
        let request = &self.state.requests[id];
        let mut completion = request.completion.clone();
        if self.state.is_interrupted(request) {
            completion.fault = Some(Box::new(Fault::WildcardPending));
        }
        completion
    }

    /// The place for the waker of a live request.
    #[inline(always)]
    pub fn waker(&mut self, id: RequestId) -> &mut Option<std::task::Waker> {
        &mut self.state.requests[id].waker
    }

    /// A detached transfer that may be in `context`. A matched receive has forgotten its own.
    pub fn find_detached(&self, context: crate::Context) -> Option<RequestId> {
        let mut detached = self.state.requests.pending().filter(|it| it.detached);
        let found = detached.find(|request| match request.phase {
            Phase::Posted => request.pattern.context() == context,
            Phase::Reading | Phase::Fetching => true,
            _ => request.protocol.envelope.context == context,
        });
        found.map(|request| request.id)
    }

    /// Lets a request run to its end unobserved.
    pub fn detach(&mut self, id: RequestId) {
        match self.state.requests.get(id) {
            Some(request) if request.phase == Phase::Complete => drop(self.finish(id)),
            Some(request) => request.detached = true,
            None => {}
        }
    }
}

impl State {
    /// Ends a request. The engine no longer touches its buffer.
    #[inline(always)]
    fn complete(&mut self, id: RequestId) {
        self.events += 1;
        if self.requests[id].end() {
            self.release(id);
        }
    }

    /// Does what else the end of a request calls for.
    #[inline(never)]
    fn release(&mut self, id: RequestId) {
        let request = &mut self.requests[id];
        request.memory.give_back();
        if let Some(waker) = request.waker.take() {
            self.routines.wake(waker);
        }
        if let Some(peer) = request.protocol.peer {
            (request.protocol, request.is_bound) = (Protocol::UNBOUND, false);
            self.peers[peer].uses -= 1;
            self.under_way -= 1;
        }
        if request.detached {
            request.detached = false;
            self.requests.close(id);
        }
    }

    #[cold]
    fn fail(&mut self, id: RequestId, fault: Fault) {
        self.requests[id].completion.fault = Some(Box::new(fault));
        self.complete(id);
    }

    /// Ties a request to the peer with which it will move `total` bytes.
    fn bind(&mut self, id: RequestId, peer: PeerId, total: usize) {
        let request = &mut self.requests[id];
        (request.protocol.peer, request.is_bound) = (Some(peer), true);
        request.protocol.total = total;
        self.peers[peer].uses += 1;
        self.under_way += 1;
    }

    fn enqueue(&mut self, peer: PeerId, outgoing: Outgoing) {
        if self.peers[peer].lost.is_none() {
            self.peers[peer].outbox.push_back(outgoing);
            self.list(peer);
        }
    }

    fn list(&mut self, peer: PeerId) {
        if !std::mem::replace(&mut self.peers[peer].listed, true) {
            self.sending.push(peer);
        }
    }
}
