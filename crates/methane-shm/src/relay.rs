//! The sender's side of a relayed transfer: parcels, which travel like frames but are unpacked by
//! the receiver's transport.

use std::ops::Range;

use methane_transport::{Header, Payload};

use crate::SharedMemory;
use crate::ledger::{End, PAGE, Reach};
use crate::outbound::{Outbound, Room};
use crate::ring::{INLINE, PARCEL};
use crate::transfer::Transfer;
use crate::transport::LIMITS;

const SIZE: usize = LIMITS.frame;

/// The most parcels that one poll sends. They are claimed together, since an update of the ledger
/// waits until the last parcel's stamp has been taken from the receiver's cache.
const BURST: usize = 16;

/// What a parcel's header says.
pub struct Parcel {
    pub serial: u64,
    pub offset: usize,
}

impl From<Parcel> for Header {
    fn from(parcel: Parcel) -> Self {
        Self([parcel.serial, parcel.offset as u64, 0])
    }
}

impl From<&Header> for Parcel {
    fn from(header: &Header) -> Self {
        let [serial, offset, _] = header.words();
        Self {
            serial,
            offset: offset as usize,
        }
    }
}

impl SharedMemory {
    /// Sends parcels of the oldest transfer that there is room for. Returns whether it sent any.
    pub(crate) fn relay_some(&mut self) -> bool {
        let mut full = None;
        (0..self.transfers.live.len()).any(|place| {
            let transfer = &mut self.transfers.live[place];
            let peer = Some(transfer.peer);
            if peer == full || !transfer.has_parcels_to_send() {
                return false;
            }
            full = peer;
            self.send_burst(place)
        })
    }

    /// Gives back what it finds no room for, so that it never holds a claim between polls.
    fn send_burst(&mut self, place: usize) -> bool {
        let Transfer { peer: to, here, .. } = self.transfers.live[place];
        let Ok(Some(mut room)) = self.find_room(to, SIZE) else {
            return false;
        };
        let reach = Reach::Pages(BURST * SIZE / PAGE);
        // If the receiver has just claimed the rest, an empty parcel gives the room back.
        let claim = self.transfers.live[place]
            .ledger()
            .claim(here.len, End::Front, reach);
        let Range { start, end } = claim.unwrap_or_default();
        let mut next = start;
        loop {
            let bytes = next..end.min(next + SIZE);
            next = bytes.end;
            self.send_parcel(place, bytes, room);
            match (next < end).then(|| self.find_room(to, SIZE)) {
                Some(Ok(Some(more))) => room = more,
                _ => break,
            }
        }
        let ledger = self.transfers.live[place].ledger();
        ledger.count_relayed(next - start);
        let ended = if ledger.unclaim(end - next) {
            next
        } else {
            end
        };
        if ledger.finish(ended - start) || next < end {
            self.peers[to].nudge();
        }
        self.transfers.renew_patience(to);
        true
    }

    fn send_parcel(&mut self, place: usize, bytes: Range<usize>, room: Room) {
        let Transfer {
            peer: to,
            here,
            serial,
            ..
        } = self.transfers.live[place];
        // SAFETY: the bytes are claimed, and lie within the lent buffer.
        let data = unsafe { std::slice::from_raw_parts(here.start.add(bytes.start), bytes.len()) };
        let parcel = Parcel {
            serial,
            offset: bytes.start,
        };
        let push = |outbound: &mut Outbound| {
            // SAFETY: the room is long enough, and came with a slot.
            unsafe { outbound.push_apart(&parcel.into(), PARCEL, room, Payload::Ready(data)) }
        };
        if self.peers.outbound(to).is_some_and(push) {
            self.peers[to].knock();
        }
    }
}

const _: () = assert!(SIZE > INLINE && SIZE < PARCEL);
