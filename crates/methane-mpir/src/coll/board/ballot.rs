//! How the ranks agree on the call from which they use a board. None of them waits for that.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

#[derive(Default)]
#[repr(C, align(128))]
pub struct Ballot {
    mapped: AtomicUsize,
    /// Twice the latest call that any rank has begun, plus one if that is the board's first.
    latest: AtomicU64,
}

impl Ballot {
    /// Says that this rank has mapped the board during a call, and will ask about each later one.
    pub fn cast(&self, call: u64) {
        // First, so that a rank that is behind cannot choose a call that this one has been through.
        self.latest.fetch_max(2 * call, Ordering::AcqRel);
        self.mapped.fetch_add(1, Ordering::AcqRel);
    }

    /// Whether this call is the board's first. The first rank to reach it decides for all.
    pub fn opens_in(&self, call: u64, ranks: usize) -> bool {
        let verdict = 2 * call + u64::from(self.mapped.load(Ordering::Acquire) == ranks);
        let decide =
            |latest: u64| (latest.is_multiple_of(2) && latest < 2 * call).then_some(verdict);
        let decided = (self.latest).fetch_update(Ordering::AcqRel, Ordering::Acquire, decide);
        decided.err().unwrap_or(verdict) == 2 * call + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_ranks_open_in_one_call_however_far_apart_they_are() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let (ballot, mut calls, mut opened) = (Ballot::default(), [0; 4], [None; 4]);
            let mapped_in = [(); 4].map(|()| random.u64(1..20));
            while opened.contains(&None) {
                let rank = random.usize(..4).min(random.usize(..4));
                calls[rank] += 1;
                match calls[rank] {
                    call if call < mapped_in[rank] => {}
                    call if call == mapped_in[rank] => ballot.cast(call),
                    call if ballot.opens_in(call, 4) => {
                        assert_eq!(opened[rank].replace(call), None)
                    }
                    call => assert!(call < 10_000),
                }
            }
            assert_eq!(opened, [opened[0]; 4]);
        }
    }

    #[test]
    fn a_rank_that_has_not_mapped_it_keeps_it_shut() {
        let ballot = Ballot::default();
        (0..3).for_each(|_| ballot.cast(0));
        assert!(!(1..100).any(|call| ballot.opens_in(call, 4)));
    }
}
