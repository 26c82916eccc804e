//! One rank's end of the simulated network.

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;

use methane_transport::{
    Direct, Endpoint, Error, Flow, Header, Key, Limits, Netmod, ProcessId, Region, Sent, Sink,
    Sleep, Token, Transport,
};

use crate::fabric::{Event, Life, NodeId};
use crate::{Network, Options};

/// The most events that one poll delivers.
const BATCH: usize = 64;

struct Peer {
    node: NodeId,
    lost: bool,
    /// Offers to the peer, by number.
    offers: BTreeMap<u64, Token>,
    /// Fetches from the peer, by the number of its offer.
    fetches: BTreeMap<u64, (Region, Token)>,
}

/// The netmod of one simulated process, from [`Network::attach`].
pub struct Sim {
    network: Network,
    node: NodeId,
    options: Options,
    peers: Vec<Peer>,
    endpoints: BTreeMap<NodeId, Endpoint>,
    /// Numbers given back by `disconnect`. They are reused, to catch callers that keep one.
    spare: Vec<Endpoint>,
}

impl Sim {
    pub(crate) fn new(network: Network, process: ProcessId) -> Self {
        let node = network.fabric().node_of(process);
        let options = network.fabric().options;
        Self {
            network,
            node,
            options,
            peers: Vec::new(),
            endpoints: BTreeMap::new(),
            spare: Vec::new(),
        }
    }

    fn add_peer(&mut self, node: NodeId) -> Endpoint {
        self.network.fabric().watch(self.node, node);
        let peer = Peer {
            node,
            lost: false,
            offers: BTreeMap::new(),
            fetches: BTreeMap::new(),
        };
        let endpoint = (self.spare.pop()).unwrap_or(Endpoint(self.peers.len() as u32));
        match self.peers.get_mut(endpoint.index()) {
            Some(slot) => *slot = peer,
            None => self.peers.push(peer),
        }
        self.endpoints.insert(node, endpoint);
        endpoint
    }

    fn deliver(&mut self, from: NodeId, event: Event, sink: &mut dyn Sink) -> Flow {
        let endpoint = match (self.endpoints.get(&from), &event) {
            (Some(&endpoint), _) => endpoint,
            (None, Event::Frame(..)) => {
                let endpoint = self.add_peer(from);
                let process = self.network.fabric().nodes[from].process;
                sink.connected(endpoint, process);
                endpoint
            }
            (None, _) => return Flow::Continue,
        };
        let peer = &mut self.peers[endpoint.index()];
        match event {
            _ if peer.lost => {}
            Event::Frame(header, payload) => return sink.frame(endpoint, &header, &payload),
            Event::Fetch(offer) => {
                if let Some((target, token)) = peer.fetches.remove(&offer) {
                    sink.transferred(token, self.copy(from, offer, target));
                }
            }
            Event::Fetched(offer) => {
                if let Some(token) = peer.offers.remove(&offer) {
                    sink.transferred(token, Ok(()));
                }
            }
            Event::Lost => {
                peer.lost = true;
                let fetches = peer.fetches.values().map(|(_, token)| token);
                for &token in peer.offers.values().chain(fetches) {
                    sink.transferred(token, Err(Error::PeerLost));
                }
                sink.lost(endpoint, Error::PeerLost);
            }
        }
        Flow::Continue
    }

    fn copy(&self, owner: NodeId, offer: u64, target: Region) -> Result<(), Error> {
        let mut fabric = self.network.fabric();
        let source = (fabric.nodes[owner].offers.remove(&offer)).ok_or(Error::PeerLost)?;
        assert!(target.len <= source.len, "a fetch exceeds its offer");
        // SAFETY: an offer leaves the fabric, whose lock is held, before its owner may reuse it,
        // and the target is lent until its token is reported.
        unsafe { std::ptr::copy(source.start, target.start, target.len) };
        fabric.link(owner, self.node).traffic.direct_bytes += target.len as u64;
        fabric.post(self.node, owner, Event::Fetched(offer));
        Ok(())
    }
}

