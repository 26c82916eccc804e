//! The origin's side of errands and requests: starting them, and knowing when they are complete.

use std::sync::Arc;
use std::task::Poll;

use methane_device::{BiasedLock, Hoard};

use super::access::{Action, Place};
use super::dispatch::Dispatch;
use super::route::Route;
use super::wire::{Kind, Parts};
use super::{Core, apart};
use crate::{Request, Result};

/// An origin with this much awaited from one target waits for half of it, which bounds its memory.
const BACKLOG: usize = 512;

/// How far an access has to have got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Its buffers can be used.
    Local,
    /// It has also taken effect.
    Remote,
}

pub(super) struct Origin(BiasedLock<Dispatch>);

/// The program may be waiting for what an access in a batch will bring about.
impl Hoard for Core {
    fn release(self: Arc<Self>) {
        let mut dispatch = self.origin.0.lock();
        dispatch.is_hoarding = false;
        dispatch.end_bursts(&self);
    }
}

impl Origin {
    pub fn new(ranks: usize) -> Self {
        Self(BiasedLock::new(Dispatch::new(ranks)))
    }

    /// If not, no rank of the window needs a server.
    pub fn has_routes(&self) -> bool {
        !self.0.lock().routes.is_empty()
    }

    /// Sends a request that touches no memory.
    pub fn order(&self, core: &Core, rank: usize, kind: Kind) {
        let mut dispatch = self.0.lock();
        dispatch.submit_batch(core, rank);
        dispatch.order(core, rank, kind);
        drop(dispatch);
        core.device().leave();
    }

    /// Leaves an access to its target's server, as an errand, in a batch or as a request. If it is
    /// `tracked` and not yet complete here, it gets a request of the program's too. Failures are
    /// reported on completion.
    ///
    /// # Safety
    /// The action's buffers stay valid until it is complete.
    #[inline(always)]
    pub unsafe fn send(
        &self,
        core: &Arc<Core>,
        action: Action,
        place: Place,
        tracked: bool,
    ) -> Option<Request> {
        let parts = Parts::of(action);
        if !tracked {
            let mut dispatch = self.0.lock();
            // SAFETY: the caller's promise.
            if unsafe { dispatch.leave_errand(core, &parts, place, true) }.is_some() {
                dispatch.routes[place.rank].bursts.to_server = true;
                return None;
            }
        }
        // SAFETY: the caller's promise.
        apart(move || unsafe { self.send_request(core, parts, place, tracked) })
    }

    /// Makes an [offer](super::offer) if one is due. `None` if the access is still to be done. A target
    /// that is not watching is sent a message only if the caller `may_nudge`.
    pub fn offer(
        &self,
        core: &Arc<Core>,
        action: Action,
        place: Place,
        may_nudge: bool,
    ) -> Option<Result<()>> {
        let (mut dispatch, rank) = (self.0.lock(), place.rank);
        // SAFETY: the errand is over before this returns.
        let offered = unsafe { dispatch.offer(core, &Parts::of(action), place, 1, may_nudge) };
        if let Poll::Ready(is_done) = offered {
            return is_done.then_some(Ok(()));
        }
        // The target may have lost its core, or its life.
        let goal = dispatch.begin_flush(core, rank, Extent::Remote);
        drop(dispatch);
        self.wait_for(core, rank, goal);
        Some(self.0.lock().routes[rank].error.clone().map_or(Ok(()), Err))
    }

    /// Leaves the failure of an access that is already over for the calls that complete it. If it is
    /// `tracked`, those include a wait for the request that this gives.
    #[inline(always)]
    pub fn settle(&self, rank: usize, result: Result<()>, tracked: bool) -> Option<Request> {
        let error = result.err()?;
        std::hint::cold_path();
        apart(move || {
            self.0
                .lock()
                .activate(rank)
                .error
                .get_or_insert_with(|| error.clone());
            tracked.then(|| Request::finished(Err::<(), _>(error).into()))
        })
    }

