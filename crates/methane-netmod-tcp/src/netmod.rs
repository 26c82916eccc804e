//! The transport: a table of peers, and the poll that serves them.

use std::collections::{BTreeMap, HashSet};
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use methane_transport::{
    Direct, Endpoint, Error, Header, Key, Limits, Netmod, Payload, ProcessId, Region, Sent, Sink,
    Sleep, Token, Transport,
};

use crate::address::{self, Address};
use crate::connection::Connection;
use crate::context::Context;
use crate::handshake::{self, Identity};
use crate::lobby::Lobby;
use crate::peer::Peer;
use crate::poller::{Poller, Source};
use crate::record::{LONGEST_FRAME, LONGEST_QUEUED, Record};
use crate::{Interfaces, Options, interfaces};

/// While one peer does all the talking, the others are asked about no more often than this.
const SURVEY_GAP: Duration = Duration::from_micros(8);

/// How often to look again at bytes that the kernel has yet to send. No event marks their leaving.
const BACKLOG_CHECK: Duration = Duration::from_millis(10);

/// A [`Netmod`] over TCP.
pub struct Tcp {
    context: Context,
    lobby: Lobby,
    /// By endpoint.
    peers: Vec<Option<Peer>>,
    slots: BTreeMap<ProcessId, usize>,
    vacant: Vec<usize>,
    /// The peers with work in hand, which each poll visits.
    listed: Vec<usize>,
    ready: Vec<(Source, bool)>,
    /// The last peer that had something to say.
    last_speaker: usize,
    /// A peer that spoke twice running. Reading from it unasked saves a system call a message.
    favourite: Option<usize>,
    last_survey: Instant,
    offers_made: u64,
}

impl Tcp {
    /// Starts to listen, as `process`.
    pub fn open(process: ProcessId, options: &Options) -> Result<Self, Error> {
        let present = options.interfaces.present()?;
        let ips = interfaces::choose(&present, &options.interfaces)?;
        let context = Context {
            identity: Identity {
                process,
                secret: options.secret,
                ticket: handshake::random().map_err(Error::during("draw random bytes"))?,
            },
            host: address::this_host(),
            interfaces: present,
            timeout: (options.timeout).clamp(Duration::from_secs(1), Duration::from_secs(86_400)),
            poller: Poller::new().map_err(Error::during("make an epoll set"))?,
            polls: 0,
            spare_buffers: Vec::new(),
            dead: HashSet::new(),
        };
        Ok(Self {
            lobby: Lobby::open(&context, &ips)?,
            context,
            peers: Vec::new(),
            slots: BTreeMap::new(),
            vacant: Vec::new(),
            listed: Vec::new(),
            ready: Vec::new(),
            last_speaker: usize::MAX,
            favourite: None,
            last_survey: Instant::now(),
            offers_made: 0,
        })
    }

    /// Where it listens.
    pub fn listeners(&self) -> &[std::net::SocketAddr] {
        &self.lobby.address.listeners
    }

    fn slot_of(&mut self, process: ProcessId) -> usize {
        *self.slots.entry(process).or_insert_with(|| {
            let slot = self.vacant.pop().unwrap_or(self.peers.len());
            (self.peers).resize_with(self.peers.len().max(slot + 1), || None);
            self.peers[slot] = Some(Peer::new(process, Endpoint(slot as u32)));
            slot
        })
    }

    /// The peer in a slot, which the next poll will visit.
    #[inline]
    fn touch(&mut self, slot: usize) -> Option<(&mut Peer, &mut Context)> {
        let peer = self.peers.get_mut(slot)?.as_mut()?;
        if !std::mem::replace(&mut peer.listed, true) {
            self.listed.push(slot);
        }
        Some((peer, &mut self.context))
    }

    fn listed_peers(&self) -> impl Iterator<Item = &Peer> {
        self.listed.iter().flat_map(|&slot| &self.peers[slot])
    }

