//! The origin's side of errands and requests: starting them, and knowing when they are complete.

use std::task::Poll;
use std::time::Duration;

use methane_datatype::Buffer;
use methane_device::{BiasedLock, SendOptions};

use super::access::{Action, Place};
use super::errand::Errand;
use super::hatch::TRAYS;
use super::route::{Awaited, Route};
use super::wire::{Header, IN_ORDER, Kind, Parts};
use super::{Core, apart};
use crate::{Plane, Request, Result};

/// An origin with this much awaited from one target waits for half of it, which bounds its memory.
const BACKLOG: usize = 512;

/// How many times a flush looks for the answer to an errand before it settles into a wait.
const LOOKS: u32 = 64;

/// No answer to an errand comes sooner than this. A look before then would take the hatch from the
/// target while it is at work, and add a third to the round trip.
const HEAD_START: Duration = Duration::from_nanos(60);

/// How far an access has to have got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Its buffers can be used.
    Local,
    /// It has also taken effect.
    Remote,
}

pub(super) struct Origin(BiasedLock<State>);

struct State {
    routes: Box<[Route]>,
    /// The ranks whose routes may have anything to complete or report.
    active: Vec<usize>,
    /// Room in which to put a request together.
    draft: Vec<u8>,
    /// The rank whose errand last had each tray, and the tray whose turn it is.
    tray_users: [usize; TRAYS],
    next_tray: usize,
    /// Whether an errand has been left since the last flush that waited for one.
    has_new_errand: bool,
}

impl Origin {
    pub fn new(ranks: usize) -> Self {
        Self(BiasedLock::new(State {
            routes: (0..ranks).map(|_| Route::default()).collect(),
            active: Vec::new(),
            draft: Vec::new(),
            tray_users: [0; TRAYS],
            next_tray: 0,
            has_new_errand: false,
        }))
    }

    /// Sends a request that touches no memory.
    pub fn order(&self, core: &Core, rank: usize, kind: Kind) {
        self.0.lock().order(core, rank, kind);
        core.device().leave();
    }

    /// Leaves an errand or sends a request for an access. If it is `tracked` and not yet complete here, it gets a
    /// request of the program's too. Failures are reported on completion.
    ///
    /// # Safety
    /// The action's buffers stay valid until it is complete.
    #[inline(always)]
    pub unsafe fn send(
        &self,
        core: &Core,
        action: Action,
        place: Place,
        tracked: bool,
    ) -> Option<Request> {
        let parts = Parts::of(action);
        // SAFETY: the caller's promise.
        unsafe {
            if !tracked && self.0.lock().send_errand(core, &parts, place).is_some() {
                return None;
            }
            apart(move || self.send_request(core, parts, place, tracked))
        }
    }

    /// Makes an [offer](super::offer) if one is due, and says whether the target has taken it.
    ///
    /// # Safety
    /// If it has, the action's buffers stay valid until it is complete.
    pub unsafe fn offer(&self, core: &Core, action: Action, place: Place) -> bool {
        let (mut state, rank) = (self.0.lock(), place.rank);
        let is_due = state.routes[rank].wariness.allows();
        // SAFETY: the caller's promise.
        if !is_due || unsafe { state.leave_errand(core, &Parts::of(action), place) }.is_none() {
            return false;
        }
        let route = &mut state.routes[rank];
        core.pause(HEAD_START);
        let is_taken = core.await_taker(|| route.collect(core, rank).is_ready())
            || route.errand.take_if(|it| it.withdraw(core)).is_none();
        route.wariness.learn(is_taken);
        is_taken
    }

    /// Has the next access to a rank offered.
    pub fn relent(&self, rank: usize) {
        self.0.lock().routes[rank].wariness.relent();
    }

    /// # Safety
    /// As for [`send`](Self::send).
    unsafe fn send_request(
        &self,
        core: &Core,
        parts: Parts,
        place: Place,
        tracked: bool,
    ) -> Option<Request> {
        let mut state = self.0.lock();
        let before = state.routes[place.rank].awaited.len();
        // SAFETY: the caller's promise.
        unsafe { state.send(core, parts, place) };
        let route = &mut state.routes[place.rank];
        let is_awaited = route.awaited.len() > before;
        let request = (tracked && is_awaited).then(|| route.bundle(core, place.rank, before));
        if route.awaited.len() >= BACKLOG {
            let goal = route.end() - BACKLOG as u64 / 2;
            drop(state);
            self.wait_for(core, place.rank, goal);
        }
        request
    }

    /// How many requests have been sent to a rank.
    #[inline]
    pub fn sent(&self, rank: usize) -> u64 {
        self.0.lock().routes.get(rank).map_or(0, |route| route.sent)
    }

