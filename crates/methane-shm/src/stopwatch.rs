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
