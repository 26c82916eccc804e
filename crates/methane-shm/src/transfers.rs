//! A process's own records of its direct transfers, and of which of its ledgers are free.

use std::collections::VecDeque;

use methane_transport::{Endpoint, Flow};

use crate::address::Name;
use crate::attach::Direction;
use crate::home::{Home, LEDGERS};

use crate::relay::Parcel;
use crate::transfer::Transfer;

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
    made_way: bool,
}

impl Transfers {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn any_started(&self) -> bool {
        self.live.iter().any(|transfer| {
            transfer.progress.is_some() || transfer.ledger().target(transfer.serial).is_some()
        })
    }

    /// Whether to leave the transfers until the next poll. A frame that was just `heard` may be a
    /// peer's offer, and unless that is taken up first the two will copy in turn, not together.
    #[inline(never)]
    pub fn make_way(&mut self, heard: bool) -> bool {
        let is_idle = || self.live.iter().all(|transfer| transfer.progress.is_none());
        self.made_way = heard && !self.made_way && is_idle();
        self.made_way
    }

    pub fn involve(&self, peer: Endpoint) -> bool {
        self.live.iter().any(|transfer| transfer.peer == peer)
    }

    /// Copies a parcel to its place. `None` means that it has none.
    #[inline(never)]
    pub fn unpack(&mut self, from: Endpoint, parcel: Parcel, payload: &[u8]) -> Option<Flow> {
        let key = (from, Direction::Read, parcel.serial);
        let mut live = self.live.iter_mut();
        if let Some(transfer) = live.find(|it| (it.peer, it.direction, it.serial) == key) {
            transfer.unpack(&parcel, payload)?;
            self.renew_patience(from);
        }
        Some(Flow::Continue)
    }

    /// A parcel has passed to or from `peer`, so it will get to the later transfers too.
    pub fn renew_patience(&mut self, peer: Endpoint) {
        for transfer in self.live.iter_mut().filter(|it| it.peer == peer) {
            transfer.renew_patience();
        }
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
