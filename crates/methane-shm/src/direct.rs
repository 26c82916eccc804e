//! Large messages, on which both processes work at the same time, though either can finish alone.

use std::time::Instant;

use methane_transport::{Direct, Endpoint, Error, Key, Region, Sink, Token};
use rustix::io::Errno;

use crate::attach::{Attachment, Direction};
use crate::home::LEDGERS;
use crate::ledger::{End, LONGEST, Reach};
use crate::method::{Method, Passage};
use crate::peer::{Fate, Peer};
use crate::transfer::{Progress, Transfer};
use crate::{SharedMemory, valgrind};

/// A process does its own half of this many transfers before it takes over a lagging peer's.
const LEAD: usize = 4;

/// What a key says. It takes two words, so that it travels in its frame's own line.
struct Offer {
    serial: u64,
    /// Whether the source has just been moved onto huge pages.
    promoted: bool,
    ledger: usize,
    address: usize,
}

impl Offer {
    fn key(&self) -> Key {
        let first = self.serial << 9 | u64::from(self.promoted) << 8 | self.ledger as u64;
        Key([first, self.address as u64, 0])
    }

    fn of(Key([first, address, _]): Key) -> Self {
        Self {
            serial: first >> 9,
            promoted: first & 1 << 8 != 0,
            ledger: usize::from(first as u8),
            address: address as usize,
        }
    }
}

const _: () = assert!(LEDGERS <= 1 << 8);

impl Direct for SharedMemory {
    unsafe fn expose(&mut self, peer: Endpoint, source: Region, token: Token) -> Option<Key> {
        if self.peers.get_mut(peer)?.fate != Fate::Alive || source.len as u64 > LONGEST {
            return None;
        }
        let (index, serial) = self.transfers.allocate(&self.home)?;
        let promoted = self.huge_pages.as_mut().is_some_and(|it| it.note(source));
        self.transfers.live.push_back(Transfer {
            peer,
            token,
            direction: Direction::Write,
            end: self.end_towards(peer),
            here: source,
            progress: None,
            home: self.home.clone(),
            index,
            serial,
        });
        let offer = Offer {
            serial,
            promoted,
            ledger: index,
            address: source.start.expose_provenance(),
        };
        Some(offer.key())
    }

    fn withdraw(&mut self, _peer: Endpoint, key: Key) {
        let serial = Offer::of(key).serial;
        let offered =
            |offer: &Transfer| offer.direction == Direction::Write && offer.serial == serial;
        if let Some(place) = self.transfers.live.iter().position(offered)
            && let Some(offer) = self.transfers.live.remove(place)
        {
            self.transfers.free(offer.index);
        }
    }

    unsafe fn fetch(&mut self, peer: Endpoint, key: Key, target: Region, token: Token) -> bool {
        let Offer {
            serial,
            promoted,
            ledger: index,
            address: source,
        } = Offer::of(key);
        let sender = &mut self.peers[peer];
        let sound = index < LEDGERS && serial != 0 && target.len as u64 <= LONGEST;
        let usable = sound && sender.fate == Fate::Alive && sender.attachment().is_some();
        let Some(process) = sender.process.as_mut().filter(|_| usable) else {
            return false;
        };
        let home = process.home.clone();
        if self.huge_pages.as_mut().is_some_and(|it| it.note(target)) || promoted {
            process.experience.doubt(target.len);
        }
        let method = match home.bell().is_asleep() {
            true => Method::Split,
            false => process.experience.choose(target.len),
        };
        let (address, relay) = (target.start.expose_provenance(), method == Method::Relay);
        (home.ledger(index)).open(serial, address, target.len, relay);
        sender.nudge();
        self.transfers.live.push_back(Transfer {
            peer,
            token,
            direction: Direction::Read,
            end: self.end_towards(peer),
            here: target,
            progress: Some(Progress::new(source, method)),
            home,
            index,
            serial,
        });
        self.latch.disturb();
        true
    }

    fn give_up_on(&mut self, peer: Endpoint, has_died: fn(u32) -> bool) {
        let process = self.peers.get_mut(peer).and_then(|it| it.process.as_ref());
        if self.transfers.involve(peer) && process.is_some_and(|it| has_died(it.pid as u32)) {
            self.doubt(peer, Error::PeerLost);
        }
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

    /// Does a bounded amount of copying, and reports the transfers that are over.
    #[inline(never)]
    pub(crate) fn serve_transfers(&mut self, sink: &mut dyn Sink) -> bool {
        let relayed = self.relay_some();
        if self.report(sink, Transfer::seems_over) || relayed {
            return true;
        }
        if self.transfers.live.iter_mut().any(Transfer::is_patient) {
            let now = Instant::now();
            (self.transfers.live.iter_mut()).for_each(|transfer| transfer.spend_patience(now));
        }
        let copied = self.copy_some(Reach::OwnHalf) || self.copy_some(Reach::Anywhere);
        if copied {
            self.report(sink, Transfer::seems_over);
        }
        copied
    }

    fn copy_some(&mut self, reach: Reach) -> bool {
        let open = self.transfers.live.iter_mut().filter_map(|transfer| {
            let peer = &self.peers[transfer.peer];
            Some((way_to_help(transfer, peer)?, peer, transfer))
        });
        open.take(LEAD).any(|(attachment, peer, transfer)| {
            let last = transfer.copy(attachment, reach);
            if last == Some(true) {
                peer.nudge();
            }
            last.is_some()
        })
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
                self.retire(&transfer);
            }
        }
        self.transfers.live.len() < before
    }

    fn retire(&mut self, transfer: &Transfer) {
        let peer = &mut self.peers[transfer.peer];
        if transfer.direction == Direction::Write {
            self.transfers.park(transfer, peer.name);
        } else if let (Some(process), Some(done)) = (&mut peer.process, &transfer.progress) {
            process.experience.learn(Passage {
                len: transfer.here.len,
                method: done.method,
                began: done.began,
                ended: Instant::now(),
            });
        }
    }

    pub(crate) fn any_transfer_can_move(&mut self) -> bool {
        self.transfers.live.iter_mut().any(|transfer| {
            transfer.is_patient()
                || transfer.is_over()
                || way_to_help(transfer, &self.peers[transfer.peer]).is_some()
        })
    }

    /// Reports every transfer with a peer, as failed unless it was complete.
    pub(crate) fn end_transfers_with(&mut self, peer: Endpoint, gone: bool, sink: &mut dyn Sink) {
        for transfer in (self.transfers.live.iter_mut()).filter(|transfer| transfer.peer == peer) {
            match gone {
                true => transfer.abort(Errno::SRCH, None),
                false => transfer.abort(Errno::CONNABORTED, Some(&self.peers[peer])),
            }
        }
        self.report(sink, |transfer| transfer.peer == peer);
        if gone {
            self.transfers.forget(self.peers[peer].name);
        }
    }

    /// Keeps peers away from buffers that this process is about to free.
    pub(crate) fn abandon_transfers(&mut self) {
        for mut transfer in self.transfers.live.drain(..) {
            transfer.abort(Errno::SRCH, Some(&self.peers[transfer.peer]));
        }
    }
}

/// The way into the peer, if the transfer has pages that this process could copy now.
fn way_to_help<'a>(transfer: &mut Transfer, peer: &'a Peer) -> Option<&'a Attachment> {
    if !transfer.has_pages_to_copy() {
        return None;
    }
    // Memcheck would complain of any padding that a sender passed to the kernel.
    let shy = transfer.direction == Direction::Write && valgrind::is_running();
    peer.attachment().filter(|_| !shy)
}
