//! What a test holds: it attaches ranks, injects faults and reads counters.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use methane_transport::{Limits, ProcessId};

use crate::Sim;
use crate::fabric::Fabric;

/// How a simulated network behaves.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The sizes that its netmods report.
    pub limits: Limits,
    /// How many frames may be in flight from one rank to another before a send is busy.
    pub capacity: usize,
    /// Whether it offers direct transfers.
    pub direct: bool,
    /// The most polls by its receiver for which a frame is held back.
    pub delay: u64,
    /// The number of steps after which a run counts as a livelock.
    pub step_limit: u64,
}

impl Default for Options {
    /// Small enough that modest messages meet every protocol, and full links too.
    fn default() -> Self {
        Self {
            limits: Limits {
                frame: 4096,
                fragment: 1024,
                eager: 8192,
            },
            capacity: 8,
            direct: true,
            delay: 3,
            step_limit: 50_000_000,
        }
    }
}

/// What was sent from one rank to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Frames accepted.
    pub frames: u64,
    /// Bytes of payload in those frames.
    pub bytes: u64,
    /// Bytes moved by direct transfers.
    pub direct_bytes: u64,
}

/// How many communicators a rank's netmod was told of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Communicators {
    /// Those that it accepted.
    pub made: u64,
    /// Those since freed.
    pub freed: u64,
}

/// A simulated network. Clones refer to the same one.
#[derive(Clone)]
pub struct Network(Arc<Mutex<Fabric>>);

impl Network {
    /// An empty network, all of whose choices follow from `seed`.
    pub fn new(seed: u64, options: Options) -> Self {
        Self(Arc::new(Mutex::new(Fabric::new(seed, options))))
    }

    /// The netmod of one process. Others may send to it beforehand, and need no address.
    pub fn attach(&self, process: ProcessId) -> Sim {
        Sim::new(self.clone(), process)
    }

    /// Ends a process now. Each peer gets some prefix of its frames in flight, and then a loss.
    pub fn kill(&self, process: ProcessId) {
        let mut fabric = self.fabric();
        let node = fabric.node_of(process);
        fabric.kill(node);
    }

    /// Ends a process during [`run`](Self::run), at a seeded one of the next `steps` steps, or
    /// earlier if all wait. It survives if the run finishes first.
    pub fn kill_within(&self, process: ProcessId, steps: u64) {
        let mut fabric = self.fabric();
        let node = fabric.node_of(process);
        let step = fabric.steps + fabric.rng.u64(0..steps.max(1));
        fabric.doomed.insert((step, node));
    }

    /// Whether a process was killed, or dropped its netmod without closing it.
    pub fn is_dead(&self, process: ProcessId) -> bool {
        let mut fabric = self.fabric();
        let node = fabric.node_of(process);
        fabric.is_dead(node)
    }

    /// How many steps the scheduler has taken.
    pub fn steps(&self) -> u64 {
        self.fabric().steps
    }

    /// What one process has sent to another.
    pub fn traffic(&self, from: ProcessId, to: ProcessId) -> Traffic {
        let mut fabric = self.fabric();
        let (from, to) = (fabric.node_of(from), fabric.node_of(to));
        let link = fabric.nodes[from].links.get(&to);
        link.map(|link| link.traffic).unwrap_or_default()
    }

    /// Sender, receiver and traffic of every pair that has had any.
    pub fn all_traffic(&self) -> Vec<(ProcessId, ProcessId, Traffic)> {
        let nodes = &self.fabric().nodes;
        let links = nodes.iter().flat_map(|from| {
            (from.links.iter()).map(|(&to, link)| (from.process, nodes[to].process, link.traffic))
        });
        links.filter(|link| link.2 != Traffic::default()).collect()
    }

    /// Makes the netmod of `process` refuse new communicators, or accept them again.
    pub fn refuse_communicators(&self, process: ProcessId, refuse: bool) {
        let mut fabric = self.fabric();
        let node = fabric.node_of(process);
        fabric.nodes[node].refuses_communicators = refuse;
    }

    /// How many communicators the netmod of `process` was told of.
    pub fn communicators(&self, process: ProcessId) -> Communicators {
        let mut fabric = self.fabric();
        let node = fabric.node_of(process);
        fabric.nodes[node].communicators
    }

    pub(crate) fn fabric(&self) -> MutexGuard<'_, Fabric> {
        // Netmods are dropped while a failed test unwinds, and must not hide its message.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
