//! A process's own records of its direct transfers, and of which of its ledgers are free.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use methane_transport::{Endpoint, Error, Region, Token};
use rustix::io::Errno;

use crate::address::Name;
use crate::attach::{Direction, copy_error};
use crate::home::{Home, LEDGERS};
use crate::ledger::{End, Ledger};
use crate::valgrind;

/// The longest wait for a living peer to finish the one claim that it is copying.
const PATIENCE: Duration = Duration::from_millis(500);

/// One side of a transfer.
pub struct Transfer {
    pub peer: Endpoint,
    pub token: Token,
    /// Which way this process copies: the receiver reads, and the sender writes.
    pub direction: Direction,
    pub end: End,
    /// This process's buffer, cut to the receiver's length once the transfer has started.
    pub here: Region,
    /// The address of the peer's, once the transfer has started.
    pub there: Option<usize>,
    /// The sender's home.
    pub home: Arc<Home>,
    pub index: usize,
    pub serial: u64,
}

impl Transfer {
    pub fn ledger(&self) -> &Ledger {
        self.home.ledger(self.index)
    }

    /// Whether the receiver has fetched it.
    pub fn has_started(&mut self) -> bool {
        if self.there.is_none()
            && let Some((address, len)) = self.ledger().target(self.serial)
        {
            self.there = Some(address);
            self.here.len = self.here.len.min(len);
        }
        self.there.is_some()
    }

    pub fn is_over(&mut self) -> bool {
        self.has_started() && self.ledger().is_over()
    }

    /// Makes it fail, unless it is over. If the peer may be `copying`, waits until it has stopped.
    pub fn abort(&mut self, errno: Errno, copying: bool) {
        if self.is_over() {
            return;
        }
        self.ledger().fail(self.serial, errno.raw_os_error());
        if self.has_started() {
            self.ledger().cancel_rest();
            let start = Instant::now();
            while copying && !self.is_over() && start.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        }
    }

    /// The outcome of a transfer that is over or was aborted.
    pub fn conclude(&self) -> Result<(), Error> {
        let failure = self.ledger().failure(self.serial);
        if self.direction == Direction::Read {
            self.ledger().release(self.serial);
            valgrind::mark_written(self.here);
        }
        failure.map_or(Ok(()), |errno| {
            Err(copy_error(Errno::from_raw_os_error(errno.max(1))))
        })
    }
}

/// A ledger whose receiver may not have read the outcome yet.
struct Parked {
    index: usize,
    serial: u64,
    receiver: Name,
}

#[derive(Default)]
pub struct Transfers {
    /// Oldest first.
    pub live: VecDeque<Transfer>,
    parked: VecDeque<Parked>,
    free: Vec<usize>,
    /// How many ledgers have ever been used.
    touched: usize,
    serial: u64,
}

impl Transfers {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn any_started(&self) -> bool {
        self.live.iter().any(|transfer| {
            transfer.there.is_some() || transfer.ledger().target(transfer.serial).is_some()
        })
    }

    pub fn involve(&self, peer: Endpoint) -> bool {
        self.live.iter().any(|transfer| transfer.peer == peer)
    }

    /// A free ledger of this process's `home`, and a new serial.
    pub fn allocate(&mut self, home: &Home) -> Option<(usize, u64)> {
        let released = |parked: &Parked| home.ledger(parked.index).is_released(parked.serial);
        let index = if let Some(index) = self.free.pop() {
            index
        } else if self.touched < LEDGERS {
            self.touched += 1;
            self.touched - 1
        } else {
            let place = self.parked.iter().position(released)?;
            self.parked.remove(place)?.index
        };
        self.serial += 1;
        Some((index, self.serial))
    }

    /// Takes back a ledger that no receiver has seen.
    pub fn free(&mut self, index: usize) {
        self.free.push(index);
    }

    /// Takes back the ledger of a finished offer, for use once `receiver` has released it.
    pub fn park(&mut self, offer: &Transfer, receiver: Name) {
        self.parked.push_back(Parked {
            index: offer.index,
            serial: offer.serial,
            receiver,
        });
    }

    /// Frees the ledgers that a `receiver` which has gone will never release.
    pub fn forget(&mut self, receiver: Name) {
        self.parked.retain(|parked| {
            let keep = parked.receiver != receiver;
            self.free.extend((!keep).then_some(parked.index));
            keep
        });
    }
}
