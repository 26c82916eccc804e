//! Making contact. Each direction has its own channel and socket, made by the writer, so nothing is
//! negotiated: a first frame needs no answer, and both sides may start at once.

use std::cell::OnceCell;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use methane_transport::{Endpoint, Error, ProcessId, Sink, WorldId};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::address::Name;
use crate::channel::{Channel, LONG, SHORT};
use crate::events::{Source, Watched};
use crate::home::Home;
use crate::inbound::Inbound;
use crate::link::{Greeting, Hello, Link, Signal};
use crate::method::Experience;
use crate::outbound::Outbound;
use crate::peer::{Fate, Process};
use crate::shuttle::Shuttles;
use crate::transport::enlist;
use crate::{SharedMemory, valgrind};

/// How many endpoints get long rings.
const LONG_RINGS: usize = 16;

impl SharedMemory {
    pub(crate) fn call(&mut self, id: ProcessId, name: Name) -> Result<Endpoint, Error> {
        let endpoint = self.peers.enter(id, name);
        let peer = &mut self.peers[endpoint];
        if peer.fate == Fate::Lost {
            return Err(Error::PeerLost);
        }
        peer.announced = true;
        peer.farewell = None;
        self.reopen(endpoint);
        Ok(endpoint)
    }

    /// Makes sure that a living peer has an outbound channel.
    pub(crate) fn reopen(&mut self, endpoint: Endpoint) {
        self.open_outbound(endpoint, false);
    }

    fn open_outbound(&mut self, endpoint: Endpoint, answer: bool) {
        let peer = &mut self.peers[endpoint];
        if peer.outbound.is_some() || peer.fate != Fate::Alive {
            return;
        }
        let long = endpoint.index() < LONG_RINGS;
        match Outbound::new(if long { LONG } else { SHORT }, answer) {
            Ok(outbound) => peer.outbound = Some(outbound),
            Err(cause) => return self.doubt(endpoint, cause),
        }
        if !self.greet(endpoint) {
            enlist(&mut self.ungreeted, endpoint);
            self.latch.disturb();
        }
    }

    /// Returns whether any hello that had to wait has now been dealt with. What holds up one nearly
    /// always holds up all, so the first to fail goes to the back and ends the attempt.
    pub(crate) fn greet_again(&mut self) -> bool {
        let mut waiting = std::mem::take(&mut self.ungreeted);
        let greeted = waiting
            .iter()
            .take_while(|&&endpoint| self.greet(endpoint))
            .count();
        waiting.drain(..greeted);
        if !waiting.is_empty() {
            waiting.rotate_left(1);
        }
        self.ungreeted = waiting;
        greeted > 0
    }

    /// Hands the outbound channel to its reader. Returns `false` if that must be tried again,
    /// because the listener's queue is full or this user has too many descriptors in transit.
    fn greet(&mut self, endpoint: Endpoint) -> bool {
        match self.send_hello(endpoint) {
            Ok(()) => {}
            Err(Errno::AGAIN | Errno::TOOMANYREFS | Errno::INTR) => return false,
            Err(Errno::CONNREFUSED | Errno::CONNRESET | Errno::PIPE) => {
                self.doubt(endpoint, Error::PeerLost);
            }
            Err(errno) => self.doubt(endpoint, Error::during("connect to a local peer")(errno)),
        }
        true
    }

    fn send_hello(&mut self, endpoint: Endpoint) -> Result<(), Errno> {
        let name = self.peers[endpoint].name;
        let Some(outbound) = self.peers.outbound(endpoint) else {
            return Ok(());
        };
        if outbound.link.is_none() {
            outbound.link = Some(Link::dial(name, &self.events, Source::Outbound(endpoint))?);
        }
        if let (Some(link), Some(file)) = (&outbound.link, &outbound.unsent) {
            let hello = Hello {
                name: self.address.name,
                world: self.me.world.0,
                beacon: self.node.beacon.address() as u64,
                index: self.me.index,
                slots: outbound.channel.slots() as u16,
                barriers: self.barriers.into(),
                answer: outbound.answer.into(),
            };
            link.greet(&hello, [self.home_file.as_fd(), file.as_fd()])?;
        }
        outbound.unsent = None;
        Ok(())
    }

