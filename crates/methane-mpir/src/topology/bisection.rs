//! Cuts a weighted graph into two parts of given sizes, with little weight between them.
//!
//! One part is grown greedily from a vertex on the rim. Then the passes of Fiduccia and Mattheyses
//! swap vertices, through losses too, and keep the best state seen. A pass costs e log e.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Edge;

/// A pass gives up after this many swaps with no new best.
const PATIENCE: usize = 24;
const MAX_PASSES: usize = 6;

const GROWN: usize = 0;
const REST: usize = 1;
const OUTSIDE: usize = 2;

pub(super) struct Bisector {
    /// Each vertex's edges in both directions, with their weights.
    links: Vec<Vec<(usize, i64)>>,
    /// Where each vertex is. Between calls, all are outside.
    side: Vec<usize>,
    /// By how much the cut would shrink if a vertex changed sides.
    gain: Vec<i64>,
    /// Whether a vertex has been moved, or visited, in this pass.
    done: Vec<bool>,
    /// Each side's candidates by gain and then by age. An entry with an old gain is skipped.
    queues: [BinaryHeap<(i64, Reverse<usize>, usize)>; 2],
    clock: usize,
}

impl Bisector {
    pub fn new(size: usize, edges: &[Edge]) -> Self {
        let mut links = vec![Vec::new(); size];
        for edge in edges.iter().filter(|edge| edge.source != edge.destination) {
            links[edge.source].push((edge.destination, edge.weight.into()));
            links[edge.destination].push((edge.source, edge.weight.into()));
        }
        for list in &mut links {
            merge_parallel(list);
        }
        Self {
            links,
            side: vec![OUTSIDE; size],
            gain: vec![0; size],
            done: vec![false; size],
            queues: Default::default(),
            clock: 0,
        }
    }

    /// Arranges `vertices` so that the first `count` of them make one part.
    pub fn bisect(&mut self, vertices: &mut [usize], count: usize) {
        for &vertex in &*vertices {
            (self.side[vertex], self.done[vertex]) = (REST, false);
        }
        self.grow(vertices, count);
        for _ in 0..MAX_PASSES {
            if !self.refine(vertices) {
                break;
            }
        }
        vertices.sort_by_key(|&vertex| self.side[vertex]);
        vertices
            .iter()
            .for_each(|&vertex| self.side[vertex] = OUTSIDE);
    }

    fn grow(&mut self, vertices: &[usize], count: usize) {
        let seed = self.farthest_from(vertices[0]);
        self.start_pass(vertices);
        // Only the part's own neighbours are candidates, until it has swallowed a component.
        let mut seeds = [seed].into_iter().chain(vertices.iter().copied());
        for _ in 0..count {
            let next = self
                .best_of(REST)
                .or_else(|| seeds.find(|&seed| !self.done[seed]));
            self.flip(next.expect("the part is smaller than the whole"));
        }
    }

    /// One pass. Gives whether the cut shrank.
    fn refine(&mut self, vertices: &[usize]) -> bool {
        self.start_pass(vertices);
        vertices.iter().for_each(|&vertex| self.enqueue(vertex));
        let (mut moved, mut gained) = (Vec::new(), 0);
        let (mut kept, mut best) = (0, 0);
        while moved.len() < kept + 2 * PATIENCE
            && let Some(vertex) = self.best_of([GROWN, REST][moved.len() % 2])
        {
            gained += self.gain[vertex];
            self.flip(vertex);
            moved.push(vertex);
            if moved.len() % 2 == 0 && gained > best {
                (kept, best) = (moved.len(), gained);
            }
        }
        moved[kept..]
            .iter()
            .for_each(|&vertex| self.side[vertex] ^= 1);
        best > 0
    }

    /// The last vertex that a breadth-first search reaches.
    fn farthest_from(&mut self, start: usize) -> usize {
        let (mut reached, mut next) = (vec![start], 0);
        self.done[start] = true;
        while let Some(&vertex) = reached.get(next) {
            for &(other, _) in &self.links[vertex] {
                if self.side[other] != OUTSIDE && !std::mem::replace(&mut self.done[other], true) {
                    reached.push(other);
                }
            }
            next += 1;
        }
        reached[next - 1]
    }

    fn start_pass(&mut self, vertices: &[usize]) {
        self.queues.iter_mut().for_each(BinaryHeap::clear);
        for &vertex in vertices {
            let pull = |&(other, weight): &(usize, i64)| match self.side[other] {
                OUTSIDE => 0,
                side if side == self.side[vertex] => -weight,
                _ => weight,
            };
            self.gain[vertex] = self.links[vertex].iter().map(pull).sum();
            self.done[vertex] = false;
        }
    }

    fn best_of(&mut self, side: usize) -> Option<usize> {
        let mut entries = std::iter::from_fn(|| self.queues[side].pop());
        let current = entries.find(|&(gain, _, v)| !self.done[v] && self.gain[v] == gain);
        current.map(|(.., vertex)| vertex)
    }

    fn flip(&mut self, vertex: usize) {
        self.side[vertex] ^= 1;
        self.done[vertex] = true;
        for link in 0..self.links[vertex].len() {
            let (other, weight) = self.links[vertex][link];
            if self.side[other] != OUTSIDE && !self.done[other] {
                let is_joined = self.side[other] == self.side[vertex];
                self.gain[other] += if is_joined { -2 * weight } else { 2 * weight };
                self.enqueue(other);
            }
        }
    }

    fn enqueue(&mut self, vertex: usize) {
        self.clock += 1;
        self.queues[self.side[vertex]].push((self.gain[vertex], Reverse(self.clock), vertex));
    }
}

fn merge_parallel(links: &mut Vec<(usize, i64)>) {
    links.sort_unstable();
    links.dedup_by(|later, earlier| {
        let is_parallel = later.0 == earlier.0;
        earlier.1 += if is_parallel { later.1 } else { 0 };
        is_parallel
    });
}
