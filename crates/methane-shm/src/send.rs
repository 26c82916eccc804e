//! Sending a frame of any size, including what happens when there is no channel or no room.

use methane_transport::{Endpoint, Header, Payload, Sent};

use crate::SharedMemory;
use crate::inbound::{Inbound, Payloads};
use crate::outbound::Room;
use crate::peer::{Fate, Peer};
use crate::ring::{INLINE, PARCEL};
use crate::shuttle;
use crate::transport::{LIMITS, LONGEST_WHOLE, enlist};

// A ring would take an uncut frame that long for a parcel.
const _: () = assert!(LIMITS.eager < PARCEL);

impl SharedMemory {
    /// Kept out of line, so that the path for the shortest frames saves no registers.
    #[inline(never)]
    pub(crate) fn send_slice(&mut self, to: Endpoint, header: &Header, payload: &[u8]) -> Sent {
        self.send(to, header, Payload::Ready(payload))
    }

    #[inline(always)]
    pub(crate) fn send(&mut self, to: Endpoint, header: &Header, payload: Payload) -> Sent {
        let len = payload.size();
        assert!(len <= LONGEST_WHOLE, "a frame of {len} bytes is too long");
        let room = match self.find_room(to, len) {
            Ok(room) => room,
            Err(Sent::Busy) => return Sent::Busy,
            Err(discarded) => {
                payload.write(&mut vec![0; len]);
                return discarded;
            }
        };
        let Some(outbound) = self.peers.outbound(to) else {
            return Sent::Busy;
        };
        let knock = match room {
            // SAFETY: the ring has room.
            None => unsafe { outbound.push_inline(header, len, |room| payload.write(room)) },
            Some(room) => {
                // SAFETY: the room is for this payload, and came with a slot.
                let knock = unsafe { outbound.push_apart(header, 0, room, payload) };
                if room.offset < shuttle::FIRST {
                    self.pool.prepare(len);
                }
                knock
            }
        };
        if knock { self.knock(to) } else { Sent::Done }
    }

    /// Pieces let a waiting peer start early, but each stalls the writer until its line is taken
    /// from the reader. A peer that is sending too cannot start early.
    pub(crate) fn send_uncut(
        &mut self,
        to: Endpoint,
        header: &Header,
        payload: &[u8],
    ) -> Option<Sent> {
        let (peer, len) = (self.peers.get_mut(to)?, payload.len());
        let (outbound, inbound) = peer.outbound.as_mut().zip(peer.inbound.as_mut())?;
        let shuttles = &mut inbound.payloads.shuttles;
        if len > LIMITS.eager || !outbound.writer.has_room() || !shuttles.is_crossing() {
            return None;
        }
        let room = shuttles.send(len, inbound.reader.read(), &mut self.shuttles_given)?;
        // SAFETY: this process held the shuttles, which have room for the payload, as the ring has
        // for its frame.
        let knock = unsafe { outbound.push_apart(header, 0, room, Payload::Ready(payload)) };
        Some(if knock { self.knock(to) } else { Sent::Done })
    }

    /// Finishes a send on a ring that is not hot, as every new ring is.
    #[inline(never)]
    pub(crate) fn knock(&mut self, to: Endpoint) -> Sent {
        self.peers[to].knock();
        match self.peers.outbound(to) {
            Some(outbound) if outbound.unsent.is_some() => Sent::Held,
            _ => Sent::Done,
        }
    }

    /// Finds a slot, and room for a payload that needs it. The error is the send's answer: frames
    /// for a peer that has closed are discarded, since neither room nor a loss would ever come.
    #[inline(always)]
    pub(crate) fn find_room(&mut self, to: Endpoint, len: usize) -> Result<Option<Room>, Sent> {
        if let Some(Peer {
            outbound: Some(outbound),
            inbound,
            ..
        }) = self.peers.get_mut(to)
            && outbound.writer.has_room()
        {
            if len <= INLINE {
                return Ok(None);
            }
            if let Some(Inbound {
                reader,
                payloads: Payloads { shuttles, .. },
                ..
            }) = inbound
                && let Some(room) = shuttles.send(len, reader.read(), &mut self.shuttles_given)
            {
                return Ok(Some(room));
            }
            if let Some(room) = outbound.reserve_held(&mut self.pool, len) {
                return Ok(Some(room));
            }
        }
        self.make_room(to, len)
    }

    #[inline(never)]
    fn make_room(&mut self, to: Endpoint, len: usize) -> Result<Option<Room>, Sent> {
        self.reopen(to);
        let peer = &mut self.peers[to];
        let outbound = match &mut peer.outbound {
            Some(outbound) => outbound,
            None if peer.fate == Fate::Closed => return Err(Sent::Done),
            None => return Err(Sent::Busy),
        };
        if !outbound.writer.has_room() {
            outbound.writer.refresh();
        }
        if outbound.writer.has_room() {
            if len <= INLINE {
                return Ok(None);
            }
            if let Some(room) = self.reserve(to, len) {
                return Ok(Some(room));
            }
        }
        self.stall(to);
        Err(Sent::Busy)
    }

    fn reserve(&mut self, to: Endpoint, len: usize) -> Option<Room> {
        let outbound = self.peers.outbound(to)?;
        outbound.repay(&mut self.pool);
        if !outbound.is_at_quota() && !self.pool.fits(len) {
            self.collect_debts(Some(to));
        }
        enlist(&mut self.debtors, to);
        self.peers.outbound(to)?.reserve(&mut self.pool, len)
    }

    /// Takes back the blocks that peers have finished with, but for one that has just repaid.
    pub(crate) fn collect_debts(&mut self, except: Option<Endpoint>) {
        self.debtors.retain(|&debtor| {
            self.peers.outbound(debtor).is_some_and(|outbound| {
                if Some(debtor) != except {
                    outbound.repay(&mut self.pool);
                }
                outbound.is_in_debt()
            })
        });
    }

    /// Notes that a sleep must end when this peer reads on.
    fn stall(&mut self, to: Endpoint) {
        let Some(outbound) = self.peers.outbound(to) else {
            return;
        };
        let consumed = Some(outbound.writer.consumed());
        if std::mem::replace(&mut outbound.stalled_at, consumed) != consumed {
            enlist(&mut self.stalled, to);
            self.latch.disturb();
        }
    }
}