    fn is_backed_up(&self) -> bool {
        let mut connections = self.listed_peers().filter_map(Peer::connection);
        connections.any(Connection::is_backed_up)
    }

    #[inline]
    fn send(&mut self, to: Endpoint, header: Header, payload: Payload) -> Sent {
        assert!(payload.size() <= LONGEST_FRAME, "a frame is too long");
        let (peer, context) = self.touch(to.index()).expect("a disconnected endpoint");
        peer.send(context, header, payload)
    }

    /// Serves the listed peers, and drops from the list those that have no more to do.
    fn serve_listed(&mut self, sink: &mut dyn Sink) -> bool {
        let mut moved = false;
        self.listed.retain(|&slot| {
            let Some(peer) = &mut self.peers[slot] else {
                return false;
            };
            moved |= peer.serve(&mut self.context, sink);
            if peer.is_finished() {
                self.slots.remove(&peer.process);
                self.vacant.push(slot);
                self.peers[slot] = None;
                return false;
            }
            let connection = peer.connection();
            if connection.is_some_and(|it| it.socket.awaits_room()) {
                self.favourite = None;
            }
            peer.listed = peer.is_busy() || connection.is_some_and(Connection::may_be_backed_up);
            peer.listed
        });
        moved
    }

    /// Asks the kernel what is ready, and serves it.
    fn survey(&mut self, sink: &mut dyn Sink) -> bool {
        self.last_survey = Instant::now();
        let mut ready = std::mem::take(&mut self.ready);
        self.context.poller.collect(&mut ready);
        let (mut moved, mut knocked) = (false, false);
        for (source, has_room) in ready.drain(..) {
            match source {
                Source::Peer(slot) => moved |= self.listen_to(slot, sink, has_room),
                Source::Lobby => knocked = true,
                Source::Timer => self.tick(),
            }
        }
        self.ready = ready;
        // What strangers do is not progress, and must not look like it.
        moved | (knocked && self.admit())
    }

    fn listen_to(&mut self, slot: usize, sink: &mut dyn Sink, has_room: bool) -> bool {
        let Some(Some(peer)) = self.peers.get_mut(slot) else {
            return false;
        };
        let spoke = peer.listen(&mut self.context, sink, has_room);
        if spoke {
            let again = std::mem::replace(&mut self.last_speaker, slot) == slot;
            self.favourite = (again && peer.connection().is_some()).then_some(slot);
        }
        if spoke || has_room {
            self.touch(slot);
        }
        spoke
    }

    fn admit(&mut self) -> bool {
        let mut callers = self.lobby.serve(&mut self.context);
        callers.retain(|caller| !self.context.dead.contains(&caller.process));
        let any = !callers.is_empty();
        for caller in callers {
            let slot = self.slot_of(caller.process);
            if let Some((peer, context)) = self.touch(slot) {
                peer.called(context, caller);
            }
        }
        any
    }

    fn tick(&mut self) {
        self.context.poller.clear_alarm();
        self.lobby.tick();
        for peer in self.peers.iter_mut().flatten() {
            peer.tick(&mut self.context);
        }
    }
}

