//! Virtual topologies: who neighbours whom in a communicator.

mod bisection;
mod cartesian;
mod dims;
mod distributed;
mod graph;
mod placement;

use std::sync::{Arc, OnceLock};

pub use cartesian::{Axis, Grid};
pub use dims::balance_dims;
pub use distributed::{Adjacency, Edge, Neighbour};
pub use graph::Graph;

use crate::{Comm, Error, Result, ensure, error};

/// A communicator's topology.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topology {
    /// A grid or a torus.
    Cartesian(Grid),
    /// A graph that every process knows in full.
    Graph(Graph),
    /// This process's part of a distributed graph.
    Distributed(Adjacency),
}

/// The ranks that a neighbourhood collective talks to, in the order of its blocks. `None` is beyond
/// the end of an open axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbours {
    /// Where each received block comes from.
    pub sources: Vec<Option<usize>>,
    /// Where each sent block goes.
    pub destinations: Vec<Option<usize>>,
    /// Whether both lists are each axis's lower and upper neighbour, so that block s arrives as
    /// block s xor 1. In a graph, the edges between two processes match in list order.
    pub cartesian: bool,
}

/// What a communicator and its duplicates share.
pub(crate) struct Attached {
    topology: Topology,
    neighbours: OnceLock<Neighbours>,
}

impl Topology {
    fn neighbours(&self, rank: usize) -> Neighbours {
        let ranks = |list: &[Neighbour]| list.iter().map(|other| Some(other.rank)).collect();
        let both = |list: Vec<_>| (list.clone(), list);
        let (sources, destinations) = match self {
            Self::Cartesian(grid) => both(grid.around(rank).collect()),
            Self::Graph(graph) => both(graph.around(rank).iter().copied().map(Some).collect()),
            Self::Distributed(own) => (ranks(&own.sources), ranks(&own.destinations)),
        };
        Neighbours {
            sources,
            destinations,
            cartesian: matches!(self, Self::Cartesian(_)),
        }
    }

    fn attach(self) -> Option<Arc<Attached>> {
        Some(Arc::new(Attached {
            topology: self,
            neighbours: OnceLock::new(),
        }))
    }
}

impl Comm {
    /// Its topology, if it has one.
    #[inline]
    pub fn topology(&self) -> Option<&Topology> {
        self.attached().map(|attached| &attached.topology)
    }

    /// This process's neighbours in its topology.
    #[inline]
    pub fn neighbours(&self) -> Result<&Neighbours> {
        let Attached {
            topology,
            neighbours,
        } = self.attached().ok_or_else(|| lacks("a"))?;
        Ok(neighbours.get_or_init(|| topology.neighbours(self.rank())))
    }

    /// Its Cartesian topology.
    #[inline]
    pub fn grid(&self) -> Result<&Grid> {
        match self.topology() {
            Some(Topology::Cartesian(grid)) => Ok(grid),
            _ => Err(lacks("a Cartesian")),
        }
    }

    /// Its graph topology.
    pub fn graph(&self) -> Result<&Graph> {
        match self.topology() {
            Some(Topology::Graph(graph)) => Ok(graph),
            _ => Err(lacks("a graph")),
        }
    }

    /// This process's part of its distributed graph topology.
    pub fn adjacency(&self) -> Result<&Adjacency> {
        match self.topology() {
            Some(Topology::Distributed(adjacency)) => Ok(adjacency),
            _ => Err(lacks("a distributed graph")),
        }
    }

    /// Checks that it can hold a topology of so many processes, and tells if this is one of them.
    pub fn is_among_first(&self, len: usize) -> Result<bool> {
        self.check_intra()?;
        let size = self.size();
        ensure!(
            len <= size,
            Arg,
            "a topology of {len} does not fit a communicator of {size}"
        );
        Ok(self.rank() < len)
    }

    /// The communicator of its first `len` ranks, which hold this process, in the given order.
    fn arranged(
        &self,
        sequence: u64,
        len: usize,
        order: Option<Vec<usize>>,
        topology: Topology,
    ) -> Result<Self> {
        let whole = self.group();
        let group = match order {
            Some(order) => whole.pick(order),
            None if len == whole.size() => whole.clone(),
            None => whole.part(whole.map().strided(0, 1, len)),
        };
        self.child(sequence, group, topology.attach())
    }

    /// This process's rank in that communicator.
    fn rank_in(&self, order: Option<Vec<usize>>) -> usize {
        let moved = order.and_then(|order| order.iter().position(|&old| old == self.rank()));
        moved.unwrap_or(self.rank())
    }
}

fn lacks(kind: &str) -> Error {
    error!(Topology, "the communicator does not have {kind} topology")
}