    /// See [`Dispatch::defer`].
    ///
    /// # Safety
    /// The action's buffers stay valid until it is complete.
    #[inline(always)]
    pub unsafe fn defer(&self, core: &Arc<Core>, action: Action, place: Place) -> Option<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.lock().defer(core, &Parts::of(action), place) }
    }

    /// Sees to every access that waits in a batch.
    pub fn end_bursts(&self, core: &Arc<Core>) {
        self.0.lock().end_bursts(core);
    }

    /// Lets the receipts that no flush has waited for arrive unobserved.
    pub fn abandon_receipts(&self, core: &Core) {
        let routes = &mut self.0.lock().routes;
        for receipt in routes.iter_mut().filter_map(|route| route.receipt.take()) {
            core.device().detach(receipt);
        }
    }

    /// Has the next access to a rank offered.
    pub fn relent(&self, rank: usize) {
        self.0.lock().routes[rank].wariness.relent();
    }

    /// # Safety
    /// As for [`send`](Self::send).
    unsafe fn send_request(
        &self,
        core: &Arc<Core>,
        parts: Parts,
        place: Place,
        tracked: bool,
    ) -> Option<Request> {
        let (mut dispatch, mut request) = (self.0.lock(), None);
        // SAFETY: the caller's promise.
        if tracked || unsafe { dispatch.defer_for_server(core, &parts, place) }.is_none() {
            dispatch.keep_order(core, place.rank);
            let route = &mut dispatch.routes[place.rank];
            if core.peers[place.rank].mate.is_none() {
                route.retire(core, place.rank);
            }
            let before = route.awaited.len();
            // SAFETY: the caller's promise.
            unsafe { dispatch.send(core, parts, place) };
            let route = &mut dispatch.routes[place.rank];
            let is_awaited = route.awaited.len() > before;
            request = (tracked && is_awaited).then(|| route.bundle(core, place.rank, before));
        }
        let route = &dispatch.routes[place.rank];
        if route.awaited.len() >= BACKLOG {
            let goal = route.end() - BACKLOG as u64 / 2;
            drop(dispatch);
            self.wait_for(core, place.rank, goal);
        }
        request
    }

    /// How many requests have been sent to a rank.
    #[inline]
    pub fn sent(&self, rank: usize) -> u64 {
        self.0.lock().routes.get(rank).map_or(0, |route| route.sent)
    }

    /// Whether the kernel may update a mate's memory now, and so overtake nothing. One hold of the
    /// lock decides, since another thread may turn a batch into a request.
    pub fn make_way(&self, core: &Arc<Core>, rank: usize) -> bool {
        let mut dispatch = self.0.lock();
        let is_owed = |it: &mut Dispatch| it.routes[rank].is_owed(core, rank);
        !is_owed(&mut dispatch) && {
            dispatch.keep_order(core, rank);
            !is_owed(&mut dispatch)
        }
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
    pub fn complete(&self, core: &Arc<Core>, rank: usize, extent: Extent) -> Result<()> {
        let mut dispatch = self.0.lock();
        dispatch.expect_answer(core, rank, extent);
        dispatch.end_burst(core, rank);
        if dispatch.completes_soon(core, rank, extent) {
            let route = &mut dispatch.routes[rank];
            return route.error.take().map_or(Ok(()), Err);
        }
        let goal = dispatch.begin_flush(core, rank, extent);
        drop(dispatch);
        self.wait_for(core, rank, goal);
        self.0.lock().routes[rank].error.take().map_or(Ok(()), Err)
    }

    /// Completes the accesses to every rank, even after a failure.
    pub fn complete_all(&self, core: &Arc<Core>, extent: Extent) -> Result<()> {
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
    pub fn wait_for_all(
        &self,
        core: &Arc<Core>,
        extent: Extent,
        mut report: impl FnMut(&mut Route),
    ) {
        let mut dispatch = self.0.lock();
        if dispatch.active.is_empty() {
            return;
        }
        for index in 0..dispatch.active.len() {
            let rank = dispatch.active[index];
            dispatch.expect_answer(core, rank, extent);
            dispatch.end_burst(core, rank);
        }
        let mut goals = smallvec::SmallVec::<[_; 8]>::new();
        for index in 0..dispatch.active.len() {
            let rank = dispatch.active[index];
            if !dispatch.completes_soon(core, rank, extent) {
                goals.push((rank, dispatch.begin_flush(core, rank, extent)));
            }
        }
        drop(dispatch);
        for (rank, goal) in goals {
            self.wait_for(core, rank, goal);
        }

        let Dispatch { routes, active, .. } = &mut *self.0.lock();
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
