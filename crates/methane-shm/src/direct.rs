//! Large messages, on which both processes work at the same time, though either can finish alone.

use std::time::Instant;

use methane_transport::{Direct, Endpoint, Error, Key, Region, Sink, Token};
use rustix::io::Errno;

use crate::attach::Direction;
use crate::home::LEDGERS;
use crate::ledger::{End, LONGEST, Reach};
use crate::method::{Lead, Method, Passage};
use crate::peer::{Fate, Peer, Process};
use crate::stopwatch::Stopwatch;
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
        if let Some(place) = self.node.place_of(source) {
            (self.home.signpost(index, Direction::Read)).write(serial, place);
        }
        self.transfers.live.push_back(Transfer {
            peer,
            token,
            direction: Direction::Write,
            end: self.end_towards(peer),
            here: source,
            progress: None,
            stopwatch: Stopwatch::Off,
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
        if self.huge_pages.as_mut().is_some_and(|it| it.note(target)) || promoted {
            let [with_kernel, _] = &mut *process.experience;
            with_kernel.doubt(target.len);
        }
        let mut transfer = Transfer {
            home: process.home.clone(),
            peer,
            token,
            direction: Direction::Read,
            end: self.end_towards(peer),
            here: target,
            progress: None,
            stopwatch: Stopwatch::Off,
            index,
            serial,
        };
        self.begin(&mut transfer, source);
        self.transfers.live.push_back(transfer);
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
    /// Chooses the method for a transfer from the address `source`, and tells the sender.
    fn begin(&mut self, transfer: &mut Transfer, source: usize) {
        let Transfer {
            here: target,
            index,
            serial,
            ..
        } = *transfer;
        let (sender, place) = (&mut self.peers[transfer.peer], self.node.place_of(target));
        if let Some(place) = place {
            (transfer.home.signpost(index, Direction::Write)).write(serial, place);
        }
        let is_mapped = place.is_some() && transfer.view(sender).is_some();
        let may_relay = !transfer.home.bell().is_asleep();
        let mut process = sender.process.as_mut().filter(|_| may_relay);
        let led = process.as_mut().and_then(|it| it.lead.follow(target.len));
        let choose = |it: &mut Process| it.experience[usize::from(is_mapped)].choose(target.len);
        let chosen = process.filter(|_| led.is_none()).map(choose);
        let method = led.or(chosen).unwrap_or(Method::Split);
        let (address, relay) = (target.start.expose_provenance(), method == Method::Relay);
        transfer.ledger().open(serial, address, target.len, relay);
        sender.nudge();
        let progress = transfer.progress.insert(Progress::new(source, method));
        progress.is_mapped = is_mapped;
        if chosen.is_some() {
            transfer.stopwatch = Stopwatch::start(self.crowded);
        }
    }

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
        let is_sending = (self.transfers.live.iter()).any(|it| it.direction == Direction::Write);
        if self.transfers.live.iter_mut().any(Transfer::is_patient) {
            let now = Instant::now();
            (self.transfers.live.iter_mut())
                .for_each(|transfer| transfer.spend_patience(now, is_sending, self.crowded));
        }
        // If each reads all that it receives, what it writes stays in its own cache.
        let copied = is_sending
            && self.copy_some(Reach::Pages(usize::MAX), |it| it == Direction::Read)
            || self.copy_some(Reach::OwnHalf, |_| true)
            || self.copy_some(Reach::Anywhere, |_| true);
        if copied {
            self.report(sink, Transfer::seems_over);
        }
        copied
    }

    fn copy_some(&mut self, reach: Reach, is_wanted: fn(Direction) -> bool) -> bool {
        let open = self.transfers.live.iter_mut().filter_map(|transfer| {
            let peer = &self.peers[transfer.peer];
            (is_wanted(transfer.direction) && can_help(transfer, peer)).then_some((peer, transfer))
        });
        open.take(LEAD).any(|(peer, transfer)| {
            let last = transfer.copy(peer, reach);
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
        }
        let Some((process, done)) = peer.process.as_mut().zip(transfer.progress.as_ref()) else {
            return;
        };
        let (len, method) = (transfer.here.len, done.method);
        let experience = &mut process.experience[usize::from(done.is_mapped)];
        match (
            transfer.direction,
            transfer.end,
            transfer.stopwatch.read(len),
        ) {
            (Direction::Write, End::Front, _) => {}
            (Direction::Write, End::Back, _) => process.lead = Lead::new(len, method),
            (Direction::Read, _, None) => experience.interrupt(len),
            (Direction::Read, _, Some(time)) => experience.learn(Passage { len, method, time }),
        }
    }

    pub(crate) fn any_transfer_can_move(&mut self) -> bool {
        self.transfers.live.iter_mut().any(|transfer| {
            transfer.is_patient() && !self.crowded
                || transfer.is_over()
                || can_help(transfer, &self.peers[transfer.peer])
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

/// Whether the transfer has pages that this process could copy now.
fn can_help(transfer: &mut Transfer, peer: &Peer) -> bool {
    // Memcheck would complain of any padding that a sender passed to the kernel.
    let is_shy = transfer.direction == Direction::Write && valgrind::is_running();
    transfer.has_pages_to_copy() && !is_shy && peer.attachment().is_some()
}
