//! A job of one process, with no launcher.

use std::sync::Mutex;

use crate::launcher::{Launcher, lock, show};
use crate::protocol::Seat;
use crate::{Job, Placement, Result};

#[derive(Default)]
pub(crate) struct Singleton {
    card: Mutex<Vec<u8>>,
}

impl Launcher for Singleton {
    fn name(&self) -> &'static str {
        "none"
    }

    fn seat(&self) -> Seat {
        Seat {
            size: 1,
            ..Seat::default()
        }
    }

    fn world(&self) -> Result<(Job, Placement)> {
        Ok((Job::random()?, Placement::from_labels([0])))
    }

    fn exchange(&self, card: &[u8]) -> Result<()> {
        *lock(&self.card) = card.to_vec();
        Ok(())
    }

    fn card(&self, _rank: u32) -> Result<Vec<u8>> {
        Ok(lock(&self.card).clone())
    }

    fn abort(&self, _status: u8, message: &str) {
        show(message);
    }
}
