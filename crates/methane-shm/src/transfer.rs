//! One process's side of one direct transfer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use methane_transport::copy::copy_raw;
use methane_transport::{Endpoint, Error, Region, Token};
use rustix::io::Errno;

use crate::attach::{Direction, copy_error, piece};
use crate::home::Home;
use crate::ledger::{End, Ledger, Reach};
use crate::method::Method;
use crate::peer::Peer;
use crate::relay::Parcel;
use crate::stopwatch::Stopwatch;
use crate::valgrind;

/// When a relay has stood still for this long, the peer is taken to be busy with something else,
/// and this process goes on alone through the kernel. The sender outwaits the receiver's longest
/// claim, or each would keep taking the other's copying for absence.
const RECEIVER_PATIENCE: Duration = Duration::from_micros(10);
const SENDER_PATIENCE: Duration = Duration::from_micros(100);

/// A receiver with long messages of its own on offer waits longer. It is probably in an exchange,
/// and its peer is filling the next buffer.
const EXCHANGE_PATIENCE: Duration = Duration::from_micros(80);

/// On crowded cores the peer is probably waiting for its turn, so each waits this many times as long.
const CROWDED_PATIENCE: u32 = 16;

pub struct Transfer {
    pub peer: Endpoint,
    pub token: Token,
    /// Which way this process copies: the receiver reads, and the sender writes.
    pub direction: Direction,
    /// Where this process starts when the work is split.
    pub end: End,
    /// This process's buffer, cut to the receiver's length once the transfer has started.
    pub here: Region,
    /// The sender's home.
    pub home: Arc<Home>,
    pub index: usize,
    pub serial: u64,
    /// `None` until the receiver has fetched it.
    pub progress: Option<Progress>,
    /// It runs if the method was chosen by experience.
    pub stopwatch: Stopwatch,
}

/// Whether this process counts on a relay. The clock is read only once it has stood still.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Patience {
    Fresh,
    Until(Instant),
    Spent,
}

/// The state of a transfer that has started.
pub struct Progress {
    /// The address of the peer's buffer.
    there: usize,
    pub method: Method,
    /// Whether each process can map the other's buffer. Only the receiver knows.
    pub is_mapped: bool,
    patience: Patience,
    /// How many bytes have come in parcels.
    unpacked: usize,
}

impl Progress {
    pub fn new(there: usize, method: Method) -> Self {
        Self {
            there,
            method,
            is_mapped: false,
            patience: match method {
                Method::Relay => Patience::Fresh,
                Method::Split => Patience::Spent,
            },
            unpacked: 0,
        }
    }
}

impl Transfer {
    pub fn ledger(&self) -> &Ledger {
        self.home.ledger(self.index)
    }

    /// Its progress, once the receiver has fetched it.
    fn started(&mut self) -> Option<&mut Progress> {
        if self.progress.is_none() {
            let (there, len) = self.ledger().target(self.serial)?;
            let method = (self.ledger().relayed()).map_or(Method::Split, |_| Method::Relay);
            self.here.len = self.here.len.min(len);
            self.progress = Some(Progress::new(there, method));
        }
        self.progress.as_mut()
    }

    /// Whether it is being relayed, and the peer has lately done its part.
    pub fn is_patient(&mut self) -> bool {
        self.started()
            .is_some_and(|it| it.patience != Patience::Spent)
    }

    pub fn renew_patience(&mut self) {
        if let Some(progress) = &mut self.progress
            && progress.method == Method::Relay
        {
            progress.patience = Patience::Fresh;
        }
    }

    pub fn spend_patience(&mut self, now: Instant, is_sending: bool, is_crowded: bool) {
        let patience = match self.direction {
            Direction::Read if is_sending => EXCHANGE_PATIENCE,
            Direction::Read => RECEIVER_PATIENCE,
            Direction::Write => SENDER_PATIENCE,
        };
        let patience = patience * if is_crowded { CROWDED_PATIENCE } else { 1 };
        if let Some(progress) = &mut self.progress {
            progress.patience = match progress.patience {
                Patience::Fresh => Patience::Until(now + patience),
                Patience::Until(end) if now < end => Patience::Until(end),
                Patience::Until(_) => {
                    self.stopwatch.lose(patience);
                    Patience::Spent
                }
                Patience::Spent => Patience::Spent,
            };
        }
    }

    pub fn has_parcels_to_send(&mut self) -> bool {
        self.direction == Direction::Write
            && self.started().is_some_and(|it| it.method == Method::Relay)
            && self.ledger().has_unclaimed()
    }

    /// Whether there are pages for this process to copy straight between the buffers.
    pub fn has_pages_to_copy(&mut self) -> bool {
        self.started()
            .is_some_and(|it| it.patience == Patience::Spent)
            && self.ledger().has_unclaimed()
    }

    /// Copies a parcel to its place. `None` means that it has none.
    pub fn unpack(&mut self, parcel: &Parcel, payload: &[u8]) -> Option<()> {
        let fits = parcel.offset.checked_add(payload.len())? <= self.here.len;
        let progress = self.progress.as_mut().filter(|_| fits)?;

        // SAFETY: the bytes lie within the lent buffer, and the sender has claimed them.
        self.stopwatch.time(payload.len(), 2, || unsafe {
            let place = self.here.start.add(parcel.offset);
            copy_raw(place, payload.as_ptr(), payload.len());
        });
        progress.unpacked += payload.len();
        Some(())
    }

