//! The patterns in which ranks pair up: rings, binomial trees and hypercubes.

use std::ops::Range;

/// `rank + distance` round a ring, for a distance of at most `size`.
#[inline(always)]
pub(super) fn after(rank: usize, distance: usize, size: usize) -> usize {
    let sum = rank + distance;
    if sum >= size { sum - size } else { sum }
}

/// `rank - distance` round a ring, for a distance of at most `size`.
#[inline(always)]
pub(super) fn before(rank: usize, distance: usize, size: usize) -> usize {
    after(rank, size - distance, size)
}

/// The powers of two below `limit`, rising.
#[inline(always)]
pub(super) fn doublings(limit: usize) -> impl DoubleEndedIterator<Item = usize> {
    let rounds = usize::BITS - limit.saturating_sub(1).leading_zeros();
    (0..rounds).map(|round| 1 << round)
}

/// One rank's place in a binomial tree. Each subtree is a run of ranks, round the ring.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    rank: usize,
    size: usize,
    /// The distance from the root.
    offset: usize,
}

impl Tree {
    pub fn new((rank, size): (usize, usize), root: usize) -> Self {
        let offset = before(rank, root, size);
        Self { rank, size, offset }
    }

    pub fn parent(self) -> Option<usize> {
        (self.offset > 0).then(|| before(self.rank, self.lowest_bit(), self.size))
    }

    /// How many ranks this subtree has.
    pub fn span(self) -> usize {
        match self.offset {
            0 => self.size,
            offset => self.lowest_bit().min(self.size - offset),
        }
    }

    /// Each child, nearest first, and the distances from this rank that its subtree covers.
    pub fn children(self) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        doublings(self.span()).map(move |distance| {
            let child = after(self.rank, distance, self.size);
            (child, distance..self.span().min(2 * distance))
        })
    }

    fn lowest_bit(self) -> usize {
        1 << self.offset.trailing_zeros()
    }
}

/// Any number of ranks, folded onto the corners of a hypercube. The lowest ranks pair up with
/// their neighbours and the odd one stands for both, so corners are in rank order.
#[derive(Clone, Copy)]
pub(super) struct Cube {
    pub corners: usize,
    pairs: usize,
}

impl Cube {
    #[inline(always)]
    pub fn new(size: usize) -> Self {
        let corners = 1 << size.ilog2();
        let pairs = size - corners;
        Self { corners, pairs }
    }

    /// The other rank of a pair.
    #[inline(always)]
    pub fn twin(self, rank: usize) -> Option<usize> {
        (rank < 2 * self.pairs).then_some(rank ^ 1)
    }

    /// The corner of a rank, unless its twin stands for it.
    #[inline(always)]
    pub fn corner(self, rank: usize) -> Option<usize> {
        match self.twin(rank) {
            Some(twin) => (twin < rank).then_some(rank / 2),
            None => Some(rank - self.pairs),
        }
    }

    /// The rank at a corner.
    #[inline(always)]
    pub fn rank(self, corner: usize) -> usize {
        self.first_rank(corner + 1) - 1
    }

    /// The lowest rank that a corner stands for.
    #[inline(always)]
    pub fn first_rank(self, corner: usize) -> usize {
        corner + corner.min(self.pairs)
    }
}
