//! The life of the one connection to a peer: made by either side, released by both, or lost.
//!
//! If both sides dial at once, the call of the lower process wins: the higher one gives up its own,
//! and the lower one leaves the other's unanswered for as long as its own might succeed.

use std::collections::{HashMap, VecDeque};
use std::io;

use methane_transport::{
    Endpoint, Error, Header, Partial, Payload, ProcessId, Region, Sent, Sink, Token,
};

use crate::address::Address;
use crate::connection::{Connection, MOST_WAITING};
use crate::context::Context;
use crate::dial::Dial;
use crate::handshake::{Expected, Proof};
use crate::inbox::Arrival;
use crate::lobby::Caller;
use crate::poller::{Source, Watched};
use crate::record::{Record, append_frame};
use crate::socket;

/// More calls than a peer has addresses to make them to.
const MOST_CALLERS: usize = 16;

enum State {
    Idle,
    Dialing(Dial),
    /// The peer's call was answered, and this confirmation is awaited.
    Welcomed(Watched, Expected<Proof>, blake3::Hash),
    Open(Box<Connection>),
    /// It closed or was lost. Frames for it are dropped.
    Gone,
}

/// Why a connection is over.
enum Ending {
    Released,
    Goodbye,
    Lost(Error),
}

/// Frames that wait for a connection, or for the answer to a release.
#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    frames: u64,
}

pub struct Peer {
    pub process: ProcessId,
    /// Whether the layer above has this peer's endpoint.
    pub in_use: bool,
    /// Whether it is on the list of those that each poll visits.
    pub listed: bool,
    pub address: Option<Address>,
    pub offers: HashMap<u64, (Region, Token)>,
    endpoint: Endpoint,
    state: State,
    held: Held,
    callers: VecDeque<Caller>,
    owes_release: bool,
}

impl Peer {
    pub fn new(process: ProcessId, endpoint: Endpoint) -> Self {
        Self {
            process,
            in_use: false,
            listed: false,
            address: None,
            offers: HashMap::new(),
            endpoint,
            state: State::Idle,
            held: Held::default(),
            callers: VecDeque::new(),
            owes_release: false,
        }
    }

    pub fn connection(&self) -> Option<&Connection> {
        match &self.state {
            State::Open(connection) => Some(connection),
            _ => None,
        }
    }

    /// The connection, if records may be sent on it now.
    pub fn usable_connection(&mut self) -> Option<&mut Connection> {
        match &mut self.state {
            State::Open(connection) if !connection.releasing => Some(connection),
            _ => None,
        }
    }