impl Transport for Tcp {
    fn name(&self) -> &'static str {
        "tcp"
    }

    fn address(&self) -> Vec<u8> {
        self.lobby.address.encode()
    }

    fn limits(&self) -> Limits {
        Limits {
            frame: LONGEST_QUEUED,
            fragment: LONGEST_QUEUED,
            eager: LONGEST_QUEUED,
        }
    }

    fn longest_whole(&self) -> usize {
        LONGEST_FRAME
    }

    fn connect(&mut self, process: ProcessId, address: &[u8]) -> Result<Endpoint, Error> {
        let address = Address::decode(address)?;
        let known = self
            .slots
            .get(&process)
            .and_then(|&it| self.peers[it].as_ref());
        if self.context.dead.contains(&process) && !known.is_some_and(|peer| peer.in_use) {
            return Err(Error::PeerLost);
        }
        let slot = self.slot_of(process);
        if let Some((peer, context)) = self.touch(slot) {
            (peer.in_use, peer.address) = (true, Some(address));
            peer.settle(context);
        }
        Ok(Endpoint(slot as u32))
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        self.send(to, header, Payload::Filled(len, fill))
    }

    fn try_send(&mut self, to: Endpoint, header: &Header, payload: &[u8]) -> Sent {
        self.send(to, *header, Payload::Ready(payload))
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.context.polls += 1;
        let wrote = self.serve_listed(sink);
        let heard = match self.favourite {
            Some(slot) if self.last_survey.elapsed() < SURVEY_GAP => {
                self.listen_to(slot, sink, false)
            }
            _ => self.survey(sink),
        };
        self.serve_listed(sink) | wrote | heard
    }

    fn has_pending_work(&self) -> bool {
        self.listed_peers().any(Peer::is_busy) || self.is_backed_up()
    }

    fn is_holding(&self) -> bool {
        self.listed_peers().any(Peer::is_holding) || self.is_backed_up()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        Some(self.context.poller.handle())
    }

    fn begin_sleep(&mut self) -> Sleep {
        if self.listed_peers().any(Peer::is_ready) {
            Sleep::No
        } else if self.is_backed_up() {
            Sleep::AtMost(BACKLOG_CHECK)
        } else {
            Sleep::UntilWoken
        }
    }

    fn end_sleep(&mut self) {
        self.favourite = None;
    }

    fn disconnect(&mut self, endpoint: Endpoint) {
        if let Some((peer, context)) = self.touch(endpoint.index()) {
            peer.disconnect(context);
        }
    }

    fn close(&mut self) {
        self.lobby.close();
        self.listed.clear();
        let peers = self.peers.drain(..).flatten();
        let mut leaving: Vec<_> = peers.filter_map(Peer::into_connection).collect();
        leaving.iter_mut().for_each(|it| it.queue(Record::Goodbye));
        // A closed socket answers any packet with a reset, and drops what it has not delivered.
        loop {
            leaving.retain_mut(|connection| !connection.has_left(&mut self.context));
            if leaving.is_empty() {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn admit_other_hosts(&mut self, list: &str) -> Result<(), Error> {
        if self.listeners().iter().all(|it| it.ip().is_loopback()) {
            let wanted = Interfaces::parse(list).unwrap_or(Interfaces::All);
            self.context.interfaces = wanted.present()?;
            let ips = interfaces::choose(&self.context.interfaces, &wanted)?;
            self.lobby.listen_also(&self.context, &ips);
        }
        Ok(())
    }

    fn direct(&mut self) -> Option<&mut dyn Direct> {
        Some(self)
    }
}

impl Netmod for Tcp {
    fn backlog(&self) -> usize {
        crate::lobby::longest_backlog()
    }
}

impl Direct for Tcp {
    unsafe fn expose(&mut self, peer: Endpoint, source: Region, token: Token) -> Option<Key> {
        self.offers_made += 1;
        let offer = self.offers_made;
        let (peer, _) = self.touch(peer.index()).filter(|it| !it.0.is_gone())?;
        peer.offers.insert(offer, (source, token));
        Some(Key([offer, 0, 0]))
    }

    fn withdraw(&mut self, peer: Endpoint, Key([offer, ..]): Key) {
        if let Some((peer, _)) = self.touch(peer.index()) {
            peer.offers.remove(&offer);
        }
    }

    unsafe fn fetch(&mut self, peer: Endpoint, key: Key, target: Region, token: Token) -> bool {
        let (offer, len) = (key.0[0], target.len as u64);
        let Some((peer, context)) = self.touch(peer.index()) else {
            return false;
        };
        let Some(connection) = peer.usable_connection() else {
            return false;
        };
        connection.inbox.expect(target, token);
        connection.say(context, Record::Fetch { offer, len });
        true
    }
}
