//! Large messages, copied once by both processes at the same time.

use methane_transport::{Direct, Endpoint, Key, Region, Sink, Token};
use rustix::io::Errno;

use crate::attach::{Attachment, Direction, piece};
use crate::home::LEDGERS;
use crate::ledger::{End, LONGEST, Reach};
use crate::peer::{Fate, Peer};
use crate::transfers::Transfer;
use crate::{SharedMemory, valgrind};

/// A process does its own half of this many transfers before it takes over a lagging peer's.
const LEAD: usize = 4;

impl Direct for SharedMemory {
    unsafe fn expose(&mut self, peer: Endpoint, source: Region, token: Token) -> Option<Key> {
        if self.peers.get_mut(peer)?.fate != Fate::Alive || source.len as u64 > LONGEST {
            return None;
        }
        let (index, serial) = self.transfers.allocate(&self.home)?;
        self.transfers.live.push_back(Transfer {
            peer,
            token,
            direction: Direction::Write,
            end: self.end_towards(peer),
            here: source,
            there: None,
            home: self.home.clone(),
            index,
            serial,
        });
        let address = source.start.expose_provenance();
        Some(Key([index as u64, serial, address as u64]))
    }

    fn withdraw(&mut self, _peer: Endpoint, Key([_, serial, _]): Key) {
        let offered =
            |offer: &Transfer| offer.direction == Direction::Write && offer.serial == serial;
        if let Some(place) = self.transfers.live.iter().position(offered)
            && let Some(offer) = self.transfers.live.remove(place)
        {
            self.transfers.free(offer.index);
        }
    }

    unsafe fn fetch(&mut self, peer: Endpoint, key: Key, target: Region, token: Token) -> bool {
        let Key([index, serial, source]) = key;
        let sender = &self.peers[peer];
        let sound = index < LEDGERS as u64 && serial != 0 && target.len as u64 <= LONGEST;
        let usable = sound && sender.fate == Fate::Alive && sender.attachment().is_some();
        let Some(process) = sender.process.as_ref().filter(|_| usable) else {
            return false;
        };
        let ledger = process.home.ledger(index as usize);
        ledger.open(serial, target.start.expose_provenance(), target.len);
        sender.nudge();
        self.transfers.live.push_back(Transfer {
            peer,
            token,
            direction: Direction::Read,
            end: self.end_towards(peer),
            here: target,
            there: Some(source as usize),
            home: process.home.clone(),
            index: index as usize,
            serial,
        });
        self.latch.disturb();
        true
    }
}

impl SharedMemory {
    /// A pair keeps its ends whichever of them sends, so each half of a buffer that is used again
    /// stays in one processor's cache.
    fn end_towards(&self, peer: Endpoint) -> End {
        match self.address.name < self.peers[peer].name {
            true => End::Front,
            false => End::Back,
        }
    }

    /// Copies one claim, and reports the transfers that are over.
    #[inline(never)]
    pub(crate) fn serve_transfers(&mut self, sink: &mut dyn Sink) -> bool {
        let copied = self.copy_some(Reach::OwnHalf) || self.copy_some(Reach::Anywhere);
        self.report(sink, Transfer::is_over) || copied
    }

    fn copy_some(&mut self, reach: Reach) -> bool {
        let open = self.transfers.live.iter_mut().filter_map(|transfer| {
            let peer = &self.peers[transfer.peer];
            Some((way_to_help(transfer, peer)?, peer, transfer))
        });
        (open.take(LEAD))
            .any(|(attachment, peer, transfer)| copy(transfer, peer, attachment, reach))
    }

    /// Reports and removes the transfers that `chosen` picks. Returns whether there were any.
    fn report(&mut self, sink: &mut dyn Sink, chosen: impl Fn(&mut Transfer) -> bool) -> bool {
        let before = self.transfers.live.len();
        let mut place = 0;
        while let Some(transfer) = self.transfers.live.get_mut(place) {
            if !chosen(transfer) {
                place += 1;
            } else if let Some(transfer) = self.transfers.live.remove(place) {
                sink.transferred(transfer.token, transfer.conclude());
                if transfer.direction == Direction::Write {
                    (self.transfers).park(&transfer, self.peers[transfer.peer].name);
                }
            }
        }
        self.transfers.live.len() < before
    }

    pub(crate) fn any_transfer_can_move(&mut self) -> bool {
        self.transfers.live.iter_mut().any(|transfer| {
            transfer.is_over() || way_to_help(transfer, &self.peers[transfer.peer]).is_some()
        })
    }

    /// Reports every transfer with a peer, as failed unless it was complete.
    pub(crate) fn end_transfers_with(&mut self, peer: Endpoint, gone: bool, sink: &mut dyn Sink) {
        for transfer in (self.transfers.live.iter_mut()).filter(|transfer| transfer.peer == peer) {
            transfer.abort(Errno::SRCH, !gone);
        }
        self.report(sink, |transfer| transfer.peer == peer);
        if gone {
            self.transfers.forget(self.peers[peer].name);
        }
    }

    /// Keeps peers away from buffers that this process is about to free.
    pub(crate) fn abandon_transfers(&mut self) {
        for mut transfer in self.transfers.live.drain(..) {
            transfer.abort(Errno::SRCH, true);
        }
    }
}

/// The way into the peer, if the transfer has pages that this process could copy now.
fn way_to_help<'a>(transfer: &mut Transfer, peer: &'a Peer) -> Option<&'a Attachment> {
    if !transfer.has_started() || !transfer.ledger().has_unclaimed() {
        return None;
    }
    // Memcheck would complain of any padding that a sender passed to the kernel.
    let shy = transfer.direction == Direction::Write && valgrind::is_running();
    peer.attachment().filter(|_| !shy)
}

/// Claims pages and copies them. Returns whether there were any within `reach`.
fn copy(transfer: &mut Transfer, peer: &Peer, attachment: &Attachment, reach: Reach) -> bool {
    let Transfer { here, end, .. } = *transfer;
    let Some(there) = transfer.there else {
        return false;
    };
    let Some(claim) = transfer.ledger().claim(here.len, end, reach) else {
        return false;
    };
    let part = |buffer: usize| [piece(buffer.wrapping_add(claim.start), claim.len())];
    let (mut here, mut there) = (part(here.start.expose_provenance()), part(there));
    // SAFETY: both buffers are lent until the ledger is settled, and these pages are claimed.
    if let Err(errno) = unsafe { attachment.copy(transfer.direction, &mut here, &mut there) } {
        transfer.abort(errno, false);
    }
    if transfer.ledger().finish(claim.len()) {
        peer.nudge();
    }
    true
}