    /// Whether a rank has yet to run an errand.
    pub fn has_errand(&self, core: &Core, rank: usize) -> bool {
        self.0.lock().routes[rank].collect(core, rank).is_pending()
    }

    /// Takes note that a rank has served all that it was sent, as it has when it posts anew.
    #[inline]
    pub fn confirm(&self, core: &Core, rank: usize) {
        if let Some(route) = self.0.lock().routes.get_mut(rank) {
            route.is_unconfirmed = false;
            _ = route.collect(core, rank);
        }
    }

    /// Completes the accesses to a rank that is not mapped.
    pub fn complete(&self, core: &Core, rank: usize, extent: Extent) -> Result<()> {
        let mut state = self.0.lock();
        state.expect_answer(core, rank, extent);
        let route = &mut state.routes[rank];
        if route.is_complete(extent) {
            return route.error.take().map_or(Ok(()), Err);
        }
        let goal = state.begin_flush(core, rank, extent);
        drop(state);
        self.wait_for(core, rank, goal);
        self.0.lock().routes[rank].error.take().map_or(Ok(()), Err)
    }

    /// Completes the accesses to every rank, even after a failure.
    pub fn complete_all(&self, core: &Core, extent: Extent) -> Result<()> {
        let mut result = Ok(());
        self.wait_for_all(core, extent, |route| {
            if let (Some(error), Ok(())) = (route.error.take(), &result) {
                result = Err(error);
            }
        });
        result
    }

    /// Waits until every access has got that far, and shows `report` each route that may have
    /// failed. An error that it does not take stays for the next completion.
    pub fn wait_for_all(&self, core: &Core, extent: Extent, mut report: impl FnMut(&mut Route)) {
        let mut state = self.0.lock();
        if state.active.is_empty() {
            return;
        }
        let mut goals = smallvec::SmallVec::<[_; 8]>::new();
        for index in 0..state.active.len() {
            let rank = state.active[index];
            state.expect_answer(core, rank, extent);
            if !state.routes[rank].is_complete(extent) {
                goals.push((rank, state.begin_flush(core, rank, extent)));
            }
        }
        drop(state);
        for (rank, goal) in goals {
            self.wait_for(core, rank, goal);
        }

        let State { routes, active, .. } = &mut *self.0.lock();
        active.retain(|&rank| {
            let route = &mut routes[rank];
            report(route);
            route.is_active = route.error.is_some() || !route.is_complete(Extent::Remote);
            route.is_active
        });
    }

    /// Blocks until a route has retired `goal` entries.
    fn wait_for(&self, core: &Core, rank: usize, goal: u64) {
        let check = || {
            let route = &mut self.0.lock().routes[rank];
            route.retire(core, rank);
            if route.retired >= goal {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        };
        if check().is_pending() {
            match core.peers[rank].mate {
                Some(_) => core.device().watch_until(check),
                None => core.device().wait_until(check),
            }
        }
    }
}

impl State {
    fn order(&mut self, core: &Core, rank: usize, kind: Kind) {
        // SAFETY: no buffer holds any bytes.
        unsafe { self.request(core, rank, Header::bare(kind), Parts::bare(kind)) }
    }

    /// [Leaves](Self::leave_errand) an errand, and sees to it that the target will look.
    ///
    /// # Safety
    /// The room stays valid until the access is complete.
    #[inline(always)]
    unsafe fn send_errand(&mut self, core: &Core, parts: &Parts, place: Place) -> Option<()> {
        // SAFETY: the caller's promise.
        let is_watched = unsafe { self.leave_errand(core, parts, place) }?;
        self.has_new_errand = true;
        if !is_watched {
            self.order(core, place.rank, Kind::Nudge);
        }
        Some(())
    }

    /// Leaves an errand, if the target is a mate with a core of its own and has nothing else to do
    /// for this origin. Says whether the target is watching.
    ///
    /// # Safety
    /// The room stays valid until the access is complete.
    #[inline(always)]
    unsafe fn leave_errand(&mut self, core: &Core, parts: &Parts, place: Place) -> Option<bool> {
        let rank = place.rank;
        let seat = core.peers[rank].mate?.seat;
        if core.device().node().is_crowded() || !self.routes[rank].is_complete(Extent::Remote) {
            return None;
        }
        let header = Header::plain(parts, place)?;
        // SAFETY: the route has no errand, and the caller vouches for the room.
        let errand = unsafe { Errand::leave(core, seat, header, parts, || self.take_tray(rank)) }?;
        let is_watched = errand.is_watched;
        self.activate(rank).errand = Some(errand);
        Some(is_watched)
    }

