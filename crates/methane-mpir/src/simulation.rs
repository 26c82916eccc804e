//! Whole jobs in one thread, under a seeded scheduler, for tests.
//!
//! A simulated rank must await its operations: a blocking call would stop every rank.
//!
//! ```
//! use methane_mpir::simulation::Simulation;
//!
//! // SAFETY: each operation is awaited.
//! let machine = unsafe { Simulation::new(7) };
//! let ranks = machine.run(100, async |world| {
//!     world.barrier().await.unwrap();
//!     world.rank()
//! });
//! assert_eq!(ranks, Vec::from_iter(0..100));
//! ```

use methane_device::simulation::{self, Program};
pub use methane_device::simulation::{Network, Options, Stuck, Traffic};
use methane_device::{Node, WorldId};
use methane_settings::Settings;

use crate::{Comm, Process, World};

/// A simulated machine.
pub struct Simulation {
    /// What joins its processes.
    pub network: Network,
    /// The settings of the worlds that are made from now on.
    pub settings: Settings,
    /// How many consecutive ranks of those worlds share a node.
    pub ranks_per_node: usize,
    /// Whether their nodes count as having more ranks than cores.
    pub crowded: bool,
    worlds: std::cell::Cell<u64>,
}

impl Simulation {
    /// A machine with one rank on each node.
    ///
    /// # Safety
    /// As for [`Device::new`](methane_device::Device::new).
    pub unsafe fn new(seed: u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::on(Network::new(seed, Options::default())) }
    }

    /// The same, on a given network.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn on(network: Network) -> Self {
        Self {
            network,
            settings: Settings::default(),
            ranks_per_node: 1,
            crowded: false,
            worlds: 0.into(),
        }
    }

    /// A new world: each rank's `MPI_COMM_WORLD`.
    pub fn world(&self, ranks: usize) -> Vec<Comm> {
        let node = |rank: usize| self.node(rank / self.ranks_per_node);
        self.world_on(&(0..ranks).map(node).collect::<Vec<_>>())
    }

    /// One of its nodes. A crowded one has three cores.
    pub fn node(&self, id: usize) -> Node {
        Node {
            id: id as u64,
            crowded_cpus: if self.crowded { 3 } else { 0 },
        }
    }

    /// A new world whose ranks are on the given nodes.
    pub fn world_on(&self, nodes: &[Node]) -> Vec<Comm> {
        self.worlds.set(self.worlds.get() + 1);
        // SAFETY: the promise that was made for the machine.
        let devices =
            unsafe { simulation::world(&self.network, WorldId(self.worlds.get()), nodes) };
        let open = |device| World::open(&Process::new(device, self.settings.clone()));
        let worlds = devices.into_iter().map(open);
        worlds
            .map(|world| world.expect("the network accepts it").comm)
            .collect()
    }

    /// Runs `program` on each rank of a new world.
    ///
    /// # Panics
    /// If a rank hangs or is killed.
    pub fn run<T>(&self, ranks: usize, program: impl AsyncFn(&Comm) -> T) -> Vec<T> {
        let outputs = self
            .run_on(&self.world(ranks), program)
            .expect("no rank hangs");
        outputs
            .into_iter()
            .map(|output| output.expect("no rank is killed"))
            .collect()
    }

    /// Runs `program` once for each communicator, each of another process, of any worlds. A rank
    /// that was killed gives `None`.
    pub fn run_on<T>(
        &self,
        comms: &[Comm],
        program: impl AsyncFn(&Comm) -> T,
    ) -> Result<Vec<Option<T>>, Stuck> {
        let programs = comms
            .iter()
            .map(|comm| (comm.device(), Box::pin(program(comm)) as Program<T>));
        simulation::run(&self.network, programs)
    }
}

/// A machine for this crate's tests.
#[cfg(test)]
pub(crate) fn machine(seed: u64) -> Simulation {
    // SAFETY: the tests leak no future, and share no buffer.
    unsafe { Simulation::new(seed) }
}
