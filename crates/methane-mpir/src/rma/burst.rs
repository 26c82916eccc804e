//! When the accesses of a burst wait in a [batch](super::batch), and how that is done.

use std::mem::replace;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::access::Place;
use super::batch::Batch;
use super::cross_memory::lost_in_update;
use super::dispatch::Dispatch;
use super::hatch::TRAY;
use super::origin::Extent;
use super::route::{Awaited, Bursts};
use super::wire::{INLINE, Parts};
use super::{Core, Flavor};

/// A longer access is better off by itself, since a tray would hold few and copy them once more.
const LONGEST_ON_TRAY: usize = TRAY / 4;

/// A batch waits so long for other ranks' updates. It is then left to the server, which may take as long.
const CLAIM_PATIENCE: Duration = Duration::from_millis(2);

// A batch that fits a tray must also fit a request.
const _: () = assert!(TRAY <= INLINE);

impl Dispatch {
    /// Leaves in a batch a short access to contiguous bytes, which the kernel would otherwise copy.
    ///
    /// # Safety
    /// Its room stays valid until it is complete.
    #[inline(always)]
    pub unsafe fn defer(&mut self, core: &Arc<Core>, parts: &Parts, place: Place) -> Option<()> {
        let is_update = parts.is_update();
        let (rank, len) = (place.rank, place.len());
        let route = self.activate(rank);
        replace(&mut route.bursts.to_kernel, true).then_some(())?;
        // A batch that the kernel refuses becomes requests, which must not pile up beyond the backlog.
        if !route.awaited.is_empty() {
            route.retire(core, rank);
            route.awaited.is_empty().then_some(())?;
        }
        if is_update && (len > LONGEST_ON_TRAY || route.is_owed(core, rank)) {
            return None;
        }
        let will_offer = route.wariness.is_trusting() && !core.device().node().is_crowded();
        let batch = route.batch.get_or_insert_default();
        let is_spent = !batch.can_take(parts, len, will_offer);
        let would_be_first = is_spent || batch.len() == 0;
        if is_spent {
            self.empty_batch(core, rank);
            // That may have left the server something to do.
            (!is_update || !self.routes[rank].is_owed(core, rank)).then_some(())?;
        }
        if will_offer && would_be_first && len > LONGEST_ON_TRAY {
            return None;
        }
        self.open_batch(core, rank).add(parts, place)
    }

    /// The same for an access that would otherwise be a request.
    ///
    /// # Safety
    /// As for [`defer`](Self::defer).
    pub unsafe fn defer_for_server(
        &mut self,
        core: &Arc<Core>,
        parts: &Parts,
        place: Place,
    ) -> Option<()> {
        let (rank, len) = (place.rank, place.len());
        let route = self.activate(rank);
        // A dynamic window may refuse any one, and what has a network to cross is best fetched early.
        let may_wait = replace(&mut route.bursts.to_server, true)
            && core.flavor != Flavor::Dynamic
            && (core.peers[rank].mate.is_some() || !parts.kind.is_answered())
            && len <= LONGEST_ON_TRAY
            && place.datatype.is_contiguous(place.count);
        may_wait.then_some(())?;
        let batch = route.batch.get_or_insert_default();
        if !batch.can_take(parts, len, true) {
            self.empty_batch(core, rank);
        }
        let batch = self.open_batch(core, rank);
        batch.add(parts, place)?;
        batch.is_for_server = true;
        Some(())
    }

    #[inline(always)]
    fn open_batch(&mut self, core: &Arc<Core>, rank: usize) -> &mut Batch {
        if !replace(&mut self.is_hoarding, true) {
            core.device().note_hoard(Arc::<Core>::downgrade(core));
        }
        self.routes[rank].batch.get_or_insert_default()
    }

    pub fn end_bursts(&mut self, core: &Arc<Core>) {
        for index in 0..self.active.len() {
            self.end_burst(core, self.active[index]);
        }
    }

