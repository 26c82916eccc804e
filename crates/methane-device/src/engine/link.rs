//! The engine's transports, and how often each is polled.
//!
//! Polling a socket costs more than a whole message through shared memory. So a transport that has
//! been quiet while another was busy is passed over, except now and then and before any sleep.

use methane_transport::{Endpoint, Limits, Netmod, ProcessId, Shm, Transport};

use super::arrival::Arrivals;
use super::loopback::Loopback;
use super::route::Routes;
use super::{Engine, PeerId, State};
use crate::Card;

/// The link from this process to itself is the first.
pub(super) const LOOPBACK: usize = 0;

/// A link stays in every round until the others have been busy for this many.
const WARM_FOR: u64 = 32;

/// Quiet links are polled after this many idle rounds in a row.
const IDLE_ROUNDS: u32 = 128;

/// And at least once in this many rounds, however busy the others are.
const BUSY_ROUNDS: u32 = 2048;

/// A round of polling follows this many peeks, so that no one peer has all the attention.
const PEEKS: u32 = 64;

enum Boxed {
    Shm(Box<dyn Shm>),
    Other(Box<dyn Transport>),
}

pub(super) struct Link {
    transport: Boxed,
    pub limits: Limits,
    pub longest_whole: usize,
    pub packed_fragment: usize,
    /// By endpoint.
    pub peers: Vec<Option<PeerId>>,
    /// The value of [`Pace::busy`] when it was last used, and for how much longer it is polled.
    last_used: u64,
    warm_for: u64,
}

/// Counts rounds of polling.
#[derive(Default)]
pub(super) struct Pace {
    /// Rounds in which something moved.
    busy: u64,
    /// Rounds since every link was polled.
    neglect: u32,
    /// How many of the latest of those moved nothing.
    idle: u32,
    /// Peeks since the last round.
    peeks: u32,
    /// The bytes sent since then, but for the shortest messages and the longest.
    pub unpolled: usize,
}

impl Pace {
    pub fn busy_rounds(&self) -> u64 {
        self.busy
    }

    /// Whether a peek may stand in for a round.
    #[inline(always)]
    pub fn may_peek(&mut self) -> bool {
        let may = self.peeks < PEEKS;
        self.peeks += u32::from(may);
        may
    }
}

impl Link {
    pub fn loopback(me: ProcessId) -> Self {
        Self::new(Boxed::Other(Box::new(Loopback::new(me))))
    }

    pub fn shm(shm: Box<dyn Shm>) -> Self {
        let mut link = Self::new(Boxed::Shm(shm));
        link.warm_for = u64::MAX;
        link
    }

    pub fn netmod(netmod: Box<dyn Netmod>) -> Self {
        Self::new(Boxed::Other(netmod))
    }

    fn new(mut transport: Boxed) -> Self {
        Self {
            limits: transport.get().limits(),
            longest_whole: transport.get().longest_whole(),
            packed_fragment: transport.get().packed_fragment(),
            transport,
            peers: Vec::new(),
            last_used: WARM_FOR.wrapping_neg(),
            warm_for: WARM_FOR,
        }
    }

    #[inline(always)]
    pub fn transport(&mut self) -> &mut dyn Transport {
        self.transport.get()
    }

    /// Takes what has arrived by the link of this `index`. Returns whether anything moved.
    #[inline(always)]
    fn poll(&mut self, index: usize, state: &mut State, routes: &mut Routes, pace: &Pace) -> bool {
        let mut arrivals = Arrivals {
            state,
            routes,
            link: index,
            peers: &mut self.peers,
        };
        let moved = self.transport.get().poll(&mut arrivals);
        if moved {
            self.keep_warm(pace);
        }
        moved
    }

    /// Cuts a message into enough pieces for the two sides to overlap, but no more.
    pub fn piece_len(&self, len: usize, is_packed: bool) -> usize {
        let cut = |fragment: usize, most: usize| {
            let even = len.div_ceil((len / fragment).clamp(1, most));
            even.next_multiple_of(64).clamp(fragment, self.limits.frame)
        };
        let plain = cut(self.limits.fragment, 8);
        match is_packed {
            true => plain.min(cut(self.packed_fragment, 4)),
            false => plain,
        }
    }

    /// The address by which this link reaches the holder of `card`, if it does.
    pub fn address_in<'a>(&self, card: &'a Card) -> Option<&'a [u8]> {
        match &self.transport {
            Boxed::Shm(shm) => card.address(shm.name()).filter(|a| shm.reaches(a)),
            Boxed::Other(other) => card.address(other.name()),
        }
    }

    #[inline(always)]
    pub fn keep_warm(&mut self, pace: &Pace) {
        self.last_used = pace.busy;
    }
}

impl Boxed {
    #[inline(always)]
    fn get(&mut self) -> &mut dyn Transport {
        match self {
            Self::Shm(shm) => shm.as_mut(),
            Self::Other(transport) => transport.as_mut(),
        }
    }
}

pub(super) fn assign(peers: &mut Vec<Option<PeerId>>, endpoint: Endpoint, peer: Option<PeerId>) {
    if peers.len() <= endpoint.index() {
        peers.resize(endpoint.index() + 1, None);
    }
    peers[endpoint.index()] = peer;
}

impl Engine {
    /// Whether some transport reaches the holder of `card`.
    pub fn reaches(&self, card: &Card) -> bool {
        self.links[1..]
            .iter()
            .any(|link| link.address_in(card).is_some())
    }

    pub fn has_netmod(&self) -> bool {
        self.links[1..]
            .iter()
            .any(|link| matches!(link.transport, Boxed::Other(_)))
    }

    /// One round of polling and sending. Returns whether anything moved.
    #[inline(always)]
    pub fn progress(&mut self, every_link: bool) -> bool {
        let pace = &mut self.pace;
        pace.neglect += 1 + std::mem::take(&mut pace.peeks);
        pace.unpolled = 0;
        let every_link = every_link || pace.idle >= IDLE_ROUNDS || pace.neglect >= BUSY_ROUNDS;
        if every_link {
            (pace.idle, pace.neglect) = (0, 0);
        }

        let mut moved = false;
        for (index, link) in self.links.iter_mut().enumerate() {
            if every_link || pace.busy.wrapping_sub(link.last_used) < link.warm_for {
                moved |= link.poll(index, &mut self.state, &mut self.routes, pace);
            }
        }
        pace.busy += u64::from(moved);
        pace.idle = if moved { 0 } else { pace.idle + 1 };

        if every_link && self.obituaries.is_some() {
            self.read_obituaries(false);
        }
        if self.state.holding || !self.state.sending.is_empty() || self.routes.has_leavers() {
            moved |= self.catch_up();
        }
        moved
    }

    #[inline(never)]
    fn catch_up(&mut self) -> bool {
        if self.state.holding {
            self.state.holding = self.is_holding();
        }
        let mut moved = self.flush();
        // A message that was not handed over is there for a probe after one round, like a shorter one.
        if self.has_own_frames() {
            let (state, routes) = (&mut self.state, &mut self.routes);
            moved |= self.links[LOOPBACK].poll(LOOPBACK, state, routes, &self.pace);
        }
        self.drop_leavers();
        moved
    }

    /// Whether frames from this process to itself wait for a poll.
    pub(super) fn has_own_frames(&mut self) -> bool {
        self.links[LOOPBACK].transport().has_pending_work()
    }
}
