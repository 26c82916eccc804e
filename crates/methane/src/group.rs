//! Groups of processes.

use crate::{Likeness, RankRange, Result, runtime};

/// An ordered set of processes. No operation on groups sends a message.
#[derive(Clone)]
pub struct Group(pub(crate) methane_mpir::Group);

impl Group {
    /// How many processes it has.
    pub fn size(&self) -> usize {
        self.0.size()
    }

    /// This process's rank, if it is a member.
    pub fn rank(&self) -> Option<usize> {
        self.0.rank_of(runtime::device().me())
    }

    /// The rank in `other` of the process that has `rank` here, if it is a member.
    pub fn translate(&self, rank: usize, other: &Self) -> Result<Option<usize>> {
        self.0.translate(rank, &other.0)
    }

    /// How alike two groups are.
    pub fn compare(&self, other: &Self) -> Likeness {
        self.0.compare(&other.0)
    }

    /// Its members, and then the others of `other`.
    pub fn union(&self, other: &Self) -> Self {
        Self(self.0.union(&other.0))
    }

    /// Its members that are in `other`.
    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.intersection(&other.0))
    }

    /// Its members that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        Self(self.0.difference(&other.0))
    }

    /// The members at `ranks`, in that order.
    pub fn include(&self, ranks: &[usize]) -> Result<Self> {
        self.0.include(ranks).map(Self)
    }

    /// The members that are not at `ranks`.
    pub fn exclude(&self, ranks: &[usize]) -> Result<Self> {
        self.0.exclude(ranks).map(Self)
    }

    /// The members in `ranges`, in that order.
    pub fn include_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        self.0.include_ranges(ranges).map(Self)
    }

    /// The members that are in none of `ranges`.
    pub fn exclude_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        self.0.exclude_ranges(ranges).map(Self)
    }
}

impl std::fmt::Debug for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a group of {}", self.size())
    }
}
