//! A poll: the rings that are watched, the bell for those that are not, and now and then the
//! sockets, which cost a system call.

use methane_transport::{Endpoint, Error, Sink, tick};

use crate::SharedMemory;
use crate::bell::TONES;
use crate::events::Source;
use crate::inbound::Turn;

/// A process that spins looks at its sockets after this many idle polls in a row.
const IDLE_POLLS: u32 = 256;

/// A process that is never idle reads the clock after this many polls.
const BUSY_POLLS: u32 = 16;

/// So few rings cost less to watch than their peers would pay to knock.
const ALWAYS_WATCHED: usize = 4;

/// Decides when to look at the sockets: at every tick, which bounds the time to notice a death,
/// and often while idle, so that a new peer is noticed within microseconds.
#[derive(Default)]
pub struct Pace {
    /// Whether the next poll starts with them.
    pub due: bool,
    idle: u32,
    busy: u32,
    tick: u64,
}

impl SharedMemory {
    #[inline(always)]
    pub(crate) fn progress(&mut self, sink: &mut dyn Sink) -> bool {
        let mut moved = self.pace.due && self.serve_sockets(sink);
        if self.home.bell().rung() {
            self.answer_bell();
        }
        let heard = self.serve_rings(sink);
        moved |= heard;
        if !self.transfers.is_empty() && !self.transfers.make_way(heard) {
            moved |= self.serve_transfers(sink);
        }
        if moved {
            self.pace.idle = 0;
            self.pace.busy = self.pace.busy.wrapping_add(1);
            if !self.pace.busy.is_multiple_of(BUSY_POLLS) {
                return true;
            }
        } else {
            self.pace.idle = self.pace.idle.wrapping_add(1);
            self.pace.due |= self.pace.idle.is_multiple_of(IDLE_POLLS);
        }
        let now = tick();
        if now != self.pace.tick {
            self.pace.tick = now;
            moved |= self.do_chores(sink);
        }
        moved
    }

    #[inline(always)]
    fn serve_rings(&mut self, sink: &mut dyn Sink) -> bool {
        let mut moved = false;
        for place in 0..self.watched.len() {
            let endpoint = self.watched[place];
            match self.peers[endpoint].take_turn(endpoint, &mut self.transfers, sink) {
                None => {}
                Some(Turn::Over) => moved = true,
                Some(Turn::Paused) => {
                    if place + 1 < self.watched.len() {
                        self.watched.rotate_left(place + 1);
                    }
                    return true;
                }
                Some(Turn::Corrupt) => {
                    self.lose(endpoint, Error::Malformed("frame"), sink);
                    return true;
                }
            }
        }
        moved
    }

    #[inline(never)]
    fn answer_bell(&mut self) {
        for tone in self.home.bell().answer() {
            for index in (tone as usize..self.peers.len()).step_by(TONES as usize) {
                self.watch_if_knocked(Endpoint(index as u32));
            }
        }
    }

    pub(crate) fn watch_if_knocked(&mut self, endpoint: Endpoint) {
        if let Some(inbound) = self.peers.inbound(endpoint)
            && !inbound.watched
            && inbound.reader.knocked()
        {
            inbound.watched = true;
            self.watched.push(endpoint);
        }
    }

    #[inline(never)]
    fn serve_sockets(&mut self, sink: &mut dyn Sink) -> bool {
        self.pace.due = false;
        let (mut moved, mut called) = (false, false);
        for source in self.events.ready() {
            match source {
                Source::Latch => continue,
                Source::Caller => called = true,
                Source::Inbound(endpoint) => self.hear_writer(endpoint, sink),
                Source::Outbound(endpoint) => self.hear_reader(endpoint),
                Source::Exit(endpoint) => self.doubt(endpoint, Error::PeerLost),
            }
            moved = true;
        }
        if !self.ungreeted.is_empty() {
            moved |= self.greet_again();
        }
        // A peer's last frames may be in a channel that has not been accepted yet. Only doubts that
        // arose before the listener was emptied can be settled.
        let doubts = std::mem::take(&mut self.doubts);
        if called || !doubts.is_empty() {
            self.admit_callers(sink);
            moved = true;
        }
        for (endpoint, cause) in doubts {
            self.settle(endpoint, cause, sink);
        }
        self.finish_leaving();
        if moved {
            self.latch.disturb();
        }
        moved
    }

    /// The work of one tick.
    #[cold]
    fn do_chores(&mut self, sink: &mut dyn Sink) -> bool {
        if self.watched.len() > ALWAYS_WATCHED {
            self.cool_quiet_rings();
        }
        self.trim_spares();
        let heard = self.serve_sockets(sink);
        if heard {
            self.serve_rings(sink);
        }
        heard
    }

    fn cool_quiet_rings(&mut self) {
        let mut quiet = Vec::new();
        self.watched.retain(|&endpoint| {
            let is_quiet = self.peers.inbound(endpoint).is_some_and(|inbound| {
                let read = inbound.reader.read();
                std::mem::replace(&mut inbound.read_at_tick, read) == read
            });
            quiet.extend(is_quiet.then_some(endpoint));
            !is_quiet
        });
        self.stop_watching(&mut quiet, false);
        self.watched.append(&mut quiet);
    }

    pub(crate) fn trim_spares(&mut self) {
        for &debtor in &self.debtors {
            if let Some(outbound) = self.peers.outbound(debtor) {
                outbound.trim_spare();
            }
        }
    }
}
