//! `MPI_Reduce_scatter` and `MPI_Reduce_scatter_block`. In their algorithms, a reduction's data is
//! the whole vector, of n bytes, and its result is this rank's block.

pub(super) mod linear;
mod pairwise;
mod recursive_halving;
mod star;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_derive::inline_async;
use smallvec::SmallVec;

use super::blocks::{Sources, check_equal, check_listed};
use super::keep::description;
use super::merge::Reduction;
use super::reduce::{check_count, pooled};
use super::select::{Algorithm, Collective};
use super::steps::Steps;
use super::{Call, Team};
use crate::Result;

description! {
    /// The ranks' vectors are combined, and each rank gets one of equal blocks of the result.
    ReduceScatterBlock {
        /// This rank's whole vector, or `None` if it is in `result`.
        data: Option<Buffer<'a>>,
        /// Room for this rank's block; in place, the vector, whose start the block replaces.
        result: BufferMut<'a>,
        /// How elements combine.
        op: &'a Op,
    }
}

description! {
    /// The ranks' vectors are combined, and each rank gets a block of the result.
    ReduceScatter {
        /// This rank's whole vector, or `None` if it is in `result`.
        data: Option<Buffer<'a>>,
        /// Room for this rank's block; in place, the vector, whose start the block replaces.
        result: BufferMut<'a>,
        /// The number of elements in the block of each rank of this group.
        counts: &'a [usize],
        /// How elements combine.
        op: &'a Op,
    }
}

impl Call for ReduceScatterBlock<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        self.op.check(self.result.datatype())?;
        match self.data {
            Some(data) => check_count(
                data.count(),
                self.result.count().saturating_mul(team.size()),
            ),
            None => check_equal(self.result.count(), team.size()),
        }?;
        team.check_apart(self.data, self.result)
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let reduction = Reduction::new(self.data, self.result, self.op);
        by_blocks(
            steps,
            reduction,
            Sources::cut(reduction.data, steps.team.size()),
        )
        .await;
    }

    fn op(&self) -> Option<&Op> {
        Some(self.op)
    }
}

impl Call for ReduceScatter<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        self.op.check(self.result.datatype())?;
        check_listed(self.counts.len(), team.size())?;
        let total = self.counts.iter().fold(0, |sum, n| n.saturating_add(sum));
        check_count(self.data.unwrap_or(self.result.as_buffer()).count(), total)?;
        if self.data.is_some() {
            check_count(self.result.count(), self.counts[team.rank()])?;
        }
        team.check_apart(self.data, self.result)
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let reduction = Reduction::new(self.data, self.result, self.op);
        let blocks = cut(reduction.data, self.counts.iter().copied());
        by_blocks(steps, reduction, Sources::Listed(&blocks)).await;
    }

    fn op(&self) -> Option<&Op> {
        Some(self.op)
    }
}

#[inline(always)]
fn cut(
    vector: Buffer<'_>,
    counts: impl ExactSizeIterator<Item = usize>,
) -> SmallVec<[Buffer<'_>; 4]> {
    let (mut blocks, mut start) = (SmallVec::with_capacity(counts.len()), 0);
    for count in counts {
        blocks.push(vector.slice(start, count));
        start += count;
    }
    blocks
}

/// Every rank passes the same counts, so here even the v form may choose by bytes.
#[inline_async]
async fn by_blocks(steps: &mut Steps<'_>, mut reduction: Reduction<'_>, blocks: Sources<'_>) {
    let own = blocks.of(steps.team.rank());
    reduction.result = reduction.result.slice(0, own.count());
    match reduction.select(steps, Collective::ReduceScatter) {
        _ if reduction.data.is_empty() => {}
        Algorithm::Pairwise if !steps.team.is_inter() => {
            pairwise::reduce_scatter(steps, &reduction, &blocks).await;
        }
        Algorithm::Linear if !steps.team.is_inter() => {
            linear::reduce_scatter(steps, &reduction, &blocks).await;
        }
        Algorithm::Pooled if !steps.team.is_inter() => {
            let part_of = |rank| blocks.elements_of(rank);
            Box::pin(pooled::reduce(steps, reduction, None, part_of)).await;
        }
        Algorithm::RecursiveHalving if !steps.team.is_inter() => {
            Box::pin(recursive_halving::reduce_scatter(steps, reduction, blocks)).await;
        }
        _ => Box::pin(star::reduce_scatter(steps, reduction, blocks)).await,
    }
}
