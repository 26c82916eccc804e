//! How a receiver times a direct transfer, so as to [choose](crate::method) the way for later ones.

use std::time::{Duration, Instant};

/// What a transfer took.
#[derive(Clone, Copy)]
pub enum Reading {
    /// When it began and ended.
    Between(Instant, Instant),
    /// The time of all its copies, in both processes.
    Copying(Duration),
}

pub enum Stopwatch {
    Off,
    Since(Instant),
    /// It runs only while this process copies, and takes the peer's copies to be as quick.
    OnCopies {
        time: Duration,
        bytes: usize,
    },
}

impl Stopwatch {
    pub fn start(is_crowded: bool) -> Self {
        match is_crowded {
            true => Self::OnCopies {
                time: Duration::ZERO,
                bytes: 0,
            },
            false => Self::Since(Instant::now()),
        }
    }

    /// Runs `copy`, which is one of so many `passes` over `len` bytes.
    pub fn time<T>(&mut self, len: usize, passes: u32, copy: impl FnOnce() -> T) -> T {
        let Self::OnCopies { time, bytes } = self else {
            return copy();
        };
        let (began, result) = (Instant::now(), copy());
        *time += passes * began.elapsed();
        *bytes += len;
        result
    }

    /// Counts a wait for the peer that was in vain.
    pub fn lose(&mut self, waited: Duration) {
        if let Self::OnCopies { time, .. } = self {
            *time += waited;
        }
    }

    /// What it says of a transfer of `len` bytes that has just ended, if anything.
    pub fn read(&self, len: usize) -> Option<Reading> {
        match *self {
            Self::Off | Self::OnCopies { bytes: 0, .. } => None,
            Self::Since(began) => Some(Reading::Between(began, Instant::now())),
            Self::OnCopies { time, bytes } => {
                Some(Reading::Copying(time.mul_f64(len as f64 / bytes as f64)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_is_charged_for_the_whole_length_and_for_waiting_in_vain() {
        let (mut stopwatch, second) = (Stopwatch::start(true), Duration::from_secs(1));
        assert!(stopwatch.read(100).is_none());
        stopwatch.lose(second);
        stopwatch.time(50, 1, || ());
        assert!(matches!(stopwatch.read(100), Some(Reading::Copying(it)) if it >= 2 * second));
    }
}
