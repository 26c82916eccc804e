//! Which ranks aggregate. Every rank works out the same answer, with no message.

use std::collections::HashMap;

use methane_mpir::Group;

/// More aggregators than this gain nothing on one node, whose kernel writes to a file in turn.
const MOST_ON_ONE_NODE: usize = 8;

pub struct Placement {
    /// The first rank of each node, then the second of each, and so on.
    order: Vec<usize>,
    nodes: usize,
}

impl Placement {
    pub fn of(group: &Group) -> Self {
        let mut seen = HashMap::new();
        let place_on_node = |member: methane_mpir::device::Member<'_>| {
            *seen
                .entry(member.node().id)
                .and_modify(|place| *place += 1)
                .or_insert(0_usize)
        };
        let places: Vec<_> = group.map().iter().map(place_on_node).collect();
        let mut order: Vec<_> = (0..group.size()).collect();
        order.sort_by_key(|&rank| places[rank]);
        Self {
            order,
            nodes: seen.len(),
        }
    }

    pub fn usual_aggregators(&self) -> usize {
        match self.nodes {
            1 => self.order.len().min(MOST_ON_ONE_NODE),
            nodes => nodes,
        }
    }

    /// So many ranks, spread over the nodes.
    pub fn aggregators(&self, count: usize) -> &[usize] {
        &self.order[..count.clamp(1, self.order.len())]
    }

    pub fn is_one_node(&self) -> bool {
        self.nodes == 1
    }
}
