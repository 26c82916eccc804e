//! The packets and transfers between this process and one other.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use methane_transport::{Endpoint, Error, Header, Key, ProcessId, Region, Sink, Token};

use crate::fabric::{Registration, Remote, Verb, stopped};
use crate::operation::{Operation, Operations};
use crate::packet::{Badge, FETCHED, FRAME, Prefix};
use crate::sys::FI_READ;

/// How many operations may be under way with one peer before a send is busy.
const WINDOW: usize = 64;

/// How long packets may trail the lifeline's news that their sender is gone.
const STRAGGLERS: Duration = Duration::from_millis(20);

/// How long to wait for the lifeline to explain a failure, and for a lost peer's transfers to end.
const EXPLANATION: Duration = Duration::from_secs(1);

struct Fetch {
    token: Token,
    /// What is left of the target after the read that is under way.
    remaining: usize,
}

pub enum State {
    Running,
    /// Nothing more is sent, and the end is reported soon. A peer that closed has no cause.
    Ending {
        cause: Option<Error>,
        /// Whether the lifeline may yet put it down to an orderly close.
        is_doubtful: bool,
        not_before: Instant,
        not_after: Instant,
    },
    Closed,
    Lost,
}

/// How far the end of a peer has come.
#[derive(PartialEq, Eq)]
pub enum End {
    NotDue,
    /// The provider may still use a buffer that the report would give back.
    NeedsStop,
    Reported,
}

pub struct Peer {
    /// Whether the layer above has this peer's endpoint.
    pub in_use: bool,
    /// Whether it is on the list of those that each poll visits.
    pub listed: bool,
    pub state: State,
    /// What its packets must show.
    pub badge: Badge,
    /// Whether it has been sent that badge.
    pub introduced: bool,
    /// Its place in the address vector, and what our packets must show.
    pub route: Option<(u64, Badge)>,
    /// Operations, posted or not, that have yet to finish.
    pub under_way: usize,
    pub process: ProcessId,
    /// Operations for which the provider had no room.
    backlog: VecDeque<Operation>,
    packets_sent: u32,
    packets_read: u32,
    /// Packets that overtook another, by sequence number.
    early: HashMap<u32, Vec<u8>>,
    /// By number. A registration goes early only when the fabric is to be stopped.
    offers: HashMap<u64, (Option<Registration>, Token)>,
    offers_made: u64,
    /// By the number of the peer's offer.
    fetches: HashMap<u64, Fetch>,
}

