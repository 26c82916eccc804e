//! The listening sockets, and the connections that have yet to say who they are.
//!
//! A stranger costs one descriptor and one hello's worth of memory, and there are few of them: a
//! newcomer displaces the one that has waited longest. A real peer that is displaced dials again.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use methane_transport::{Error, ProcessId};

use crate::address::Address;
use crate::context::Context;
use crate::handshake::{Expected, Hello, Transcript};
use crate::poller::{Source, Watched};
use crate::socket;

const MOST_STRANGERS: usize = 64;

/// The most connections that one poll accepts from one listener.
const BATCH: usize = 16;

/// How long to leave a listener alone when the process is out of descriptors.
const RETRY: Duration = Duration::from_millis(100);

/// A connection whose hello was genuine.
pub struct Caller {
    pub process: ProcessId,
    pub socket: Watched,
    pub transcript: Transcript,
}

pub struct Lobby {
    pub address: Address,
    listeners: Vec<Watched>,
    strangers: VecDeque<(Watched, Expected<Hello>)>,
    /// How many tries to accept have failed in a row.
    failures: u32,
    /// Given up to turn callers away, who would otherwise wait for ever.
    reserve: Option<OwnedFd>,
}

/// The most calls that the kernel keeps for a listener, or the default of old kernels.
pub fn longest_backlog() -> usize {
    let limit = std::fs::read_to_string("/proc/sys/net/core/somaxconn");
    limit
        .ok()
        .and_then(|it| it.trim().parse().ok())
        .unwrap_or(128)
}

impl Lobby {
    /// Listens on loopback, and on as many of `ips` as an address can name.
    pub fn open(context: &Context, ips: &[IpAddr]) -> Result<Self, Error> {
        let mut lobby = Self {
            address: Address {
                host: context.host,
                ticket: context.identity.ticket,
                listeners: Vec::new(),
            },
            listeners: Vec::new(),
            strangers: VecDeque::new(),
            failures: 0,
            reserve: None,
        };
        (lobby.listen(context, Ipv4Addr::LOCALHOST.into()))
            .or_else(|_| lobby.listen(context, Ipv6Addr::LOCALHOST.into()))
            .map_err(Error::during("listen on the loopback interface"))?;
        lobby.listen_also(context, ips);
        lobby.reserve = Some(spare().map_err(Error::during("open a socket"))?);
        Ok(lobby)
    }

    pub fn listen_also(&mut self, context: &Context, ips: &[IpAddr]) {
        for &ip in ips {
            if self.address.has_room_for(ip)
                && let Err(error) = self.listen(context, ip)
            {
                tracing::warn!(%ip, %error, "cannot listen");
            }
        }
        tracing::debug!(on = ?self.address.listeners, "listening");
    }

    fn listen(&mut self, context: &Context, ip: IpAddr) -> io::Result<()> {
        let any_port = SocketAddr::new(ip, 0);
        let socket = socket::open(any_port, context.timeout)?;
        socket.bind(&any_port.into())?;
        // Peers wait in the backlog while this process computes, so ask for the longest.
        socket.listen(i32::MAX)?;
        let bound = socket.local_addr()?.as_socket();
        (self.listeners).push(context.poller.watch(socket, Source::Lobby)?);
        self.address.listeners.extend(bound);
        Ok(())
    }

    /// Accepts connections and reads hellos. Returns those that were genuine.
    pub fn serve(&mut self, context: &mut Context) -> Vec<Caller> {
        for listener in 0..self.listeners.len() {
            if let Err(error) = self.accept(context, listener) {
                tracing::warn!(%error, "cannot accept a connection");
                self.strangers.pop_front();
                self.failures = self.failures.saturating_add(1);
                if RETRY * self.failures > context.timeout && self.turn_away(listener) {
                    continue;
                }
                self.listeners[listener].mute(true);
                context.poller.wake_within(RETRY);
            }
        }
        let mut callers = Vec::new();
        for (socket, mut hello) in std::mem::take(&mut self.strangers) {
            match (hello.read(&socket)).map(|hello| hello.map(|it| context.identity.check(it))) {
                Ok(None) => self.strangers.push_back((socket, hello)),
                Ok(Some(Some((process, transcript)))) => callers.push(Caller {
                    process,
                    socket,
                    transcript,
                }),
                Ok(Some(None)) | Err(_) => tracing::debug!("dropped a stranger's connection"),
            }
        }
        let excess = self.strangers.len().saturating_sub(MOST_STRANGERS);
        self.strangers.drain(..excess);
        callers
    }

    fn accept(&mut self, context: &Context, listener: usize) -> io::Result<()> {
        for _ in 0..BATCH {
            match self.listeners[listener].accept4(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK) {
                Ok((socket, _)) => {
                    self.failures = 0;
                    let socket = context.poller.watch(socket, Source::Lobby)?;
                    self.strangers.push_back((socket, Expected::new()));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => return socket::or_nothing(Err(error)).map(drop),
            }
        }
        Ok(())
    }

    /// Hangs up on a caller that there is no descriptor for. Says whether there was one.
    fn turn_away(&mut self, listener: usize) -> bool {
        self.reserve = None;
        let has_hung_up = self.listeners[listener].accept().is_ok();
        self.reserve = spare().ok();
        has_hung_up
    }

    pub fn tick(&mut self) {
        self.listeners.iter_mut().for_each(|it| it.mute(false));
    }

    pub fn close(&mut self) {
        self.listeners.clear();
        self.strangers.clear();
        self.reserve = None;
    }
}

fn spare() -> io::Result<OwnedFd> {
    UnixDatagram::unbound().map(OwnedFd::from)
}