    pub fn into_connection(self) -> Option<Connection> {
        match self.state {
            State::Open(connection) => Some(*connection),
            _ => None,
        }
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.state, State::Gone)
    }

    /// Whether frames or transfers need polls.
    pub fn is_busy(&self) -> bool {
        self.is_holding() || !self.offers.is_empty()
    }

    /// Whether bytes have yet to be written.
    pub fn is_holding(&self) -> bool {
        !self.held.bytes.is_empty() || self.connection().is_some_and(Connection::is_busy)
    }

    fn is_wanted(&self) -> bool {
        self.in_use || self.is_busy()
    }

    /// Whether nothing remains to remember.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Idle | State::Gone) && !self.is_wanted()
    }

    /// Whether a poll has work to do that no socket will announce.
    pub fn is_ready(&self) -> bool {
        match &self.state {
            State::Idle => true,
            State::Dialing(dial) => dial.has_failed(),
            State::Open(connection) => connection.is_writable() && !connection.outbox.is_empty(),
            State::Welcomed(..) | State::Gone => false,
        }
    }

    #[inline]
    pub fn send(&mut self, context: &mut Context, header: Header, payload: Payload) -> Sent {
        if let Some(connection) = self.usable_connection() {
            return connection.send(context, header, payload);
        }
        if self.is_gone() {
            append_frame(&mut Vec::new(), header, payload);
            return Sent::Done;
        }
        if self.held.bytes.len() >= MOST_WAITING {
            return Sent::Busy;
        }
        append_frame(&mut self.held.bytes, header, payload);
        self.held.frames += 1;
        Sent::Held
    }

    pub fn disconnect(&mut self, context: &mut Context) {
        (self.in_use, self.owes_release) = (false, true);
        self.settle(context);
    }

    /// Takes a call from the peer.
    pub fn called(&mut self, context: &mut Context, mut caller: Caller) {
        match &self.state {
            State::Dialing(_) if self.process < context.identity.process => {
                self.state = State::Idle;
            }
            // A call that lost to the one that is open.
            State::Open(connection) if !connection.releasing => return,
            State::Gone => return,
            _ => {}
        }
        caller.socket.hand_to(Source::Peer(self.endpoint.index()));
        self.callers.push_front(caller);
        self.callers.truncate(MOST_CALLERS);
        self.settle(context);
    }

    /// Takes the steps that need no news from the peer.
    pub fn settle(&mut self, context: &mut Context) {
        let is_wanted = self.is_wanted();
        match &mut self.state {
            State::Idle => self.make_contact(context),
            State::Dialing(dial) if !is_wanted || dial.has_failed() && !self.callers.is_empty() => {
                self.state = State::Idle;
                self.make_contact(context);
            }
            State::Open(connection) if !connection.releasing => {
                if !self.held.bytes.is_empty() {
                    let Held { bytes, frames } = std::mem::take(&mut self.held);
                    connection.outbox.bytes.extend(bytes);
                    connection.frames_sent += frames;
                } else if self.owes_release && !is_wanted {
                    let frames = connection.frames_read;
                    connection.say(context, Record::Release { frames });
                    (connection.releasing, self.owes_release) = (true, false);
                }
            }
            _ => {}
        }
    }

    fn make_contact(&mut self, context: &mut Context) {
        while let Some(caller) = self.callers.pop_front() {
            if let Ok((welcome, expected)) = caller.transcript.welcome()
                && socket::send_whole(&caller.socket, bytemuck::bytes_of(&welcome)).is_ok()
            {
                self.state = State::Welcomed(caller.socket, Expected::new(), expected);
                return;
            }
        }
        if let Some(address) = self.address.as_ref().filter(|_| self.is_wanted()) {
            let source = Source::Peer(self.endpoint.index());
            let mut dial = Dial::new(context, self.process, address, source);
            dial.try_next(context);
            self.state = State::Dialing(dial);
        }
    }

    /// Writes what waits, and reports a peer that cannot be reached. Returns whether it did either.
    pub fn serve(&mut self, context: &mut Context, sink: &mut dyn Sink) -> bool {
        self.settle(context);
        let is_wanted = self.is_wanted();
        let cause = match &mut self.state {
            State::Open(connection) if connection.is_writable() => {
                let moved = connection.flush(context, sink);
                self.settle(context);
                return moved;
            }
            State::Dialing(dial) if dial.has_failed() => dial.failure(),
            // It hung up, and there is no address at which to ask whether it lives.
            State::Idle if is_wanted => Error::PeerLost,
            _ => return false,
        };
        self.end(context, sink, Ending::Lost(cause));
        true
    }

    /// Acts on whatever one of its sockets may have to say. Returns whether there was anything.
    pub fn listen(&mut self, context: &mut Context, sink: &mut dyn Sink, has_room: bool) -> bool {
        if !self.callers.is_empty() {
            // A caller says nothing before its welcome, unless it hangs up.
            (self.callers).retain(|it| matches!(socket::receive(&it.socket, &mut [0]), Ok(0)));
        }
        if let State::Open(connection) = &mut self.state {
            if has_room {
                connection.socket.await_room(false);
            }
            return self.read(context, sink).unwrap_or_else(|ending| {
                self.end(context, sink, ending);
                true
            });
        }
        self.state = match std::mem::replace(&mut self.state, State::Idle) {
            State::Dialing(mut dial) => match dial.advance(context) {
                Some(socket) => self.open(socket),
                None => State::Dialing(dial),
            },
            State::Welcomed(socket, mut proof, expected) => match proof.read(&socket) {
                Ok(None) => State::Welcomed(socket, proof, expected),
                Ok(Some(proof)) if expected == *proof => self.open(socket),
                Ok(Some(_)) | Err(_) => State::Idle,
            },
            other => other,
        };
        true
    }

    fn open(&mut self, socket: Watched) -> State {
        tracing::debug!(peer = %self.process, "connected");
        self.callers.clear();
        State::Open(Box::new(Connection::new(socket)))
    }

    /// Reads once, and once more if that found the start of long data.
    fn read(&mut self, context: &mut Context, sink: &mut dyn Sink) -> Result<bool, Ending> {
        let moved = self.read_once(context, sink)?;
        if moved
            && self
                .connection()
                .is_some_and(|it| it.inbox.is_within_data())
        {
            self.read_once(context, sink)?;
        }
        Ok(moved)
    }

    fn read_once(&mut self, context: &mut Context, sink: &mut dyn Sink) -> Result<bool, Ending> {
        let State::Open(connection) = &mut self.state else {
            return Ok(false);
        };
        let (from, spare, parts) = (self.endpoint, &mut context.spare_buffers, sink.parts());
        let in_parts = parts.is_some();
        let read = (connection.inbox).read(&connection.socket, spare, from, parts);
        let moved = read.map_err(|error| ending_of(error, connection.releasing))?;
        let malformed = || Ending::Lost(Error::Malformed("record from a peer"));
        while let Some(arrival) = connection.inbox.take(in_parts) {
            if let Arrival::Record(Record::Frame(..), _)
            | Arrival::Part(Partial { offset: 0, .. }, _) = arrival
            {
                if !std::mem::replace(&mut self.in_use, true) {
                    sink.connected(from, self.process);
                }
                connection.frames_read += 1;
                connection.last_read = context.polls;
            }
            match arrival {
                Arrival::Record(Record::Frame(header, _), payload) => {
                    _ = sink.frame(from, &header, payload)
                }
                Arrival::Part(frame, bytes) => {
                    if let Some(sink) = sink.parts() {
                        sink.part(from, frame, bytes);
                    }
                }
                Arrival::Fetched(token) => sink.transferred(token, Ok(())),
                Arrival::Record(Record::Fetch { offer, len }, _) => {
                    let fits = |(source, _): &(Region, Token)| len <= source.len as u64;
                    let found = self.offers.get(&offer).copied().filter(fits);
                    let (mut source, token) = found.ok_or_else(malformed)?;
                    self.offers.remove(&offer);
                    source.len = len as usize;
                    connection.outbox.lend(source, token);
                }
                Arrival::Record(Record::Release { frames }, _) => {
                    let is_quiet = self.held.bytes.is_empty() && self.offers.is_empty();
                    if !self.in_use && is_quiet && frames == connection.frames_sent {
                        return Err(Ending::Released);
                    }
                    connection.queue(Record::Keep);
                }
                Arrival::Record(Record::Padding, _) => {}
                Arrival::Record(Record::Keep, _) => connection.releasing = false,
                Arrival::Record(Record::Goodbye, _) => return Err(Ending::Goodbye),
                Arrival::Record(Record::Data, _) | Arrival::Nonsense => return Err(malformed()),
            }
        }
        connection.inbox.recycle(&mut context.spare_buffers);
        Ok(moved)
    }

    fn end(&mut self, context: &mut Context, sink: &mut dyn Sink, ending: Ending) {
        let mut failed = Vec::new();
        if let State::Open(connection) = std::mem::replace(&mut self.state, State::Idle) {
            failed.extend(connection.inbox.into_tokens());
            failed.extend(connection.outbox.into_tokens());
        }
        if !matches!(ending, Ending::Released) {
            failed.extend(self.offers.drain().map(|(_, (_, token))| token));
            (self.state, self.held) = (State::Gone, Held::default());
            self.callers.clear();
        }
        for token in failed {
            sink.transferred(token, Err(Error::PeerLost));
        }
        match ending {
            Ending::Goodbye if self.in_use => sink.closed(self.endpoint),
            Ending::Lost(cause) if self.in_use => {
                tracing::debug!(peer = %self.process, %cause, "lost");
                context.dead.insert(self.process);
                sink.lost(self.endpoint, cause);
            }
            _ => {}
        }
    }

    /// Does what is done by the clock.
    pub fn tick(&mut self, context: &mut Context) {
        match &mut self.state {
            State::Dialing(dial) => dial.try_next(context),
            State::Open(connection) => connection.check_host(context),
            _ => {}
        }
    }
}

/// To hang up is one of the two answers to a release.
fn ending_of(error: io::Error, releasing: bool) -> Ending {
    match releasing && error.kind() != io::ErrorKind::TimedOut {
        true => Ending::Released,
        false => Ending::Lost(Error::PeerLost),
    }
}