    /// Takes in the channels that peers have opened. All are accepted before any hello is read, so
    /// that two from one peer are taken in the order in which they were opened.
    pub(crate) fn admit_callers(&mut self, sink: &mut dyn Sink) {
        self.accept_callers();
        for link in std::mem::take(&mut self.callers) {
            match link.greeting() {
                Ok(greeting) => self.admit(link, greeting, sink),
                Err(Errno::AGAIN | Errno::INTR) => self.callers.push(link),
                Err(_) => {}
            }
        }
        self.listener.restock();
    }

    pub(crate) fn accept_callers(&mut self) {
        while let Some(link) = self.listener.accept(&self.events) {
            self.callers.push(link);
        }
    }

    fn admit(&mut self, link: Link, (hello, files): Greeting, sink: &mut dyn Sink) {
        let id = ProcessId {
            world: WorldId(hello.world),
            index: hello.index,
        };
        let endpoint = self.peers.enter(id, hello.name);
        // An earlier channel from this peer has ended, and its frames come first.
        self.hear_writer(endpoint, sink);
        match self.peers[endpoint].fate {
            Fate::Closed => return,
            Fate::Lost => return link.signal(Signal::Sever),
            Fate::Alive | Fate::Doubtful => {}
        }
        if hello.answer == 0 {
            self.peers[endpoint].announce(endpoint, sink);
        }
        if let Err(cause) = self.open_inbound(endpoint, link, &hello, files) {
            return self.lose(endpoint, cause, sink);
        }
        self.hear_writer(endpoint, sink);
        // The answer shows the peer this process's bell.
        if hello.answer == 0 && self.peers[endpoint].inbound.is_some() {
            self.peers[endpoint].farewell = None;
            self.open_outbound(endpoint, true);
        }
    }

    fn open_inbound(
        &mut self,
        endpoint: Endpoint,
        link: Link,
        hello: &Hello,
        files: Option<[OwnedFd; 2]>,
    ) -> Result<(), Error> {
        let taken = self.take_files(endpoint, &link, hello, files);
        let (channel, process) = taken.inspect_err(|_| link.signal(Signal::Sever))?;
        let barriers = self.barriers && hello.barriers != 0;
        let peer = &mut self.peers[endpoint];
        let shuttles = Shuttles::new(&self.home, &process.home, self.address.name < peer.name);
        peer.inbound = Some(Inbound::new(
            link,
            channel,
            process.home.clone(),
            shuttles,
            barriers,
        ));
        peer.process = Some(process);
        Ok(())
    }

    /// Maps a caller's channel and, if it is not yet known, its home.
    fn take_files(
        &mut self,
        endpoint: Endpoint,
        link: &Link,
        hello: &Hello,
        files: Option<[OwnedFd; 2]>,
    ) -> Result<(Channel, Process), Error> {
        let [home, channel] =
            (files.ok_or(Errno::MFILE)).map_err(Error::during("receive a peer's shared memory"))?;
        let channel = Channel::open(&channel, hello.slots.into())?;
        (link.relabel(Source::Inbound(endpoint))).map_err(Error::during("watch a socket"))?;
        let process = match self.peers[endpoint].process.take() {
            Some(process) => process,
            None => Process {
                home: Arc::new(Home::open(&home)?),
                pid: link.pid(),
                beacon: hello.beacon as usize,
                attachment: OnceCell::new(),
                experience: Box::new([Experience::new(self.crowded); 2]),
                lead: Default::default(),
                views: Default::default(),
                exit: self.watch_exit(endpoint, link.pid()),
            },
        };
        Ok((channel, process))
    }

    /// Where this is not possible the sockets still show a death, unless the peer has forked.
    fn watch_exit(&self, endpoint: Endpoint, pid: i32) -> Option<Watched> {
        // Older versions of valgrind print a warning at this call.
        let pid = Pid::from_raw(pid).filter(|_| !valgrind::is_running())?;
        let process = pidfd_open(pid, PidfdFlags::empty()).ok()?;
        self.events.watch(process, Source::Exit(endpoint)).ok()
    }
}
