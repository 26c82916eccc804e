//! What the engine keeps for each process that it has talked to.

use std::collections::{BTreeMap, VecDeque};

use methane_transport::{Endpoint, Key, ProcessId};

use super::wire::{Delivery, Frame, Mark};
use super::{Fault, RequestId, State};
use crate::matching::MessageId;

/// What storing a message costs its receiver, beyond the payload.
pub const MESSAGE_OVERHEAD: usize = 256;

/// The smallest window.
const LEAST_WINDOW: usize = 256 << 10;

/// The unreceived bytes that a process may have at one peer: a share of 64 MiB, within bounds.
pub(super) fn credit_window(world_size: u32) -> usize {
    ((64 << 20) / world_size.max(1) as usize).clamp(LEAST_WINDOW, 4 << 20)
}

/// Indexes the engine's peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PeerId(pub u32);

/// Something to be done on a peer's transport, as soon as there is room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outgoing {
    /// A frame with no payload.
    Control(Frame),
    /// A send whose protocol is not yet chosen.
    Message(RequestId, Mark),
    /// A send's announcement.
    Announce(RequestId, Mark, Delivery),
    /// The data of a send just announced as pushed.
    Push(RequestId),
    /// A matched message to ask for: directly if that can be done, or else as a stream.
    Fetch {
        send: RequestId,
        receive: RequestId,
        key: Option<Key>,
    },
    /// An offer that the receiver did not take up.
    Withdraw(Key),
}

/// Where the pieces of the message that a peer is pushing go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arriving {
    Nothing,
    Receive(RequestId),
    Stored(MessageId),
}

pub(super) struct Peer {
    pub process: ProcessId,
    pub link: usize,
    pub endpoint: Endpoint,
    /// The bytes that may still be sent before their receives are known to be posted.
    pub credit: usize,
    /// The frames to it and from it, by which a deadlock is told from a slow network.
    pub sent: u64,
    pub received: u64,
    /// The credit that the peer has spent on messages that are now received.
    pub owed: usize,
    /// It is returned once it is this much, since on a network each return costs a system call.
    credit_batch: usize,
    /// In order. A short send bypasses it when it is empty.
    pub outbox: VecDeque<Outgoing>,
    /// Accepted sends and their receives. They yield to the outbox, so a huge one delays nothing.
    pub streams: VecDeque<(RequestId, RequestId)>,
    /// Whether it is on the list of peers with something to send.
    pub listed: bool,
    pub arriving: Arriving,
    /// How many requests and stored messages name it.
    pub uses: usize,
    /// Why nothing more can be sent to it. A lost peer has no credit.
    pub lost: Option<Fault>,
    /// Whether it has left in order, and so will answer nothing more.
    pub has_closed: bool,
}

impl Peer {
    pub fn new(process: ProcessId, link: usize, endpoint: Endpoint, state: &State) -> Self {
        let credit = state.credit_window;
        // Another world has a window of its own, which may be the smallest.
        let same_world = state.world == Some(process.world);
        Self {
            process,
            link,
            endpoint,
            credit,
            sent: 0,
            received: 0,
            owed: 0,
            credit_batch: if same_world { credit } else { LEAST_WINDOW } / 4,
            outbox: VecDeque::new(),
            streams: VecDeque::new(),
            listed: false,
            arriving: Arriving::Nothing,
            uses: 0,
            lost: None,
            has_closed: false,
        }
    }

    /// Notes that a message of `len` bytes needs no more storing. Says whether to return credit.
    #[inline(always)]
    pub fn consumed(&mut self, len: usize) -> bool {
        self.owed += len + MESSAGE_OVERHEAD;
        self.is_owed()
    }

    #[inline(always)]
    pub fn is_owed(&self) -> bool {
        self.owed >= self.credit_batch
    }
}

/// The engine's peers. A slot is reused only when nothing names it.
#[derive(Default)]
pub(super) struct Peers {
    slots: Vec<Peer>,
    free: Vec<PeerId>,
    by_process: BTreeMap<ProcessId, PeerId>,
}

impl Peers {
    pub fn insert(&mut self, peer: Peer) -> PeerId {
        let process = peer.process;
        let id = self.free.pop().unwrap_or(PeerId(self.slots.len() as u32));
        match self.slots.get_mut(id.0 as usize) {
            Some(slot) => *slot = peer,
            None => self.slots.push(peer),
        }
        self.by_process.insert(process, id);
        id
    }

    pub fn remove(&mut self, id: PeerId) {
        self.by_process.remove(&self.slots[id.0 as usize].process);
        self.free.push(id);
    }

    pub fn find(&self, process: ProcessId) -> Option<PeerId> {
        self.by_process.get(&process).copied()
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = (ProcessId, PeerId)> {
        self.by_process.iter().map(|(&process, &id)| (process, id))
    }
}

impl std::ops::Index<PeerId> for Peers {
    type Output = Peer;

    #[inline(always)]
    fn index(&self, id: PeerId) -> &Peer {
        &self.slots[id.0 as usize]
    }
}

impl std::ops::IndexMut<PeerId> for Peers {
    #[inline(always)]
    fn index_mut(&mut self, id: PeerId) -> &mut Peer {
        &mut self.slots[id.0 as usize]
    }
}
