//! How a group lies on its nodes. Every member works out the same answer, with no message.

use std::collections::BTreeMap;

use methane_device::{Node, RankMap};

use super::pools::Pools;

/// What the choice of an algorithm needs to know of a group's placement.
#[derive(Debug)]
pub(crate) struct Locality {
    /// Whether some member's node has more ranks than cores.
    pub(super) crowded: bool,
    /// `None` if there is one node, or one rank on each.
    nodes: Option<Box<Nodes>>,
    /// `None` unless there is one node, which is crowded.
    pub(super) pools: Option<Pools>,
}

/// A group as two levels. Nodes are numbered in the order of their leaders, their lowest ranks.
#[derive(Debug)]
pub(super) struct Nodes {
    /// The ranks on this process's node.
    pub mates: Circle,
    /// The leaders. The position is that of this process's node.
    pub leaders: Circle,
    /// How many ranks each node has.
    pub sizes: Vec<u32>,
    /// Whether each node's ranks are consecutive.
    pub in_order: bool,
    numbers: BTreeMap<u64, usize>,
}

/// Some members of a group, in its order, and this process's place among them.
#[derive(Debug)]
pub(super) struct Circle {
    pub members: RankMap,
    pub position: usize,
}

static FLAT: [Locality; 2] = [Locality::one_level(false), Locality::one_level(true)];

impl Locality {
    /// The locality of `group`, as its member `rank` needs it. Constant time on one node.
    pub(crate) fn of(group: &RankMap, rank: usize) -> Self {
        if let Some(node) = only_node(group) {
            return Self {
                pools: Pools::of(group, node.crowded_cpus),
                ..Self::one_level(node.is_crowded())
            };
        }
        let nodes = Nodes::of(group, rank);
        let has_two_levels = (2..group.len()).contains(&nodes.sizes.len());
        let is_together = nodes.sizes.len() == 1 && group.tables().len() == 1;
        Self {
            crowded: group.iter().any(|member| member.node().is_crowded()),
            nodes: has_two_levels.then(|| Box::new(nodes)),
            pools: is_together
                .then(|| Pools::of(group, group.member(0).node().crowded_cpus))
                .flatten(),
        }
    }

    const fn one_level(crowded: bool) -> Self {
        Self {
            crowded,
            nodes: None,
            pools: None,
        }
    }

    pub(super) fn flat(crowded: bool) -> &'static Self {
        &FLAT[usize::from(crowded)]
    }

    pub(super) fn is_one_crowded_node(group: &RankMap) -> bool {
        let node = group.member(0).node();
        node.is_crowded() && (only_node(group).is_some() || group.iter().all(|m| m.node() == node))
    }

    #[inline(always)]
    pub(super) fn two_levels(&self) -> Option<&Nodes> {
        self.nodes.as_deref()
    }

    /// For the pooled algorithm, which is never chosen without them.
    pub(super) fn pools(&self) -> &Pools {
        self.pools.as_ref().expect("the group has pools")
    }

    /// For a node-aware algorithm, which is never chosen for one level.
    pub(super) fn nodes(&self) -> &Nodes {
        self.two_levels().expect("the group has two levels")
    }
}

fn only_node(group: &RankMap) -> Option<Node> {
    match group.tables() {
        [table] => table.only_node(),
        _ => None,
    }
}

impl Nodes {
    fn of(group: &RankMap, rank: usize) -> Self {
        let (mut numbers, mut leaders, mut sizes) = (BTreeMap::new(), Vec::new(), Vec::new());
        let mut in_order = true;
        for member in group.iter() {
            let number = *numbers.entry(member.node().id).or_insert_with(|| {
                leaders.push(member);
                sizes.push(0);
                sizes.len() - 1
            });
            sizes[number] += 1;
            in_order &= number + 1 == sizes.len();
        }
        let here = group.member(rank).node().id;
        let mates = |ranks| group.iter().take(ranks).filter(|m| m.node().id == here);
        Self {
            mates: Circle {
                members: mates(group.len()).collect(),
                position: mates(rank).count(),
            },
            leaders: Circle {
                members: leaders.into_iter().collect(),
                position: numbers[&here],
            },
            sizes,
            in_order,
            numbers,
        }
    }

    /// The number of the node of `rank`, and its position there if that node is this process's.
    pub fn find(&self, group: &RankMap, rank: usize) -> (usize, Option<usize>) {
        let member = group.member(rank);
        let position = self.mates.members.rank_of(member.id());
        (self.numbers[&member.node().id], position)
    }
}
