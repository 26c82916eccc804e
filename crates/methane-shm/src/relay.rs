//! The sender's side of a relayed transfer: parcels, which travel like frames but are unpacked by
//! the receiver's transport.

use std::time::{Duration, Instant};

use methane_transport::Header;

use crate::SharedMemory;
use crate::ledger::{End, PAGE, Reach};
use crate::ring::{INLINE, PARCEL};
use crate::transfer::Transfer;
use crate::transport::LIMITS;

/// The most parcels that one poll sends.
const BURST: usize = 4;

/// One parcel in this many is timed, since reading the clock for all would cost a tenth of the speed.
pub const TIMED: usize = 4;

/// What a parcel's header says.
pub struct Parcel {
    pub serial: u64,
    pub offset: usize,
    /// How long the sender took to copy it, or zero if it was not timed.
    pub packing: Duration,
}

impl From<Parcel> for Header {
    fn from(parcel: Parcel) -> Self {
        let nanos = parcel.packing.as_nanos() as u64;
        Self([parcel.serial, parcel.offset as u64, nanos])
    }
}

impl From<Header> for Parcel {
    fn from(Header([serial, offset, nanos]): Header) -> Self {
        Self {
            serial,
            offset: offset as usize,
            packing: Duration::from_nanos(nanos),
        }
    }
}

impl SharedMemory {
    /// Sends parcels of the oldest transfers that there is room for. Returns whether it sent any.
    pub(crate) fn relay_some(&mut self) -> bool {
        let (mut place, mut sent, mut full) = (0, 0, None);
        while sent < BURST
            && let Some(transfer) = self.transfers.live.get_mut(place)
        {
            let peer = Some(transfer.peer);
            if peer == full || !transfer.has_parcels_to_send() {
                place += 1;
            } else if self.send_parcel(place) {
                sent += 1;
            } else {
                full = peer;
            }
        }
        sent > 0
    }

    /// Finds room before it claims pages, so that it never holds a claim between polls.
    fn send_parcel(&mut self, place: usize) -> bool {
        let Transfer { peer: to, here, .. } = self.transfers.live[place];
        let size = LIMITS.frame;
        let (Ok(Some(room)), Some(outbound)) = (self.find_room(to, size), self.peers.outbound(to))
        else {
            return false;
        };
        let transfer = &self.transfers.live[place];
        let ledger = transfer.ledger();
        // If the receiver has just claimed the rest, an empty parcel gives the room back.
        let claim = ledger.claim(here.len, End::Front, Reach::Pages(size / PAGE));
        let claim = claim.unwrap_or_default();
        let timed = claim.start / size % TIMED == 1 || here.len <= size;
        let start = timed.then(Instant::now);
        // SAFETY: the claim lies within the lent buffer, and is no longer than the room.
        unsafe {
            here.start
                .add(claim.start)
                .copy_to_nonoverlapping(room.start, claim.len())
        };
        let parcel = Parcel {
            serial: transfer.serial,
            offset: claim.start,
            packing: start.map_or(Duration::ZERO, |start| start.elapsed()),
        };
        // SAFETY: the ring has room.
        let knock = unsafe { outbound.push_apart(parcel.into(), PARCEL | claim.len(), room) };
        ledger.count_relayed(claim.len());
        let last = ledger.finish(claim.len());
        if knock {
            self.peers[to].knock();
        }
        if last {
            self.peers[to].nudge();
        }
        self.transfers.renew_patience(to);
        true
    }
}

const _: () = assert!(LIMITS.frame > INLINE && LIMITS.frame < PARCEL);
