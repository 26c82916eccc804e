//! Groups.

use methane_mpir::{Group, RankRange};

use crate::prelude::*;

/// `MPI_Group_size`.
#[inline]
pub fn group_size(group: &Group, size: Out) -> Result<()> {
    size.set(group.size());
    Ok(())
}

/// `MPI_Group_rank`.
#[inline]
pub fn group_rank(group: &Group, rank: Out) -> Result<()> {
    rank.set(group.rank_of(runtime::device().me()));
    Ok(())
}

/// `MPI_Group_translate_ranks`.
pub fn group_translate_ranks(
    from: &Group,
    n: usize,
    ranks: Array,
    to: &Group,
    translated: Array,
) -> Result<()> {
    for (rank, result) in ranks.elements(n)?.zip(translated.elements(n)?) {
        match rank.get::<i32>()? {
            null if null == abi().proc_null => result.set(null),
            rank => result.set(from.translate(rank as usize, to)?),
        }
    }
    Ok(())
}

/// `MPI_Group_compare`.
pub fn group_compare(one: &Group, other: &Group, result: Out) -> Result<()> {
    result.set(one.compare(other));
    Ok(())
}

/// `MPI_Group_union`.
pub fn group_union(one: &Group, other: &Group, new: New<Group>) -> Result<()> {
    Ok(new.set_group(one.union(other))?)
}

/// `MPI_Group_intersection`.
pub fn group_intersection(one: &Group, other: &Group, new: New<Group>) -> Result<()> {
    Ok(new.set_group(one.intersection(other))?)
}

/// `MPI_Group_difference`.
pub fn group_difference(one: &Group, other: &Group, new: New<Group>) -> Result<()> {
    Ok(new.set_group(one.difference(other))?)
}

/// `MPI_Group_incl`.
pub fn group_incl(group: &Group, n: usize, ranks: Array, new: New<Group>) -> Result<()> {
    Ok(new.set_group(group.include(&read_ranks(ranks, n)?)?)?)
}

/// `MPI_Group_excl`.
pub fn group_excl(group: &Group, n: usize, ranks: Array, new: New<Group>) -> Result<()> {
    Ok(new.set_group(group.exclude(&read_ranks(ranks, n)?)?)?)
}

/// `MPI_Group_range_incl`.
pub fn group_range_incl(group: &Group, n: usize, ranges: Array, new: New<Group>) -> Result<()> {
    Ok(new.set_group(group.include_ranges(&read_ranges(ranges, n)?)?)?)
}

/// `MPI_Group_range_excl`.
pub fn group_range_excl(group: &Group, n: usize, ranges: Array, new: New<Group>) -> Result<()> {
    Ok(new.set_group(group.exclude_ranges(&read_ranges(ranges, n)?)?)?)
}

/// `MPI_Group_free`: also takes `MPI_GROUP_EMPTY`, since any constructor may have given that.
pub fn group_free(group: Owned<Group>) -> Result<()> {
    if !group.handle.is_predefined() {
        return group.free();
    }
    group.forget();
    Ok(())
}

/// A negative rank wraps round, and fails the check of its range.
pub(crate) fn read_ranks(ranks: Array, n: usize) -> Result<Vec<usize>> {
    Ok(Vec::from_iter(
        ranks
            .read::<isize>(n)?
            .into_iter()
            .map(isize::cast_unsigned),
    ))
}

fn read_ranges(ranges: Array, n: usize) -> Result<Vec<RankRange>> {
    let numbers = ranges.read(3 * n)?;
    let range = |&[first, last, stride]: &[isize; 3]| RankRange {
        first,
        last,
        stride,
    };
    Ok(numbers.as_chunks().0.iter().map(range).collect())
}