    /// Claims pages and copies them straight between the buffers. Returns whether they were the
    /// last, if there were any within `reach`.
    pub fn copy(&mut self, peer: &Peer, reach: Reach) -> Option<bool> {
        let (attachment, &Progress { method, there, .. }) =
            peer.attachment().zip(self.progress.as_ref())?;
        // Claims on a relay are short, so that the peer can soon take up its part again.
        let (end, reach) = match (method, self.direction) {
            (Method::Split, _) => (self.end, reach),
            (Method::Relay, Direction::Write) => (End::Front, Reach::Anywhere),
            (Method::Relay, Direction::Read) => (End::Back, Reach::Anywhere),
        };
        let claim = self.ledger().claim(self.here.len, end, reach)?;
        let part = |buffer: usize| [piece(buffer.wrapping_add(claim.start), claim.len())];
        let mut here = part(self.here.start.expose_provenance());
        let (view, start, direction) = (self.view(peer), self.here.start, self.direction);
        // SAFETY: both buffers are lent until the ledger is settled, and these pages are claimed.
        let copied = self.stopwatch.time(claim.len(), 1, || unsafe {
            let Some(view) = view else {
                return attachment.copy(direction, &mut here, &mut part(there));
            };
            let (to, from) = direction.order(start, view);
            copy_raw(to.add(claim.start), from.add(claim.start), claim.len());
            Ok(())
        });
        if let Err(errno) = copied {
            self.abort(errno, None);
        }
        Some(self.ledger().finish(claim.len()))
    }

    /// Where the peer's buffer is mapped in this process, if it can be.
    pub fn view(&self, peer: &Peer) -> Option<*mut u8> {
        let place = (self.home.signpost(self.index, self.direction)).read(self.serial)?;
        peer.process
            .as_ref()?
            .views
            .borrow_mut()
            .reach(place, self.here.len)
    }

    /// Whether nobody will touch this process's buffer again.
    pub fn is_over(&mut self) -> bool {
        let Some(&mut Progress { unpacked, .. }) = self.started() else {
            return false;
        };
        let (ledger, sending) = (self.ledger(), self.direction == Direction::Write);
        unpacked == self.here.len
            || ledger.is_over() && (sending || ledger.relayed().unwrap_or(0) == unpacked)
    }

    /// Like [`is_over`](Self::is_over), but leaves the ledger's line with a sender that is relaying.
    pub fn seems_over(&mut self) -> bool {
        match &self.progress {
            Some(progress)
                if self.direction == Direction::Read && progress.patience != Patience::Spent =>
            {
                progress.unpacked == self.here.len
            }
            _ => self.is_over(),
        }
    }

    /// Makes it fail, unless it is over. Then waits until `copier` has finished the claim that it
    /// holds, or has ended. No time limit would be safe, since it may only have been stopped.
    pub fn abort(&mut self, errno: Errno, copier: Option<&Peer>) {
        if self.is_over() {
            return;
        }
        self.ledger().fail(self.serial, errno.raw_os_error());
        if self.started().is_some() {
            self.ledger().cancel_rest();
            while !self.ledger().is_over() && copier.is_some_and(Peer::outlives_a_nap) {}
        }
    }

    /// The outcome of a transfer that is over or was aborted.
    pub fn conclude(&self) -> Result<(), Error> {
        let failure = self.ledger().failure(self.serial);
        if self.direction == Direction::Read {
            self.ledger().release(self.serial);
            valgrind::mark_written(self.here);
        }
        match failure.map(|errno| Errno::from_raw_os_error(errno.max(1))) {
            None => Ok(()),
            Some(Errno::FAULT | Errno::PERM) => Err(Error::Uncopyable),
            Some(errno) => Err(copy_error(errno)),
        }
    }
}

#[cfg(test)]
mod tests {
    use methane_transport::{ProcessId, WorldId};
    use rustix::process::{PidfdFlags, getpid, pidfd_open};

    use super::*;
    use crate::address::Address;
    use crate::events::{Events, Source};
    use crate::ledger::PAGE;
    use crate::peer::{Peers, Process};

    #[test]
    fn an_abort_outwaits_a_living_peer_that_is_slow_with_its_claim() {
        let (home, mut peers) = (Arc::new(Home::create().unwrap().0), Peers::default());
        let (world, name) = (WorldId(1), Address::new().unwrap().name);
        let peer = peers.enter(ProcessId { world, index: 1 }, name);
        let exit = pidfd_open(getpid(), PidfdFlags::empty()).unwrap();
        peers[peer].process = Some(Process {
            home: home.clone(),
            pid: 0,
            beacon: 0,
            attachment: Default::default(),
            experience: Box::default(),
            lead: Default::default(),
            views: Default::default(),
            exit: Events::new().unwrap().watch(exit, Source::Exit(peer)).ok(),
        });
        let (start, len) = (std::ptr::null_mut(), PAGE);
        let mut transfer = Transfer {
            peer,
            token: Token(0),
            direction: Direction::Read,
            end: End::Back,
            here: Region { start, len },
            home: home.clone(),
            index: 0,
            serial: 1,
            progress: None,
            stopwatch: Stopwatch::Off,
        };
        let ledger = home.ledger(0);
        ledger.open(1, 0, len, false);
        ledger.claim(len, End::Front, Reach::Anywhere).unwrap();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                std::thread::sleep(Duration::from_millis(700));
                ledger.finish(len)
            });
            transfer.abort(Errno::SRCH, Some(&peers[peer]));
            assert!(ledger.is_over());
        });
    }
}