impl Peer {
    pub fn new(process: ProcessId, endpoint: Endpoint) -> Self {
        Self {
            in_use: false,
            listed: false,
            state: State::Running,
            badge: Badge {
                endpoint: endpoint.0.into(),
                cookie: crate::random(),
            },
            introduced: false,
            route: None,
            under_way: 0,
            process,
            backlog: VecDeque::new(),
            packets_sent: 0,
            packets_read: 0,
            early: HashMap::new(),
            offers: HashMap::new(),
            offers_made: 0,
            fetches: HashMap::new(),
        }
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint(self.badge.endpoint as u32)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.state, State::Closed | State::Lost)
    }

    pub fn is_busy(&self) -> bool {
        !self.is_gone() && (self.under_way > 0 || !self.offers.is_empty())
    }

    /// Whether it has work for which no wake-up will come.
    pub fn needs_polls(&self) -> bool {
        !self.backlog.is_empty() || matches!(self.state, State::Ending { .. })
    }

    pub fn has_room(&self) -> bool {
        self.route.is_some() && self.under_way < WINDOW
    }

    /// Sends a packet whose payload is written by `fill`, which a failure leaves uncalled.
    pub fn send(
        &mut self,
        operations: &mut Operations,
        (kind, Header(header)): (u32, Header),
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Result<(), Error> {
        let (place, badge) = self.route.ok_or(Error::PeerLost)?;
        let mut packet = operations.packet()?;
        let prefix = Prefix {
            badge,
            sequence: self.packets_sent,
            kind,
            header,
        };
        self.packets_sent = self.packets_sent.wrapping_add(1);
        let (start, payload) = packet.buffer.split_at_mut(size_of::<Prefix>());
        start.copy_from_slice(bytemuck::bytes_of(&prefix));
        fill(&mut payload[..len]);
        (packet.verb, packet.region.len) = (Verb::Send(place), size_of::<Prefix>() + len);
        self.start(operations, packet);
        Ok(())
    }

    fn start(&mut self, operations: &mut Operations, mut operation: Operation) {
        operation.owner = Some(self.badge);
        self.under_way += 1;
        self.backlog.push_back(operation);
        self.post_backlog(operations);
    }

    /// Returns whether the provider took anything.
    pub fn post_backlog(&mut self, operations: &mut Operations) -> bool {
        let waiting = self.backlog.len();
        while self.is_running()
            && let Some(operation) = self.backlog.pop_front()
        {
            match operations.post(operation) {
                Ok(None) => {}
                Ok(Some(refused)) => {
                    self.backlog.push_front(refused);
                    break;
                }
                Err(error) => {
                    self.under_way -= 1;
                    self.fail(error);
                }
            }
        }
        self.backlog.len() < waiting
    }

    pub fn expose(&mut self, operations: &Operations, source: Region, token: Token) -> Option<Key> {
        let (registration, Remote { address, key }) = operations.fabric.expose(source).ok()?;
        self.offers_made += 1;
        self.offers
            .insert(self.offers_made, (Some(registration), token));
        Some(Key([self.offers_made, address, key]))
    }

    pub fn withdraw(&mut self, Key([offer, ..]): Key) {
        self.offers.remove(&offer);
    }

    pub fn fetch(
        &mut self,
        operations: &mut Operations,
        Key([offer, address, key]): Key,
        target: Region,
        token: Token,
    ) -> Option<()> {
        let (place, _) = self.route.filter(|_| target.len > 0)?;
        let registration = operations.fabric.register_local(target, FI_READ).ok()?;
        let len = target.len.min(operations.fabric.longest_read);
        let verb = Verb::Read(place, Remote { address, key });
        let mut read = Operation::new(verb, Region { len, ..target }, registration);
        read.offer = offer;
        tracing::trace!(peer = %self.process, bytes = target.len, "reading remotely");
        let remaining = target.len - len;
        self.fetches.insert(offer, Fetch { token, remaining });
        self.start(operations, read);
        Some(())
    }

    /// One of its sends or reads is over.
    pub fn finished(
        &mut self,
        operations: &mut Operations,
        sink: &mut dyn Sink,
        operation: Operation,
        result: Result<usize, Error>,
    ) {
        self.under_way -= 1;
        match (operation.verb, result) {
            (Verb::Read(..), Ok(_)) => self.read_on(operations, sink, operation),
            (_, Ok(_)) => operations.recycle(operation),
            (_, Err(error)) => self.fail(error),
        }
    }

    /// Starts the next piece of a fetch, or ends it.
    fn read_on(&mut self, operations: &mut Operations, sink: &mut dyn Sink, mut read: Operation) {
        let offer = read.offer;
        let Some(fetch) = self.fetches.get_mut(&offer) else {
            return;
        };
        if let (1.., Verb::Read(_, remote)) = (fetch.remaining, &mut read.verb) {
            let Region { start, len } = &mut read.region;
            remote.address = remote.address.wrapping_add(*len as u64);
            (*start, *len) = (start.wrapping_add(*len), fetch.remaining.min(*len));
            fetch.remaining -= *len;
            return self.start(operations, read);
        }
        drop(read);
        sink.transferred(fetch.token, Ok(()));
        self.fetches.remove(&offer);
        if let Err(error) = self.send(operations, (FETCHED, Header([offer, 0, 0])), 0, &mut |_| {})
        {
            self.fail(error);
        }
    }

    /// Takes a packet that showed this peer's badge.
    pub fn receive(&mut self, sink: &mut dyn Sink, sequence: u32, packet: &[u8]) {
        if matches!(self.state, State::Lost) {
            return;
        }
        if sequence != self.packets_read {
            self.early.insert(sequence, packet.to_vec());
            return;
        }
        self.deliver(sink, packet);
        while let Some(packet) = self.early.remove(&self.packets_read) {
            self.deliver(sink, &packet);
        }
    }

    fn deliver(&mut self, sink: &mut dyn Sink, packet: &[u8]) {
        self.packets_read = self.packets_read.wrapping_add(1);
        let Some((Prefix { kind, header, .. }, payload)) = Prefix::read(packet) else {
            return;
        };
        if kind == FRAME {
            if !std::mem::replace(&mut self.in_use, true) {
                sink.connected(self.endpoint(), self.process);
            }
            sink.frame(self.endpoint(), Header(header), payload);
        } else if let Some((registration, token)) = self.offers.remove(&header[0]) {
            drop(registration);
            sink.transferred(token, Ok(()));
        }
    }

    /// The fabric failed. That is a loss, unless the lifeline soon says that the peer closed.
    pub fn fail(&mut self, error: Error) {
        if self.is_running() {
            tracing::debug!(peer = %self.process, %error, "the fabric failed");
            self.begin_end(Some(error), true);
        }
    }

    /// The peer is lost for this cause, or else has closed. The first such news holds.
    pub fn left(&mut self, cause: Option<Error>) {
        if let State::Running
        | State::Ending {
            is_doubtful: true, ..
        } = self.state
        {
            self.begin_end(cause, false);
        }
    }

    /// The fabric is about to be stopped, which a provider may refuse while memory is exposed on it.
    pub fn prepare_to_stop(&mut self) {
        self.offers.values_mut().for_each(|offer| offer.0 = None);
        if self.is_running() {
            self.left(Some(stopped()));
        }
    }

    fn begin_end(&mut self, cause: Option<Error>, is_doubtful: bool) {
        let now = Instant::now();
        self.state = State::Ending {
            cause,
            is_doubtful,
            not_before: now + if is_doubtful { EXPLANATION } else { STRAGGLERS },
            not_after: now + EXPLANATION,
        };
    }

    /// Reports an end whose time has come. `quiet` says that the fabric has just had no news.
    pub fn end(&mut self, operations: &Operations, sink: &mut dyn Sink, quiet: bool) -> End {
        let State::Ending {
            cause,
            not_before,
            not_after,
            ..
        } = &mut self.state
        else {
            return End::NotDue;
        };
        self.under_way -= std::mem::take(&mut self.backlog).len();
        // A peer closes only when its reads are over. One that is lost may be merely out of reach.
        let may_be_read = cause.is_some() && !self.offers.is_empty();
        let may_be_written = !self.fetches.is_empty() && operations.is_reading(self.badge);
        let holds_buffers = (may_be_read || may_be_written) && !operations.fabric.is_stopped();
        let due = if quiet && !holds_buffers {
            not_before
        } else {
            not_after
        };
        if Instant::now() < *due {
            return End::NotDue;
        }
        if holds_buffers {
            return End::NeedsStop;
        }
        let cause = cause.take();
        self.state = cause.as_ref().map_or(State::Closed, |_| State::Lost);
        let offers = self.offers.drain().map(|(_, (_, token))| token);
        for token in offers.chain(self.fetches.drain().map(|(_, fetch)| fetch.token)) {
            sink.transferred(token, Err(Error::PeerLost));
        }
        if let Some(cause) = cause.filter(|_| self.in_use) {
            sink.lost(self.endpoint(), cause);
        }
        End::Reported
    }
}
