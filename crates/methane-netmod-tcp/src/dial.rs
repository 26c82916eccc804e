//! Reaching a peer by one of its addresses.
//!
//! The next address is tried as soon as one fails or is slow, and the first genuine welcome wins.
//! The kernel bounds the wait for a connection. The wait for a welcome has no bound, since the peer
//! may be computing.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use methane_transport::{Error, ProcessId};

use crate::address::Address;
use crate::context::Context;
use crate::handshake::{Expected, Hello, Ticket, Transcript, Welcome};
use crate::poller::{Source, Watched};
use crate::socket;

/// How long an address has before the next is tried as well.
const HEAD_START: Duration = Duration::from_millis(250);

/// How often to dial again when a listener hangs up, as one that is crowded with strangers does.
const REDIALS: u32 = 32;

struct Attempt {
    route: SocketAddr,
    redials: u32,
    socket: Watched,
    /// Until it has been sent.
    hello: Option<Hello>,
    transcript: Transcript,
    welcome: Expected<Welcome>,
}

impl Attempt {
    /// Returns whether the handshake is complete.
    fn advance(&mut self) -> io::Result<bool> {
        if let Some(hello) = &self.hello {
            match socket::send_whole(&self.socket, bytemuck::bytes_of(hello)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                sent => self.hello = sent.map(|()| None)?,
            }
            self.socket.await_room(self.hello.is_some());
            return Ok(false);
        }
        let Some(welcome) = self.welcome.read(&self.socket)? else {
            return Ok(false);
        };
        let confirmation = self.transcript.confirm(welcome);
        let confirmation = confirmation.ok_or_else(|| io::Error::other("a stranger answered"))?;
        self.socket.set_tcp_user_timeout(None)?;
        socket::send_whole(&self.socket, &confirmation)?;
        Ok(true)
    }
}

pub struct Dial {
    peer: ProcessId,
    ticket: Ticket,
    source: Source,
    /// Each with the number of redials so far.
    untried: VecDeque<(SocketAddr, u32)>,
    attempts: Vec<Attempt>,
    failures: Vec<(SocketAddr, io::Error)>,
}

impl Dial {
    pub fn new(context: &Context, peer: ProcessId, address: &Address, source: Source) -> Self {
        let routes = address.routes(context.host, &context.interfaces);
        Self {
            peer,
            ticket: address.ticket,
            source,
            untried: routes.into_iter().map(|route| (route, 0)).collect(),
            attempts: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Starts on the next address that can be started on.
    pub fn try_next(&mut self, context: &mut Context) {
        while let Some((route, redials)) = self.untried.pop_front() {
            match self.start(context, route, redials) {
                Ok(attempt) => {
                    self.attempts.push(attempt);
                    break;
                }
                Err(error) => self.failures.push((route, error)),
            }
        }
        if !self.untried.is_empty() {
            context.poller.wake_within(HEAD_START);
        }
    }

    fn start(&self, context: &Context, route: SocketAddr, redials: u32) -> io::Result<Attempt> {
        tracing::debug!(peer = %self.peer, %route, "dialling");
        let socket = socket::open(route, context.timeout)?;
        if !route.ip().is_loopback() {
            socket.set_tcp_user_timeout(Some(context.timeout))?;
        }
        match socket.connect(&route.into()) {
            Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => {}
            other => other?,
        }
        let (hello, transcript) = context.identity.hello(self.peer, self.ticket)?;
        let mut attempt = Attempt {
            route,
            redials,
            socket: context.poller.watch(socket, self.source)?,
            hello: Some(hello),
            transcript,
            welcome: Expected::new(),
        };
        attempt.advance()?;
        Ok(attempt)
    }

    /// The connection, once one is made.
    pub fn advance(&mut self, context: &mut Context) -> Option<Watched> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        for mut attempt in std::mem::take(&mut self.attempts) {
            match attempt.advance() {
                Ok(true) => return Some(attempt.socket),
                Ok(false) => self.attempts.push(attempt),
                Err(mut error) => {
                    if matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof) {
                        error = io::Error::other(
                            "the listener hung up, as if it had too many open files",
                        );
                        if attempt.redials < REDIALS {
                            self.untried.push_back((attempt.route, attempt.redials + 1));
                        }
                    }
                    self.failures.push((attempt.route, error));
                    self.try_next(context);
                }
            }
        }
        None
    }

    pub fn has_failed(&self) -> bool {
        self.attempts.is_empty()
    }

    /// Why it failed, with the last word on each address.
    pub fn failure(&self) -> Error {
        let mut tried = std::collections::BTreeMap::new();
        for (route, error) in &self.failures {
            if route.ip().is_loopback() && error.kind() == io::ErrorKind::ConnectionRefused {
                return Error::PeerLost;
            }
            tried.insert(route, format!("{route} ({error})"));
        }
        let (peer, tried) = (self.peer, Vec::from_iter(tried.into_values()).join(", "));
        // A listener whose backlog is full drops calls, and so looks just like a lost host.
        let timed_out = |(_, error): &(_, io::Error)| error.kind() == io::ErrorKind::TimedOut;
        let doubt = match self.failures.iter().any(timed_out) {
            true => "; if its host is up, it may have more callers than net.core.somaxconn allows",
            false => "",
        };
        Error::Unreachable(if tried.is_empty() {
            format!("{peer} is on another host, and listens on no address that leads there")
        } else {
            format!("for {peer}, tried {tried}{doubt}")
        })
    }
}
