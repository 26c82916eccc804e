//! Going to sleep without missing anything: say so, pass a barrier, then look once more.

use std::time::Duration;

use methane_transport::{Endpoint, Sleep};
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::{self, Errno};

use crate::SharedMemory;
use crate::bell::TONES;
use crate::events::{Events, Source, Watched};
use crate::sync::{Ordering, fence, heavy_barrier};
use crate::transfer::Transfer;

/// How long to sleep when what is awaited cannot make the handle readable.
const RETRY: Duration = Duration::from_millis(1);

/// A crowded rank that counts on a relay leaves its core to the peer, for this long at a time.
const NAP: Duration = Duration::from_micros(100);

/// Ends one thread's sleep when another's calls have changed what it should be waiting for.
pub struct Latch {
    event: Watched,
    armed: bool,
    set: bool,
}

impl Latch {
    pub fn new(events: &Events) -> Result<Self, Errno> {
        let event = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self {
            event: events.watch(event, Source::Latch)?,
            armed: false,
            set: false,
        })
    }

    /// Makes the handle readable until the end of the sleep, if there is one.
    pub fn disturb(&mut self) {
        if self.armed && !self.set {
            self.set = io::write(&self.event, &1_u64.to_ne_bytes()).is_ok();
        }
    }

    /// Returns whether there was a sleep.
    fn disarm(&mut self) -> bool {
        if std::mem::take(&mut self.set) {
            let _ = io::read(&self.event, &mut [0; 8]);
        }
        std::mem::take(&mut self.armed)
    }
}

impl SharedMemory {
    pub(crate) fn doze(&mut self) -> Sleep {
        if !self.doubts.is_empty() || self.any_room_appeared() || !self.home.bell().doze() {
            return Sleep::No;
        }
        for &endpoint in &self.stalled {
            if let Some(outbound) = self.peers.outbound(endpoint) {
                outbound.writer.want_room();
            }
        }
        let mut rings = std::mem::take(&mut self.watched);
        let certain = self.stop_watching(&mut rings, self.barriers && !self.stalled.is_empty());
        self.watched = rings;
        if !self.watched.is_empty() || self.any_room_appeared() || self.any_transfer_can_move() {
            return Sleep::No;
        }
        self.latch.armed = true;
        match certain && self.ungreeted.is_empty() {
            _ if self.transfers.live.iter_mut().any(Transfer::is_patient) => Sleep::AtMost(NAP),
            true => Sleep::UntilWoken,
            false => Sleep::AtMost(RETRY),
        }
    }

    pub(crate) fn rise(&mut self) {
        self.home.bell().rise();
        self.pace.due |= self.latch.disarm();
    }

    /// Cools `rings` behind a barrier, which is heavy if they or the caller need that, and leaves
    /// in the list those that have a frame after all. Returns whether the barrier was passed.
    pub(crate) fn stop_watching(&mut self, rings: &mut Vec<Endpoint>, mut heavy: bool) -> bool {
        for &endpoint in &*rings {
            if let Some(inbound) = self.peers.inbound(endpoint) {
                heavy |= inbound.cool(u64::from(endpoint.0) % TONES);
            }
        }
        fence(Ordering::SeqCst);
        let passed = !heavy || heavy_barrier();
        rings.retain(|&endpoint| {
            self.peers.inbound(endpoint).is_some_and(|inbound| {
                inbound.watched = !passed || inbound.reader.arrived().is_some();
                if inbound.watched {
                    inbound.reader.warm();
                }
                inbound.watched
            })
        });
        passed
    }

    /// Whether a peer that refused a frame has read on since. Each such peer is counted once.
    fn any_room_appeared(&mut self) -> bool {
        let before = self.stalled.len();
        self.stalled.retain(|&endpoint| {
            self.peers.outbound(endpoint).is_some_and(|outbound| {
                let consumed = outbound.writer.refresh();
                outbound.stalled_at.take_if(|at| *at != consumed);
                outbound.stalled_at.is_some()
            })
        });
        self.stalled.len() < before
    }
}
