//! Hangs: deciding that a world is deadlocked, and saying who waits for whom.

mod detector;
mod findings;
mod picture;
mod wording;

use methane_pmi::testimony::Stall;

pub(crate) use detector::{Detector, Step};
pub(crate) use picture::draw;

/// What is known of one rank.
#[derive(Clone, Copy)]
pub(crate) enum Standing<'a> {
    /// It computes, polls, or has not waited for long.
    Running,
    Stalled(&'a Stall),
    Exited,
    Died,
}

impl<'a> Standing<'a> {
    fn stall(self) -> Option<&'a Stall> {
        match self {
            Self::Stalled(stall) => Some(stall),
            _ => None,
        }
    }
}

/// The stalled ranks, with their stalls.
fn stalls<'a>(ranks: &[Standing<'a>]) -> impl Iterator<Item = (u32, &'a Stall)> {
    (0..)
        .zip(ranks)
        .filter_map(|(rank, standing)| Some((rank, standing.stall()?)))
}
