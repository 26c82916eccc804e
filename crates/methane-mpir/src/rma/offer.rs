//! Offers: [errands](super::errand) for a target that is not known to be waiting in MPI.
//!
//! Ranks that only access each other never wait, so each would pay for a system call although the
//! other could answer in a fifth of the time. An origin therefore leaves an errand first, waits for
//! about as long as the call would take, and withdraws it if no answer comes. No message is sent, so
//! a target that computes is not disturbed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::access::{Action, Place};
use super::origin::Extent;
use super::wire::Parts;
use super::{Core, Window};
use crate::Result;

/// How long an offer stands. Its target may have just begun a system call of its own.
const PATIENCE: Duration = Duration::from_micros(3);

/// Looks for the answer between two readings of the clock.
const LOOKS_PER_READING: u32 = 16;

/// The most accesses that go by between two offers. It keeps those in vain under 1% of the time.
const LONGEST_BREAK: u8 = u8::MAX;

/// How seldom a target is made an offer.
#[derive(Default)]
pub(super) struct Wariness {
    /// The accesses in a break, and those that are left of this one.
    length: u8,
    left: u8,
}

impl Wariness {
    /// Counts an access, and says whether to offer it.
    pub fn allows(&mut self) -> bool {
        let is_over = self.left == 0;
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
    /// Does the whole of an access by an offer, if the target takes it.
    pub(super) fn offer(&self, action: Action, place: Place) -> Option<Result<()>> {
        if self.core.device().node().is_crowded() {
            return None;
        }
        // SAFETY: the access is complete or withdrawn before this returns.
        let attempt = || unsafe { self.origin.offer(&self.core, action, place, false) };
        let is_taken = attempt() || self.take_offers(place.rank) && attempt();
        is_taken.then(|| self.origin.complete(&self.core, place.rank, Extent::Remote))
    }

    /// The same for an access that the program would wait for through a request, which takes longer
    /// to make than the answer does to come. A message would follow, so this may send one too.
    pub(super) fn fetch_by_offer(&self, action: Action, place: Place) -> Option<Result<()>> {
        let is_taken = Parts::of(action).kind.is_answered()
            // SAFETY: the access is complete or withdrawn before this returns.
            && unsafe { self.origin.offer(&self.core, action, place, true) };
        is_taken.then(|| self.origin.complete(&self.core, place.rank, Extent::Remote))
    }

    /// Runs the errands that wait here. Says whether one was from `target`.
    fn take_offers(&self, target: usize) -> bool {
        let mut is_present = false;
        self.core.notice_offers(|rank| {
            self.origin.relent(rank);
            is_present |= rank == target;
        });
        self.core.device().keep_vigils();
        is_present
    }
}

impl Core {
    /// Watches each hatch in which an errand waits, and shows `visit` the rank that left it.
    pub(super) fn notice_offers(self: &Arc<Self>, mut visit: impl FnMut(usize)) {
        for &rank in &self.mates {
            let seat = self.mate(rank).seat;
            if self.hatches.between(seat, self.own.seat).has_note() {
                self.watch_hatch(seat);
                visit(rank);
            }
        }
    }

    /// Looks for the answer to an offer until it has come, or the offer has stood for long enough.
    pub(super) fn await_taker(self: &Arc<Self>, mut has_come: impl FnMut() -> bool) -> bool {
        let start = Instant::now();
        while !self.glance(LOOKS_PER_READING, &mut has_come) {
            if start.elapsed() > PATIENCE {
                return false;
            }
            self.notice_offers(drop);
        }
        true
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
