//! When the accesses of a burst wait in a [batch](super::batch), and how that is done.

use std::sync::Arc;
use std::task::Poll;

use super::Core;
use super::access::Place;
use super::batch::Batch;
use super::dispatch::Dispatch;
use super::hatch::TRAY;
use super::route::Awaited;
use super::wire::{Kind, Parts};

/// A longer access is better offered by itself, since a batch would hold few and copy them once more.
const LONGEST_OFFERED: usize = TRAY / 4;

impl Dispatch {
    /// Leaves a short access to contiguous bytes in a batch. The first since a flush or a poll only
    /// begins the burst, since a program might wait for its effect without flushing.
    ///
    /// # Safety
    /// Its room stays valid until it is complete.
    #[inline(always)]
    pub unsafe fn defer(&mut self, core: &Arc<Core>, parts: &Parts, place: Place) -> Option<()> {
        matches!(parts.kind, Kind::Put | Kind::Get).then_some(())?;
        let (rank, len) = (place.rank, place.count * place.datatype.size());
        let route = self.activate(rank);
        std::mem::replace(&mut route.is_in_burst, true).then_some(())?;
        // A batch that the kernel refuses becomes requests, which must not pile up beyond the backlog.
        if !route.awaited.is_empty() {
            route.retire(core, rank);
            route.awaited.is_empty().then_some(())?;
        }
        let will_offer = route.wariness.is_trusting() && !core.device().node().is_crowded();
        let batch = route.batch.get_or_insert_default();
        let is_spent = batch.is_full() || will_offer && !batch.has_room_on_tray(len);
        let would_be_first = is_spent || batch.len() == 0;
        if is_spent && batch.len() > 0 {
            self.empty_batch(core, rank);
        }
        if will_offer && would_be_first && len > LONGEST_OFFERED {
            return None;
        }
        let first = place.offset + place.datatype.true_lower_bound();
        (self.routes[rank].batch.get_or_insert_default()).add(parts, first, len)
    }

    /// Sees to the accesses that wait for a rank.
    #[inline(always)]
    pub fn end_burst(&mut self, core: &Arc<Core>, rank: usize) {
        let route = &mut self.routes[rank];
        route.is_in_burst = false;
        if route.has_batch() {
            self.empty_batch(core, rank);
        }
    }

    /// If the kernel refuses the batch, requests find out why.
    #[inline(never)]
    fn empty_batch(&mut self, core: &Arc<Core>, rank: usize) {
        let Some(mut batch) = self.routes[rank].batch.take() else {
            return;
        };
        let Poll::Ready(is_taken) = self.offer_batch(core, rank, &mut batch) else {
            return self.routes[rank].awaited.push_back(Awaited::Batch(batch));
        };
        let cross = core.peers[rank].cross_memory.as_ref();
        // SAFETY: whoever deferred the accesses vouches for their rooms, and a request copies short data.
        unsafe {
            if is_taken || cross.and_then(|cross| cross.copy(&mut batch)).is_some() {
                batch.deliver();
            } else {
                for (action, place) in batch.accesses(rank) {
                    self.send(core, Parts::of(action), place);
                }
            }
        }
        batch.clear();
        self.routes[rank].batch = Some(batch);
    }

    fn offer_batch(&mut self, core: &Arc<Core>, rank: usize, batch: &mut Batch) -> Poll<bool> {
        if !self.routes[rank].wariness.is_trusting() && core.notice_offer(rank) {
            self.routes[rank].wariness.relent();
        }
        let (count, (parts, place)) = (batch.len(), batch.errand(rank));
        // SAFETY: if it is pending, the route keeps the batch until the errand is over.
        unsafe { self.offer(core, &parts, place, count, false) }
    }
}
