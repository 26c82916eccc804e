//! Offers: [errands](super::errand) for a target that is not known to be waiting in MPI.
//!
//! Ranks that only access each other never wait, so each would pay for a system call although the
//! other could answer in a fifth of the time. An origin therefore leaves an errand first, waits for
//! about as long as the call would take, and withdraws it if no answer comes. That takes no
//! message, so a target that computes is not disturbed.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::access::{Action, Place};
use super::dispatch::Dispatch;
use super::errand::Errand;
use super::wire::Parts;
use super::{Core, Window};
use crate::Result;

/// How long an offer stands. Its target may have just begun a system call of its own.
const PATIENCE: Duration = Duration::from_micros(3);

/// That of a batch stands as long for each of so many accesses, which outlasts the kernel's copy of a
/// full one. Otherwise two ranks that had both turned to the kernel would keep missing each other.
const PATIENT_ACCESSES: usize = 8;

/// Looks for the answer between two readings of the clock.
const LOOKS_PER_READING: u32 = 16;

/// The most accesses or batches that go by between two offers. It keeps those in vain under 1% of the time.
const LONGEST_BREAK: u8 = u8::MAX;

/// How seldom a target is made an offer.
#[derive(Default)]
pub(super) struct Wariness {
    /// The accesses or batches in a break, and those that are left of this one.
    length: u8,
    left: u8,
}

impl Wariness {
    /// Whether there is no break.
    #[inline(always)]
    pub fn is_trusting(&self) -> bool {
        self.left == 0
    }

    /// Counts an access or a batch, and says whether to offer it.
    pub fn allows(&mut self) -> bool {
        let is_over = self.is_trusting();
        self.left = self.left.saturating_sub(1);
        is_over
    }

    /// An offer in vain costs more than one that is taken saves, so it counts for more.
    pub fn learn(&mut self, is_taken: bool) {
        if is_taken {
            self.length /= 2;
        } else {
            self.length = self
                .length
                .checked_mul(4)
                .map_or(LONGEST_BREAK, |it| it + 3);
            self.left = self.length;
        }
    }

    /// Ends the break, since the target has been seen in MPI.
    pub fn relent(&mut self) {
        self.left = 0;
    }
}

impl Window {
    /// Offers an access that would otherwise go through the kernel. `None` if that has not done it.
    pub(super) fn offer(&self, action: Action, place: Place) -> Option<Result<()>> {
        if self.core.device().node().is_crowded() {
            return None;
        }
        let attempt = || self.core.origin.offer(&self.core, action, place, false);
        attempt().or_else(|| self.take_offer(place.rank).then(attempt)?)
    }

    /// The same for one that the program would wait for through a request, which takes longer to make
    /// than the answer does to come. A message would follow, so this may send one too.
    pub(super) fn fetch_by_offer(&self, action: Action, place: Place) -> Option<Result<()>> {
        let attempt = || self.core.origin.offer(&self.core, action, place, true);
        Parts::of(action).kind.is_answered().then(attempt)?
    }

    /// Watches for the errands of any mate that has one waiting, where mates can leave them.
    pub(super) fn notice_offers(&self) {
        if self.server.is_some() && !self.core.device().node().is_crowded() {
            self.core.notice_offers();
        }
    }

    /// Runs the errands that are watched for, and that of the mate `rank`. Says whether it had one.
    fn take_offer(&self, rank: usize) -> bool {
        let is_present = self.core.notice_offer(rank);
        if is_present {
            self.core.origin.relent(rank);
        }
        self.core.device().keep_vigils();
        is_present
    }
}

impl Dispatch {
    /// Offers an errand of so many `accesses` if that is due, and says whether they have been done.
    /// If it is pending, the route has the errand.
    ///
    /// # Safety
    /// The room stays valid until the errand is over.
    #[inline(always)]
    pub unsafe fn offer(
        &mut self,
        core: &Arc<Core>,
        parts: &Parts,
        place: Place,
        accesses: usize,
        may_nudge: bool,
    ) -> Poll<bool> {
        let (rank, route) = (place.rank, &mut self.routes[place.rank]);
        if !route.wariness.allows() {
            return Poll::Ready(false);
        }
        route.retire(core, rank);
        // SAFETY: the caller's promise.
        if unsafe { self.leave_errand(core, parts, place, may_nudge) }.is_none() {
            return Poll::Ready(false);
        }
        self.give_head_start(core);
        let route = &mut self.routes[rank];
        let errand = route.errand.as_ref().expect("it has just been left");
        let patience = PATIENCE * accesses.min(PATIENT_ACCESSES) as u32;
        let is_done = std::task::ready!(core.await_taker(errand, rank, patience));
        route.errand = None;
        route.wariness.learn(is_done);
        Poll::Ready(is_done)
    }
}

impl Core {
    fn notice_offers(self: &Arc<Self>) {
        for &rank in &self.mates {
            self.notice_offer(rank);
        }
    }

    /// Watches the hatch from a mate if an errand waits there, and says whether one does.
    pub(super) fn notice_offer(self: &Arc<Self>, rank: usize) -> bool {
        let seat = self.mate(rank).seat;
        let has_note = self.hatches.between(seat, self.own.seat).has_note();
        if has_note {
            self.watch_hatch(seat);
        }
        has_note
    }

    /// Says whether `rank` has done an offer, once that is answered or withdrawn. If it was refused,
    /// no update was made, and another route will find out why. It is pending if the target has
    /// begun it and is slow to finish.
    fn await_taker(
        self: &Arc<Self>,
        offer: &Errand,
        rank: usize,
        patience: Duration,
    ) -> Poll<bool> {
        let (start, mut answer) = (Instant::now(), Poll::Pending);
        loop {
            let is_late = start.elapsed() > patience;
            if is_late && offer.withdraw(self) {
                return Poll::Ready(false);
            }
            let has_come = self.glance(LOOKS_PER_READING, || {
                answer = offer.poll(self, rank).map(|result| result.is_ok());
                answer.is_ready()
            });
            if has_come || is_late {
                return answer;
            }
            self.notice_offers();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offers_in(accesses: usize, wariness: &mut Wariness, is_taken: bool) -> usize {
        let offer = |_| wariness.allows().then(|| wariness.learn(is_taken));
        (0..accesses).filter_map(offer).count()
    }

    #[test]
    fn offers_in_vain_become_rare_and_resume_once_one_is_taken() {
        let mut wariness = Wariness::default();
        assert_eq!(offers_in(1000, &mut wariness, true), 1000);
        assert_eq!(offers_in(4 + 16 + 64 + 10 * 256, &mut wariness, false), 13);
        assert_eq!(offers_in(1000, &mut wariness, true), 1000);
        assert_eq!(offers_in(2, &mut wariness, false), 1);
        wariness.relent();
        assert!(wariness.allows());
    }
}
