//! What a transport holds for each peer, and the table of them.

use std::cell::{OnceCell, RefCell};
use std::ops::{Index, IndexMut};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use methane_transport::{Endpoint, Header, ProcessId, Sink, Warmer};
use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::address::Name;
use crate::attach::Attachment;
use crate::events::Watched;
use crate::home::Home;
use crate::inbound::{Inbound, Turn};
use crate::link::{Link, Signal};
use crate::method::{Experience, Lead};
use crate::outbound::Outbound;
use crate::ring::{INLINE, PARCEL};
use crate::transfers::Transfers;
use crate::views::Views;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Alive,
    /// It cannot be sent to. The next poll finds out whether it closed or was lost.
    Doubtful,
    Closed,
    Lost,
}

/// What a peer's hello told about its process.
pub struct Process {
    pub home: Arc<Home>,
    pub pid: i32,
    pub beacon: usize,
    /// Probed when first needed.
    pub attachment: OnceCell<Option<Attachment>>,
    /// With copies by the kernel, and with buffers that are both mapped.
    pub experience: Box<[Experience; 2]>,
    pub lead: Lead,
    pub views: RefCell<Views>,
    /// Readable once the process has ended, even if a child that it forked keeps its sockets open.
    pub exit: Option<Watched>,
}

pub struct Peer {
    pub outbound: Option<Outbound>,
    pub inbound: Option<Inbound>,
    /// Whether the transport's owner knows the endpoint.
    pub announced: bool,
    pub fate: Fate,
    /// What to say as the outbound channel ends, which it does as soon as nothing needs it.
    pub farewell: Option<Signal>,
    pub process: Option<Process>,
    pub id: ProcessId,
    pub name: Name,
}

impl Peer {
    /// Delivers a bounded number of frames, if any have arrived.
    #[inline(always)]
    pub fn take_turn(
        &mut self,
        endpoint: Endpoint,
        transfers: &mut Transfers,
        sink: &mut dyn Sink,
    ) -> Option<Turn> {
        let len = self.inbound.as_mut()?.look()?;
        self.announce(endpoint, sink);
        let written = self.outbound.as_ref().map_or(0, |it| it.writer.written());
        self.read(
            len,
            #[inline(always)]
            |inbound| inbound.take_turn(endpoint, written, transfers, sink),
        )
    }

    /// See [`Transport::peek`](methane_transport::Transport::peek).
    #[inline(always)]
    pub fn peek(
        &mut self,
        looks: u32,
        room: &Warmer,
        take: &mut dyn FnMut(&Header, &[u8]) -> bool,
    ) -> bool {
        // Only a poll knows what to do on a ring that is not watched.
        let Some(inbound) = self.inbound.as_mut().filter(|inbound| inbound.watched) else {
            return false;
        };
        if (self.outbound.as_ref()).is_some_and(|it| it.writer.has_just_pushed()) {
            inbound.expect_crossing();
        }
        let Some(len @ ..PARCEL) = inbound.watch(looks, room) else {
            return false;
        };
        let taken = self.read(
            len,
            #[inline(always)]
            |inbound| {
                // SAFETY: the frame has arrived.
                unsafe {
                    inbound.take(
                        len,
                        #[inline(always)]
                        |header, payload| take(header, payload).then_some(()),
                    )
                }
            },
        );
        taken.flatten().is_some()
    }

    /// Has `read` take frames, the first of which has this length, and then gives back their room.
    #[inline(always)]
    fn read<R>(&mut self, len: usize, read: impl FnOnce(&mut Inbound) -> R) -> Option<R> {
        // The line is taken back if it is not written soon, so a longer frame is read first.
        if len <= INLINE {
            self.expect_answer();
        }
        let inbound = self.inbound.as_mut()?;
        let result = read(inbound);
        let starved = inbound.publish();
        if len > INLINE {
            self.expect_answer();
        }
        if starved {
            self.nudge();
        }
        Some(result)
    }

    #[inline(always)]
    fn expect_answer(&mut self) {
        if let Some(outbound) = &mut self.outbound {
            outbound.writer.expect_push();
        }
    }

    #[inline(always)]
    pub fn announce(&mut self, endpoint: Endpoint, sink: &mut dyn Sink) {
        if !self.announced {
            self.announced = true;
            sink.connected(endpoint, self.id);
        }
    }

