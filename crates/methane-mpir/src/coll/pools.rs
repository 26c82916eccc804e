//! Pools: the ranks of a group that share a core of a crowded node, and so a cache.

use methane_device::RankMap;

use super::board::MOST_RANKS;

/// A bit for each rank of each pool.
#[derive(Debug)]
pub(super) struct Pools(Box<[u64]>);

impl Pools {
    /// Those of a group from one world and one node, as the device deals the ranks out. A rank that
    /// runs elsewhere only costs time.
    pub fn of(group: &RankMap, cpus: u32) -> Option<Self> {
        (cpus > 0 && group.len() <= MOST_RANKS).then_some(())?;
        let mut pools = vec![0; cpus as usize];
        for (rank, member) in group.iter().enumerate() {
            pools[(member.index % cpus) as usize] |= 1 << rank;
        }
        pools.retain(|&ranks| ranks != 0);
        Some(Self(pools.into()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Each with its ranks in an order that goes round the group, and ends with the rank `last`.
    pub fn ending_with(&self, last: usize) -> impl Iterator<Item = Pool> + Clone {
        let first = last as u32 + 1;
        self.0.iter().map(move |ranks| Pool {
            turns: ranks.rotate_right(first),
            first,
        })
    }
}

/// The ranks of a pool, in the order in which their operands are combined.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    /// A bit for each, counting from `first`.
    turns: u64,
    first: u32,
}

impl Pool {
    pub fn has(self, rank: usize) -> bool {
        self.turns.rotate_left(self.first) & 1 << rank != 0
    }

    /// The rank that comes last.
    pub fn head(mut self) -> usize {
        self.remove(self.turns.ilog2())
    }

    /// Those that come before `rank`.
    pub fn before(self, rank: usize) -> Self {
        let turns = self.turns & ((1_u64 << rank).rotate_right(self.first) - 1);
        Self { turns, ..self }
    }

    fn remove(&mut self, turn: u32) -> usize {
        self.turns &= !(1 << turn);
        ((turn + self.first) % u64::BITS) as usize
    }
}

impl Iterator for Pool {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        (self.turns != 0).then(|| self.remove(self.turns.trailing_zeros()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.turns.count_ones() as usize;
        (len, Some(len))
    }
}

impl DoubleEndedIterator for Pool {
    fn next_back(&mut self) -> Option<usize> {
        self.turns.checked_ilog2().map(|turn| self.remove(turn))
    }
}

impl ExactSizeIterator for Pool {}
