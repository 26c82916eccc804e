//! The state that all ranks share: who lives, and what is on its way to whom.
//!
//! Each node keeps its own time, counted in its polls. An event is due at a seeded time, but never
//! before an earlier one from the same sender.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use methane_transport::{Header, ProcessId, Region};

use crate::{Communicators, Options, Traffic};

/// An index into [`Fabric::nodes`].
pub type NodeId = usize;

/// Something that a node learns from, or about, another.
pub enum Event {
    Frame(Header, Vec<u8>),
    /// The time has come to copy the other node's offer with this number.
    Fetch(u64),
    /// The other node has copied this node's offer with this number.
    Fetched(u64),
    Lost,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Life {
    #[default]
    Alive,
    Closed,
    Dead,
}

/// One direction between two nodes.
#[derive(Default)]
pub struct Link {
    pub traffic: Traffic,
    in_flight: usize,
    last_due: u64,
    /// How many more frames arrive, once the sender was killed.
    survivors: Option<usize>,
}

pub struct Node {
    pub process: ProcessId,
    pub life: Life,
    pub polls: u64,
    /// Events with their senders, by due time and then by order of posting.
    pub inbox: BTreeMap<(u64, u64), (NodeId, Event)>,
    pub links: BTreeMap<NodeId, Link>,
    /// The nodes to tell when this one dies.
    pub watchers: BTreeSet<NodeId>,
    pub offers: BTreeMap<u64, Region>,
    pub communicators: Communicators,
    pub refuses_communicators: bool,
}

pub struct Fabric {
    pub seed: u64,
    pub options: Options,
    pub rng: fastrand::Rng,
    pub nodes: Vec<Node>,
    /// Nodes that were given something to do since the scheduler last looked.
    pub woken: BTreeSet<NodeId>,
    /// Deaths to come, by step.
    pub doomed: BTreeSet<(u64, NodeId)>,
    pub steps: u64,
    serial: u64,
    by_process: HashMap<ProcessId, NodeId>,
}

impl Fabric {
    pub fn new(seed: u64, options: Options) -> Self {
        Self {
            seed,
            options,
            rng: fastrand::Rng::with_seed(seed),
            nodes: Vec::new(),
            woken: BTreeSet::new(),
            doomed: BTreeSet::new(),
            steps: 0,
            serial: 0,
            by_process: HashMap::new(),
        }
    }

    /// The node of a process, made when it is first named.
    pub fn node_of(&mut self, process: ProcessId) -> NodeId {
        *self.by_process.entry(process).or_insert_with(|| {
            self.nodes.push(Node {
                process,
                life: Life::Alive,
                polls: 0,
                inbox: BTreeMap::new(),
                links: BTreeMap::new(),
                watchers: BTreeSet::new(),
                offers: BTreeMap::new(),
                communicators: Communicators::default(),
                refuses_communicators: false,
            });
            self.nodes.len() - 1
        })
    }

    pub fn is_dead(&self, node: NodeId) -> bool {
        self.nodes[node].life == Life::Dead
    }

    /// A number that was never returned before.
    pub fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn link(&mut self, from: NodeId, to: NodeId) -> &mut Link {
        self.nodes[from].links.entry(to).or_default()
    }

    /// Queues an event for `to`, unless that has gone.
    pub fn post(&mut self, from: NodeId, to: NodeId, event: Event) {
        if self.nodes[to].life != Life::Alive {
            return;
        }
        let earliest = self.nodes[to].polls + 1 + self.rng.u64(0..=self.options.delay);
        let serial = self.next_serial();
        let link = self.link(from, to);
        link.last_due = link.last_due.max(earliest);
        link.in_flight += usize::from(matches!(event, Event::Frame(..)));
        let due = link.last_due;
        self.nodes[to].inbox.insert((due, serial), (from, event));
        self.woken.insert(to);
    }

    /// Whether a frame would be accepted. Those for a node that has gone are swallowed.
    pub fn has_room(&mut self, from: NodeId, to: NodeId) -> bool {
        self.nodes[to].life != Life::Alive || self.link(from, to).in_flight < self.options.capacity
    }

    /// The next event that is due at `node`, with its sender.
    pub fn take(&mut self, node: NodeId) -> Option<(NodeId, Event)> {
        loop {
            let Node { inbox, polls, .. } = &mut self.nodes[node];
            let due = inbox.first_entry().filter(|next| next.key().0 <= *polls)?;
            let (from, event) = due.remove();
            // A node that took something may have more to do, whatever its step says.
            self.woken.insert(node);
            if !matches!(event, Event::Frame(..)) || self.frame_arrives(from, node) {
                return Some((from, event));
            }
        }
    }

    /// Frees a frame's room on its link, and says whether it outlived its sender.
    fn frame_arrives(&mut self, from: NodeId, to: NodeId) -> bool {
        if !self.has_room(from, to) {
            self.woken.insert(from);
        }
        let link = self.link(from, to);
        link.in_flight -= 1;
        let survivors = link.survivors;
        link.survivors = survivors.map(|count| count.saturating_sub(1));
        survivors != Some(0)
    }

    /// Sees to it that `observer` hears of the death of `target`, past or future.
    pub fn watch(&mut self, observer: NodeId, target: NodeId) {
        if self.nodes[target].watchers.insert(observer) && self.is_dead(target) {
            self.post(target, observer, Event::Lost);
        }
    }

    pub fn kill(&mut self, node: NodeId) {
        if self.nodes[node].life == Life::Alive {
            for link in self.nodes[node].links.values_mut() {
                link.survivors = Some(self.rng.usize(0..=link.in_flight));
            }
            self.end(node, Life::Dead);
        }
    }

    /// Takes a node off the network, closed or dead.
    pub fn end(&mut self, node: NodeId, life: Life) {
        let ended = &mut self.nodes[node];
        if ended.life != Life::Alive {
            return;
        }
        ended.life = life;
        ended.offers.clear();
        // Senders that found their link full may go on.
        let unread = std::mem::take(&mut ended.inbox).into_values();
        self.woken.extend(unread.map(|(from, _)| from));
        if life == Life::Dead {
            for watcher in ended.watchers.clone() {
                self.post(node, watcher, Event::Lost);
            }
        }
    }
}
