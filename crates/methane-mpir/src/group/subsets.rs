//! Groups made by listing ranks, or ranges of ranks, to keep or to leave out.

use super::Group;
use crate::{Class, Error, Result, ensure};

/// The ranks `first`, `first + stride` and so on, as far as `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankRange {
    /// The first rank.
    pub first: isize,
    /// The bound, which need not be one of the ranks.
    pub last: isize,
    /// The step, which may be negative but not zero.
    pub stride: isize,
}

impl RankRange {
    /// How many ranks it has, all of which must be in `group`.
    fn len_in(self, group: &Group) -> Result<usize> {
        let Self {
            first,
            last,
            stride,
        } = self;
        let leads_there = stride != 0 && (first == last || (first < last) == (stride > 0));
        ensure!(
            leads_there,
            Arg,
            "a stride of {stride} does not lead from {first} to {last}"
        );
        let steps = first.abs_diff(last) / stride.unsigned_abs();
        let size = group.size();
        let inside = self.rank(0) < size && steps < size && self.rank(steps) < size;
        ensure!(
            inside,
            Rank,
            "the range from {first} to {last} leaves a group of {size}"
        );
        Ok(steps + 1)
    }

    fn rank(self, step: usize) -> usize {
        self.first
            .wrapping_add(self.stride.wrapping_mul(step as isize)) as usize
    }
}

impl Group {
    /// The members at `ranks`, in that order.
    pub fn include(&self, ranks: &[usize]) -> Result<Self> {
        self.check_distinct(ranks, Class::Rank)?;
        Ok(self.pick(ranks.iter().copied()))
    }

    /// The members that are not at `ranks`.
    pub fn exclude(&self, ranks: &[usize]) -> Result<Self> {
        Ok(self.all_but(&self.check_distinct(ranks, Class::Rank)?))
    }

    /// The members in `ranges`, in that order.
    pub fn include_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        if let [range] = ranges {
            let len = range.len_in(self)?;
            return Ok(self.part(self.map().strided(range.rank(0), range.stride, len)));
        }
        let ranks = self.expand(ranges)?;
        self.check_distinct(&ranks, Class::Arg)?;
        Ok(self.pick(ranks))
    }

    /// The members that are in none of `ranges`.
    pub fn exclude_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        Ok(self.all_but(&self.check_distinct(&self.expand(ranges)?, Class::Arg)?))
    }

    /// The ranks in `ranges`. It stops once there are so many that some must repeat.
    fn expand(&self, ranges: &[RankRange]) -> Result<Vec<usize>> {
        let mut ranks = Vec::new();
        for range in ranges {
            ranks.extend((0..range.len_in(self)?).map(|step| range.rank(step)));
            if ranks.len() > self.size() {
                break;
            }
        }
        Ok(ranks)
    }

    /// Gives `ranks` in rising order. One that repeats is an error of `class`.
    fn check_distinct(&self, ranks: &[usize], class: Class) -> Result<Vec<usize>> {
        let checked = ranks.iter().map(|&rank| self.check_rank(rank));
        let mut sorted = checked.collect::<Result<Vec<_>>>()?;
        sorted.sort_unstable();
        match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::new(
                class,
                format_args!("rank {} is listed twice", pair[0]),
            )),
            None => Ok(sorted),
        }
    }

    fn all_but(&self, sorted: &[usize]) -> Self {
        let mut unwanted = sorted.iter().peekable();
        self.pick((0..self.size()).filter(|rank| unwanted.next_if_eq(&rank).is_none()))
    }
}