    /// Sees to the accesses that wait for a rank.
    #[inline(always)]
    pub fn end_burst(&mut self, core: &Arc<Core>, rank: usize) {
        let route = &mut self.routes[rank];
        route.bursts = Bursts::default();
        if route.has_batch() {
            self.empty_batch(core, rank);
        }
    }

    /// Sees to any batch that the next access must not overtake.
    pub fn keep_order(&mut self, core: &Arc<Core>, rank: usize) {
        let batch = self.routes[rank].batch.as_ref();
        if batch.is_some_and(|it| it.has_updates || it.is_for_server) {
            self.empty_batch(core, rank);
        }
    }

    /// Hands a batch that is for the server to it.
    pub fn submit_batch(&mut self, core: &Core, rank: usize) {
        let Some(mut batch) = self.routes[rank].batch.take_if(|it| it.is_for_server) else {
            return;
        };
        self.expect_answer(core, rank, Extent::Remote);
        self.routes[rank].retire(core, rank);
        let (parts, place) = batch.whole(rank);
        // SAFETY: the list is copied, and the route keeps any room until it has been filled.
        unsafe {
            if self.leave_errand(core, &parts, place, true).is_none() {
                self.send(core, parts, place);
            }
        }
        match batch.fetches() {
            true => self.routes[rank].awaited.push_back(Awaited::Batch(batch)),
            false => self.routes[rank].reuse(batch),
        }
    }

    /// If the kernel refuses the batch, requests find out why.
    #[inline(never)]
    fn empty_batch(&mut self, core: &Arc<Core>, rank: usize) {
        self.submit_batch(core, rank);
        let Some(mut batch) = self.routes[rank].batch.take_if(|it| it.len() > 0) else {
            return;
        };
        let Poll::Ready(is_taken) = self.offer_batch(core, rank, &mut batch) else {
            return self.routes[rank].awaited.push_back(Awaited::Batch(batch));
        };
        // SAFETY: whoever deferred the accesses vouches for their rooms, and a request copies short data.
        unsafe {
            if is_taken || self.copy_batch(core, rank, &mut batch).is_some() {
                batch.deliver();
            } else if batch.has_updates {
                batch.is_for_server = true;
                self.routes[rank].batch = Some(batch);
                return self.submit_batch(core, rank);
            } else {
                for (action, place) in batch.accesses(rank) {
                    self.send(core, Parts::of(action), place);
                }
            }
        }
        self.routes[rank].reuse(batch);
    }

    /// Has the kernel do a batch. `None` if it has still to be done.
    fn copy_batch(&mut self, core: &Core, rank: usize, batch: &mut Batch) -> Option<()> {
        let remote = core.remote(rank)?;
        let (has_updates, (list, fetched)) = (batch.has_updates, batch.contents());
        if !has_updates {
            // SAFETY: a batch has only checked accesses, and room for what they fetch.
            return unsafe { remote.copy(list, fetched) };
        }
        // To make progress here could run a callback that calls on this window.
        let start = Instant::now();
        let _claim = loop {
            match core.try_past(|| core.try_claim(rank)) {
                Poll::Ready(Ok(claim)) => break claim,
                Poll::Ready(Err(death)) => {
                    self.routes[rank].error.get_or_insert(death);
                    return None;
                }
                Poll::Pending if start.elapsed() > CLAIM_PATIENCE => return None,
                Poll::Pending => std::thread::yield_now(),
            }
        };
        // SAFETY: likewise, and the memory is claimed.
        if !unsafe { remote.update(list, fetched)? } {
            self.routes[rank].error.get_or_insert(lost_in_update(rank));
        }
        Some(())
    }

    fn offer_batch(&mut self, core: &Arc<Core>, rank: usize, batch: &mut Batch) -> Poll<bool> {
        if !self.routes[rank].wariness.is_trusting() && core.notice_offer(rank) {
            self.routes[rank].wariness.relent();
        }
        let (count, (parts, place)) = (batch.len(), batch.whole(rank));
        // SAFETY: if it is pending, the route keeps the batch until the errand is over.
        unsafe { self.offer(core, &parts, place, count, false) }
    }
}
