//! `MPI_Reduce`. In its algorithms, only the root's reduction has a result.

mod binomial;
pub(super) mod inter;
pub(super) mod linear;
mod node_aware;
pub(super) mod pooled;
mod rabenseifner;
pub(super) mod shares;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_derive::inline_async;

use super::keep::description;
use super::merge::Reduction;
use super::select::{Algorithm, Collective};
use super::steps::{Boxed, Steps};
use super::{Call, Root, Team};
use crate::{Result, ensure};

description! {
    /// The ranks' vectors are combined element by element, in rank order, at the root.
    Reduce {
        /// This rank's vector. `None` at a root whose vector is in place, or which has none.
        data: Option<Buffer<'a>>,
        /// At the root, room for the result.
        result: BufferMut<'a>,
        /// How elements combine.
        op: &'a Op,
        /// The rank that gets the result.
        root: Root,
    }
}

impl Call for Reduce<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        if self.root.check(team)? {
            return match team.is_inter() {
                true => Ok(()),
                false => check_vectors(team, self.data, self.result, self.op),
            };
        }
        match (self.root, self.data) {
            (Root::Rank(_), Some(data)) => Ok(self.op.check(data.datatype())?),
            (root, data) => root.check_leaf(data.is_some()),
        }
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let reduction = Reduction::new(self.data, self.result, self.op);
        match self.root.within(&steps.team) {
            Some(_) if reduction.data.is_empty() => {}
            Some(root) => within(steps, &reduction, root).await,
            None => Box::pin(inter::reduce(steps, reduction, self.root)).await,
        }
    }

    fn op(&self) -> Option<&Op> {
        Some(self.op)
    }
}

/// Checks the arguments of a rank that both gives a vector and gets one.
#[inline(always)]
pub(super) fn check_vectors(
    team: &Team<'_>,
    data: Option<Buffer<'_>>,
    result: BufferMut<'_>,
    op: &Op,
) -> Result<()> {
    op.check(result.datatype())?;
    check_count(
        data.map_or(result.count(), |data| data.count()),
        result.count(),
    )?;
    team.check_apart(data, result)
}

#[inline(always)]
pub(super) fn check_count(count: usize, needed: usize) -> Result<()> {
    ensure!(
        count == needed,
        Count,
        "a buffer of the reduction has {count} elements, but needs {needed}"
    );
    Ok(())
}

#[inline_async]
async fn within(steps: &mut Steps<'_>, reduction: &Reduction<'_>, root: usize) {
    match reduction.select(steps, Collective::Reduce) {
        Algorithm::Linear => linear::reduce(steps, reduction, root).await,
        Algorithm::NodeAware => Box::pin(node_aware::reduce(steps, *reduction, root)).await,
        Algorithm::Pooled => {
            let count = reduction.data.count();
            let part_of = move |rank| 0..if rank == root { count } else { 0 };
            Box::pin(pooled::reduce(steps, *reduction, Some(root), part_of)).await;
        }
        Algorithm::Rabenseifner => Box::pin(rabenseifner::reduce(steps, *reduction, root)).await,
        Algorithm::Shares => Box::pin(shares::reduce(steps, *reduction, root)).await,
        _ => Box::pin(binomial::reduce(steps, *reduction, root)).await,
    }
}

/// A reduction within one group, as a step of another algorithm.
pub(super) fn step<'a>(
    steps: &'a mut Steps<'_>,
    reduction: Reduction<'a>,
    root: usize,
) -> Boxed<'a> {
    Box::pin(async move {
        within(steps, &reduction, root).await;
        // The notes of pools would be taken for what the next step sends.
        if reduction.select(steps, Collective::Reduce) == Algorithm::Pooled {
            steps.next_round();
        }
    })
}
