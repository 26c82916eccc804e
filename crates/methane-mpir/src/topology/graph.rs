//! Graph topologies. Every process has the whole graph, so making one takes no message.

use super::placement::Nodes;
use super::{Edge, Topology};
use crate::{Comm, Result, ensure};

/// A graph, in the standard's form. Its nodes are ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    index: Vec<usize>,
    edges: Vec<usize>,
}

impl Graph {
    /// The graph in which the neighbours of node n are `edges[index[n - 1]..index[n]]`.
    pub fn new(index: Vec<usize>, edges: Vec<usize>) -> Result<Self> {
        let (size, count) = (index.len(), edges.len());
        let end = Self::count_edges(&index)?;
        ensure!(
            end == count,
            Arg,
            "the index ends at {end}, but there are {count} edges"
        );
        for (position, &node) in edges.iter().enumerate() {
            ensure!(
                node < size,
                Arg,
                "edge {position} leads to {node}, in a graph of {size} nodes"
            );
        }
        Ok(Self { index, edges })
    }

    /// How many edges a graph with this index has.
    pub fn count_edges(index: &[usize]) -> Result<usize> {
        index.iter().enumerate().try_fold(0, |start, (node, &end)| {
            ensure!(
                start <= end,
                Arg,
                "the index falls from {start} to {end} at node {node}"
            );
            Ok(end)
        })
    }

    /// For each node, how many neighbours it and the nodes before it have.
    pub fn index(&self) -> &[usize] {
        &self.index
    }

    /// The neighbours of each node in turn.
    pub fn edges(&self) -> &[usize] {
        &self.edges
    }

    /// How many nodes it has.
    pub fn size(&self) -> usize {
        self.index.len()
    }

    /// The neighbours of a rank.
    pub fn neighbours(&self, rank: usize) -> Result<&[usize]> {
        let (given, size) = (rank as isize, self.size());
        ensure!(
            rank < size,
            Rank,
            "there is no rank {given} in a graph of {size} nodes"
        );
        Ok(self.around(rank))
    }

    pub(super) fn around(&self, rank: usize) -> &[usize] {
        let start = rank.checked_sub(1).map_or(0, |before| self.index[before]);
        &self.edges[start..self.index[rank]]
    }
}

impl Comm {
    /// A communicator of its first ranks, joined as in `graph`. The others get none. With `reorder`,
    /// they are renumbered if that puts more neighbours on one node.
    pub fn create_graph(&self, graph: Graph, reorder: bool) -> Result<Option<Self>> {
        let (sequence, len) = (self.next_sequence(), graph.size());
        if !self.is_among_first(len)? {
            return self.check_not_revoked().map(|()| None);
        }
        let order = reorder.then(|| self.order_for_graph(&graph)).flatten();
        self.arranged(sequence, len, order, Topology::Graph(graph))
            .map(Some)
    }

    /// The rank that reordering would give this process in `graph`.
    pub fn map_graph(&self, graph: &Graph) -> Result<Option<usize>> {
        Ok(self
            .is_among_first(graph.size())?
            .then(|| self.rank_in(self.order_for_graph(graph))))
    }

    fn order_for_graph(&self, graph: &Graph) -> Option<Vec<usize>> {
        let nodes = Nodes::of(self.group(), graph.size())?;
        let edges = (0..graph.size()).flat_map(|source| {
            let edge = move |&destination| Edge {
                source,
                destination,
                weight: 1,
            };
            graph.around(source).iter().map(edge)
        });
        nodes.improve_for_graph(&Vec::from_iter(edges))
    }
}