    /// Makes sure that the peer notices the frame that was just pushed.
    #[inline(never)]
    pub fn knock(&self) {
        let Some(outbound) = &self.outbound else {
            return;
        };
        // Until this process has seen the peer's bell, the socket stands in for it.
        if let Some(tone) = outbound.writer.knock()
            && (self.process.as_ref()).is_none_or(|process| process.home.bell().ring(tone))
            && let Some(link) = &outbound.link
        {
            link.signal(Signal::Wake);
        }
    }

    /// Wakes the peer if it sleeps, after a change to a ledger or to the room in its ring.
    #[inline(never)]
    pub fn nudge(&self) {
        // A sender can finish a relay before it has seen the receiver's bell.
        if (self.process.as_ref()).is_none_or(|process| process.home.bell().nudge())
            && let Some(link) = self.links().next()
        {
            link.signal(Signal::Wake);
        }
    }

    /// The links on which a signal can be sent.
    pub fn links(&self) -> impl Iterator<Item = &Link> {
        let greeted = self.outbound.iter().filter(|out| out.unsent.is_none());
        let inbound = self.inbound.iter().map(|inbound| &inbound.link);
        inbound.chain(greeted.flat_map(|outbound| &outbound.link))
    }

    /// Sleeps for a moment, and says whether its process is still there.
    pub fn outlives_a_nap(&self) -> bool {
        std::thread::sleep(Duration::from_micros(100));
        let shows = |fd, event| {
            let mut watched = [PollFd::from_borrowed_fd(fd, event)];
            poll(&mut watched, Some(&Timespec::default())) == Ok(1)
        };
        match self.process.as_ref().and_then(|it| it.exit.as_ref()) {
            Some(exit) => !shows(exit.as_fd(), PollFlags::IN),
            None => !self.links().all(|link| shows(link.as_fd(), PollFlags::HUP)),
        }
    }

    /// The way into the peer's private memory, if there is one.
    pub fn attachment(&self) -> Option<&Attachment> {
        let process = self.process.as_ref()?;
        let probe = || {
            Attachment::probe(process.pid, process.beacon, self.name)
                .inspect_err(|cause| tracing::debug!("two copies with {}: {cause}", self.id))
                .ok()
        };
        process.attachment.get_or_init(probe).as_ref()
    }
}

/// Peers by endpoint. A vacant entry is a peer that is unannounced and has no channel.
#[derive(Default)]
pub struct Peers {
    entries: Vec<Peer>,
    by_name: FxHashMap<Name, Endpoint>,
    vacant: Vec<Endpoint>,
}

impl Peers {
    /// The endpoint of a peer, which is entered if it is new.
    pub fn enter(&mut self, id: ProcessId, name: Name) -> Endpoint {
        *self.by_name.entry(name).or_insert_with(|| {
            let peer = Peer {
                outbound: None,
                inbound: None,
                announced: false,
                fate: Fate::Alive,
                farewell: None,
                process: None,
                id,
                name,
            };
            let next = Endpoint(self.entries.len() as u32);
            let endpoint = self.vacant.pop().unwrap_or(next);
            match self.entries.get_mut(endpoint.index()) {
                Some(entry) => *entry = peer,
                None => self.entries.push(peer),
            }
            endpoint
        })
    }

    /// Lets the endpoint be given to another peer.
    pub fn vacate(&mut self, endpoint: Endpoint) {
        let peer = &mut self.entries[endpoint.index()];
        if self.by_name.get(&peer.name) == Some(&endpoint) {
            peer.fate = Fate::Closed;
            self.by_name.remove(&peer.name);
            self.vacant.push(endpoint);
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.entries.iter()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, endpoint: Endpoint) -> Option<&mut Peer> {
        self.entries.get_mut(endpoint.index())
    }

    #[inline(always)]
    pub fn outbound(&mut self, endpoint: Endpoint) -> Option<&mut Outbound> {
        self.get_mut(endpoint)?.outbound.as_mut()
    }

    pub fn inbound(&mut self, endpoint: Endpoint) -> Option<&mut Inbound> {
        self.get_mut(endpoint)?.inbound.as_mut()
    }
}

impl Index<Endpoint> for Peers {
    type Output = Peer;

    #[inline(always)]
    fn index(&self, endpoint: Endpoint) -> &Peer {
        &self.entries[endpoint.index()]
    }
}

impl IndexMut<Endpoint> for Peers {
    #[inline(always)]
    fn index_mut(&mut self, endpoint: Endpoint) -> &mut Peer {
        &mut self.entries[endpoint.index()]
    }
}