    /// Waits for as long as a target that is watching takes to answer an errand.
    #[inline(always)]
    fn expect_answer(&mut self, core: &Core, rank: usize, extent: Extent) {
        let route = &mut self.routes[rank];
        if !route.awaits_errand(extent) || !route.errand.as_ref().is_some_and(|it| it.is_watched) {
            return;
        }
        if std::mem::take(&mut self.has_new_errand) {
            core.pause(HEAD_START);
        }
        core.glance(
            LOOKS,
            #[inline(always)]
            || route.collect(core, rank).is_ready(),
        );
    }

    fn take_tray(&mut self, rank: usize) -> Option<usize> {
        let is_free = |&tray: &usize| {
            let errand = self.routes[self.tray_users[tray]].errand.as_ref();
            errand.is_none_or(|errand| errand.tray != Some(tray))
        };
        let mut in_turn = (0..TRAYS).map(|step| (self.next_tray + step) % TRAYS);
        let tray = in_turn.find(is_free)?;
        (self.tray_users[tray], self.next_tray) = (rank, tray + 1);
        Some(tray)
    }

    #[inline(always)]
    fn activate(&mut self, rank: usize) -> &mut Route {
        let route = &mut self.routes[rank];
        if !std::mem::replace(&mut route.is_active, true) {
            self.active.push(rank);
        }
        route
    }

    /// # Safety
    /// The buffers stay valid until the access is complete.
    unsafe fn send(&mut self, core: &Core, parts: Parts, place: Place) {
        let mut encoding = None;
        let header = Header::plain(&parts, place).unwrap_or_else(|| {
            let len = encoding.insert(place.datatype.encode()).len();
            parts.header(place.offset, place.count, Err(len))
        });
        // SAFETY: the caller's promise.
        unsafe { self.request(core, place.rank, header, parts) };

        let (route, payloads) = (
            &mut self.routes[place.rank],
            core.comm.channel(Plane::Payloads),
        );
        let (rank, options) = (place.rank, SendOptions::default());
        if let Some(encoding) = encoding {
            let transfer = payloads.send(rank, IN_ORDER, Buffer::from_bytes(&encoding), options);
            // SAFETY: the route keeps the encoding for as long as the transfer.
            if let Some(id) = unsafe { route.start(transfer) } {
                route.keep(id, encoding);
            }
        }
        if header.is_apart {
            let transfer = payloads.send(rank, IN_ORDER, parts.data[0], options);
            // SAFETY: the caller's promise.
            if let Some(id) = unsafe { route.start(transfer) } {
                route.keep(id, Vec::new());
            }
        }
    }

    /// Sends a request, with its data unless that is apart, having posted the receive for any reply.
    ///
    /// # Safety
    /// The room stays valid until the reply has been retired.
    unsafe fn request(&mut self, core: &Core, rank: usize, header: Header, parts: Parts) {
        let (tag, start) = header.encode();
        self.draft.clear();
        self.draft.extend_from_slice(&start);
        if !header.is_apart {
            self.draft.resize(start.len() + parts.data_len(), 0);
            parts.pack(&mut self.draft[start.len()..]);
        }

        self.activate(rank);
        let route = &mut self.routes[rank];
        route.sent += 1;
        route.is_unconfirmed |= matches!(header.kind, Kind::Put | Kind::Accumulate);
        if header.kind.is_answered() {
            // A mate's refusals show in its tally, and not in its replies.
            route.is_unconfirmed &= core.peers[rank].mate.is_some();
            let replies = core.comm.channel(Plane::Replies);
            let reply = replies.receive(Some(rank), Some(IN_ORDER), parts.room, 0);
            // SAFETY: the caller's promise.
            if let Some(id) = unsafe { route.start(reply) } {
                route.keep(id, Vec::new());
            }
        }
        let (requests, draft) = (core.comm.channel(Plane::Requests), &mut self.draft);
        let request = requests.send(rank, tag, Buffer::from_bytes(draft), SendOptions::default());
        // SAFETY: the route keeps the draft for as long as the transfer.
        if let Some(id) = unsafe { route.start(request) } {
            route.keep(id, std::mem::take(draft));
        }
    }

    /// Asks for what is needed to know that the accesses so far are complete, and gives the goal.
    fn begin_flush(&mut self, core: &Core, rank: usize, extent: Extent) -> u64 {
        let route = &mut self.routes[rank];
        if route.awaits_errand(extent) {
            route.awaited.push_back(Awaited::Errand);
        }
        if extent == Extent::Remote && std::mem::take(&mut route.is_unconfirmed) {
            match core.peers[rank].mate {
                Some(_) => route.awaited.push_back(Awaited::Served(route.sent)),
                None => self.order(core, rank, Kind::Flush),
            }
        }
        self.routes[rank].end()
    }
}