impl Transport for Sim {
    fn name(&self) -> &'static str {
        "sim"
    }

    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    fn limits(&self) -> Limits {
        self.options.limits
    }

    fn connect(&mut self, peer: ProcessId, _address: &[u8]) -> Result<Endpoint, Error> {
        let node = self.network.fabric().node_of(peer);
        let known = self.endpoints.get(&node).copied();
        Ok(known.unwrap_or_else(|| self.add_peer(node)))
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        assert!(len <= self.options.limits.frame, "a frame of {len} bytes");
        let to = self.peers[to.index()].node;
        if !self.network.fabric().has_room(self.node, to) {
            return Sent::Busy;
        }
        let mut payload = vec![0; len];
        fill(&mut payload);
        let mut fabric = self.network.fabric();
        if fabric.nodes[self.node].life == Life::Alive {
            fabric.watch(self.node, to);
            let traffic = &mut fabric.link(self.node, to).traffic;
            traffic.frames += 1;
            traffic.bytes += len as u64;
            fabric.post(self.node, to, Event::Frame(header, payload));
        }
        Sent::Done
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.network.fabric().nodes[self.node].polls += 1;
        for delivered in 0..BATCH {
            let Some((from, event)) = self.network.fabric().take(self.node) else {
                return delivered > 0;
            };
            if self.deliver(from, event, sink) == Flow::Pause {
                break;
            }
        }
        true
    }

    fn has_pending_work(&self) -> bool {
        (self.peers.iter()).any(|peer| !peer.lost && !peer.fetches.is_empty())
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn begin_sleep(&mut self) -> Sleep {
        // With no handle to wake it, a rank on a thread of its own has to keep polling.
        Sleep::No
    }

    fn end_sleep(&mut self) {}

    fn disconnect(&mut self, endpoint: Endpoint) {
        let node = self.peers[endpoint.index()].node;
        if self.endpoints.remove(&node).is_some() {
            self.spare.push(endpoint);
            let mut fabric = self.network.fabric();
            fabric.nodes[node].watchers.remove(&self.node);
            fabric.nodes[self.node].watchers.remove(&node);
        }
    }

    fn close(&mut self) {
        self.network.fabric().end(self.node, Life::Closed);
    }

    fn direct(&mut self) -> Option<&mut dyn Direct> {
        self.options.direct.then_some(self)
    }

    fn communicator_made(&mut self, _id: u128, _size: usize) -> Result<(), Error> {
        let node = &mut self.network.fabric().nodes[self.node];
        if node.refuses_communicators {
            let cause = "the simulated netmod refuses communicators";
            return Err(Error::Unavailable(cause.into()));
        }
        node.communicators.made += 1;
        Ok(())
    }

    fn communicator_freed(&mut self, _id: u128) {
        self.network.fabric().nodes[self.node].communicators.freed += 1;
    }
}

impl Netmod for Sim {}

impl Direct for Sim {
    unsafe fn expose(&mut self, peer: Endpoint, source: Region, token: Token) -> Option<Key> {
        let peer = &mut self.peers[peer.index()];
        let mut fabric = self.network.fabric();
        if peer.lost || fabric.is_dead(self.node) {
            return None;
        }
        let offer = fabric.next_serial();
        fabric.nodes[self.node].offers.insert(offer, source);
        peer.offers.insert(offer, token);
        Some(Key([offer, 0, 0]))
    }

    fn withdraw(&mut self, peer: Endpoint, Key([offer, ..]): Key) {
        self.peers[peer.index()].offers.remove(&offer);
        self.network.fabric().nodes[self.node].offers.remove(&offer);
    }

    unsafe fn fetch(&mut self, peer: Endpoint, key: Key, target: Region, token: Token) -> bool {
        let (peer, offer) = (&mut self.peers[peer.index()], key.0[0]);
        if !peer.lost {
            peer.fetches.insert(offer, (target, token));
            (self.network.fabric()).post(peer.node, self.node, Event::Fetch(offer));
        }
        !peer.lost
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        self.network.fabric().end(self.node, Life::Dead);
    }
}
