//! Keeps a reader from following a stream of short frames too closely.
//!
//! A reader that has caught up takes each line from the writer just as it is being filled. Where
//! lines move slowly that halves the speed of both, and so it stays caught up.

use std::ops::Range;
use std::time::{Duration, Instant};

/// The distance is judged after every so many frames.
pub const STRETCH: u64 = 8;

/// The time of a stretch that is slowed in this way. Outside it there is nothing to gain.
const SLOWED: Range<Duration> = Duration::from_nanos(400)..Duration::from_nanos(2000);

/// How long the reader then falls back for.
const LAG: Duration = Duration::from_nanos(800);

/// How many frames have passed each way between two peers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Traffic {
    pub read: u64,
    pub written: u64,
}

#[derive(Default)]
pub struct Distance {
    /// When the reader had last caught up.
    caught_up: Option<(Traffic, Instant)>,
}

impl Distance {
    /// Notes that the reader has caught up at the end of a stretch, and waits if that will help.
    #[inline(never)]
    pub fn keep(&mut self, traffic: Traffic) {
        let now = Instant::now();
        if self.is_too_close(traffic, now) {
            while now.elapsed() < LAG {
                std::hint::spin_loop();
            }
        }
    }

    /// A peer that has been written to meanwhile may be waiting for an answer, and is not kept.
    fn is_too_close(&mut self, traffic: Traffic, now: Instant) -> bool {
        let is_slowed = self.caught_up.is_some_and(|(before, then)| {
            let read = before.read + STRETCH;
            Traffic { read, ..before } == traffic && SLOWED.contains(&(now - then))
        });
        self.caught_up = (!is_slowed).then_some((traffic, now));
        is_slowed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a reader falls back, having caught up twice with so much in between.
    fn falls_back(read: u64, written: u64, nanos: u64) -> bool {
        let (mut distance, start) = (Distance::default(), Instant::now());
        assert!(!distance.is_too_close(
            Traffic {
                read: 0,
                written: 0
            },
            start
        ));
        distance.is_too_close(
            Traffic { read, written },
            start + Duration::from_nanos(nanos),
        )
    }

    #[test]
    fn only_a_slowed_stream_is_left_alone() {
        assert!(falls_back(STRETCH, 0, 1000));
        assert!(!falls_back(STRETCH, 1, 1000));
        assert!(!falls_back(2 * STRETCH, 0, 1000));
        assert!(!falls_back(STRETCH, 0, 200));
        assert!(!falls_back(STRETCH, 0, 5000));
    }
}
