//! Reordering: which process should take which rank, so that neighbours share a node.
//!
//! The nodes are halved again and again, and the topology is cut to match. The result is used only
//! if it beats the order that the processes came in.

use rustc_hash::FxHashMap;

use super::Edge;
use super::bisection::Bisector;
use crate::Group;

/// Puts first the vertices that go to the first few of some nodes, whose sizes it is given, and
/// says how many nodes that is: at least one, and not all.
type Bisect<'a> = dyn FnMut(&mut [usize], &[usize]) -> usize + 'a;

/// The nodes that some ranks are on.
pub(super) struct Nodes {
    /// Each rank's node, numbered in order of appearance.
    of_rank: Vec<usize>,
    sizes: Vec<usize>,
}

impl Nodes {
    /// The nodes of the first `len` ranks, unless every order is as good as any other.
    pub fn of(group: &Group, len: usize) -> Option<Self> {
        if group.is_on_one_node() {
            return None;
        }
        let (mut numbers, mut sizes) = (FxHashMap::default(), Vec::new());
        let number = |member: methane_device::Member| {
            let node = *numbers.entry(member.node().id).or_insert(sizes.len());
            sizes.resize(numbers.len(), 0);
            sizes[node] += 1;
            node
        };
        let of_rank = group.map().iter().take(len).map(number).collect();
        (2..len)
            .contains(&sizes.len())
            .then_some(Self { of_rank, sizes })
    }

    /// For each vertex, the old rank of the process to take it, if that leaves less weight between
    /// nodes than there is now.
    pub fn improve(
        &self,
        edges: impl Iterator<Item = Edge> + Clone,
        bisect: &mut Bisect,
    ) -> Option<Vec<usize>> {
        let mut vertices = Vec::from_iter(0..self.of_rank.len());
        let mut ranks = vertices.clone();
        ranks.sort_by_key(|&rank| self.of_rank[rank]);
        divide(&mut vertices, &self.sizes, bisect);
        let mut order = vec![0; ranks.len()];
        for (vertex, rank) in vertices.into_iter().zip(ranks) {
            order[vertex] = rank;
        }

        let cut = |node: &dyn Fn(usize) -> usize| -> u64 {
            let crossing = edges
                .clone()
                .filter(|edge| node(edge.source) != node(edge.destination));
            crossing.map(|edge| u64::from(edge.weight)).sum()
        };
        let is_better =
            cut(&|vertex| self.of_rank[order[vertex]]) < cut(&|rank| self.of_rank[rank]);
        is_better.then_some(order)
    }

    /// The same, for a graph with no known geometry.
    pub fn improve_for_graph(&self, edges: &[Edge]) -> Option<Vec<usize>> {
        let mut bisector = Bisector::new(self.of_rank.len(), edges);
        self.improve(edges.iter().copied(), &mut |vertices, nodes| {
            let half = nodes.len() / 2;
            bisector.bisect(vertices, nodes[..half].iter().sum());
            half
        })
    }
}

/// Arranges `vertices` so that each node's are together, in the order of the nodes.
fn divide(vertices: &mut [usize], nodes: &[usize], bisect: &mut Bisect) {
    if nodes.len() == 1 {
        return vertices.sort_unstable();
    }
    let (first_nodes, other_nodes) = nodes.split_at(bisect(vertices, nodes));
    let (first, others) = vertices.split_at_mut(first_nodes.iter().sum());
    divide(first, first_nodes, bisect);
    divide(others, other_nodes, bisect);
}
