//! Which node each rank is on, in space that grows with the nodes and not with the ranks.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

/// Consecutive ranks on one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Run {
    first_rank: u32,
    node: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Node {
    leader: u32,
    ranks: u32,
}

/// The node of each rank. Nodes are numbered in the order of their lowest ranks.
///
/// Launchers deal ranks out in blocks, round and round the nodes, so only one round is stored.
/// The methods panic for a rank or node that is not in the job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    period: u32,
    runs: Vec<Run>,
    nodes: Vec<Node>,
}

impl Placement {
    /// Places each rank in turn by a label, such as its host's name, that ranks on a node share.
    pub fn from_labels<L: Hash + Eq>(labels: impl IntoIterator<Item = L>) -> Self {
        let mut numbers = HashMap::new();
        let node_of_rank = labels.into_iter().map(|label| {
            let next = numbers.len() as u32;
            *numbers.entry(label).or_insert(next)
        });
        Self::compress(&node_of_rank.collect::<Vec<_>>())
    }

    fn compress(node_of_rank: &[u32]) -> Self {
        let period = shortest_period(node_of_rank) as u32;
        let (mut runs, mut nodes) = (Vec::<Run>::new(), Vec::new());
        for (rank, &node) in (0..).zip(node_of_rank) {
            if node as usize == nodes.len() {
                nodes.push(Node {
                    leader: rank,
                    ranks: 0,
                });
            }
            nodes[node as usize].ranks += 1;
            if rank < period && runs.last().is_none_or(|run| run.node != node) {
                runs.push(Run {
                    first_rank: rank,
                    node,
                });
            }
        }
        Self {
            period,
            runs,
            nodes,
        }
    }

    /// The node that `rank` is on.
    pub fn node_of(&self, rank: u32) -> u32 {
        let rank = rank % self.period;
        self.runs[self.runs.partition_point(|run| run.first_rank <= rank) - 1].node
    }

    /// How many nodes have ranks.
    pub fn nodes(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// The lowest rank on `node`.
    pub fn leader(&self, node: u32) -> u32 {
        self.nodes[node as usize].leader
    }

    /// How many ranks are on `node`.
    pub fn ranks_on(&self, node: u32) -> u32 {
        self.nodes[node as usize].ranks
    }

    /// The ranks on `node`, in order.
    pub fn members(&self, node: u32) -> impl Iterator<Item = u32> {
        (self.leader(node)..)
            .filter(move |&rank| self.node_of(rank) == node)
            .take(self.ranks_on(node) as usize)
    }
}

/// The least `p` with `items[i] == items[i - p]` throughout, by Knuth, Morris and Pratt's borders.
fn shortest_period(items: &[u32]) -> usize {
    let mut borders = vec![0; items.len()];
    for end in 1..items.len() {
        let mut border = borders[end - 1];
        while border > 0 && items[end] != items[border] {
            border = borders[border - 1];
        }
        borders[end] = border + usize::from(items[end] == items[border]);
    }
    items.len() - borders.last().unwrap_or(&0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_placement_of_seven_ranks_on_three_hosts_is_kept() {
        for digits in 0..3_u32.pow(7) {
            let host = |rank: u32| digits / 3_u32.pow(rank) % 3;
            let placement = Placement::from_labels((0..7).map(host));
            for rank in 0..7 {
                let mates: Vec<_> = (0..7).filter(|&other| host(other) == host(rank)).collect();
                let node = placement.node_of(rank);
                assert_eq!(placement.members(node).collect::<Vec<_>>(), mates);
                assert_eq!(placement.leader(node), mates[0]);
            }
        }
    }

    #[test]
    fn block_and_cyclic_placements_take_one_run_a_node() {
        let block = Placement::from_labels((0..1000).map(|rank| rank / 100));
        let cyclic = Placement::from_labels((0..1003).map(|rank| rank / 2 % 10));
        assert_eq!((block.runs.len(), cyclic.runs.len()), (10, 10));
    }
}
