//! `MPI_Allreduce`. Every algorithm gives all ranks the same bits.

mod inter;
mod linear;
mod node_aware;
pub(super) mod rabenseifner;
mod recursive_doubling;
mod ring;
mod shares;
mod star;

use methane_datatype::{Buffer, BufferMut, Op};
use methane_derive::inline_async;

use super::keep::description;
use super::merge::Reduction;
use super::reduce::{check_vectors, pooled};
use super::select::{Algorithm, Collective};
use super::steps::{Boxed, Steps};
use super::{Call, Team};
use crate::Result;

description! {
    /// The ranks' vectors are combined element by element, in rank order, for every rank.
    Allreduce {
        /// This rank's vector, or `None` if it is in `result`.
        data: Option<Buffer<'a>>,
        /// Room for the result.
        result: BufferMut<'a>,
        /// How elements combine.
        op: &'a Op,
    }
}

impl Call for Allreduce<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        check_vectors(team, self.data, self.result, self.op)
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let reduction = Reduction::new(self.data, self.result, self.op);
        match reduction.select(steps, Collective::Allreduce) {
            _ if self.result.is_empty() => {}
            Algorithm::RecursiveDoubling if !steps.team.is_inter() => {
                recursive_doubling::allreduce(steps, &reduction).await;
            }
            Algorithm::Linear if !steps.team.is_inter() => {
                linear::allreduce(steps, &reduction).await
            }
            _ => step(steps, reduction).await,
        }
    }

    fn op(&self) -> Option<&Op> {
        Some(self.op)
    }
}

/// An allreduce by any algorithm, on its own or as a step of another.
fn step<'a>(steps: &'a mut Steps<'_>, reduction: Reduction<'a>) -> Boxed<'a> {
    match reduction.select(steps, Collective::Allreduce) {
        _ if steps.team.is_inter() => Box::pin(inter::allreduce(steps, reduction)),
        Algorithm::Linear => Box::pin(async move { linear::allreduce(steps, &reduction).await }),
        Algorithm::NodeAware => Box::pin(node_aware::allreduce(steps, reduction)),
        Algorithm::Pooled => {
            let all = move |_| 0..reduction.data.count();
            Box::pin(pooled::reduce(steps, reduction, None, all))
        }
        Algorithm::Rabenseifner => Box::pin(rabenseifner::allreduce(steps, reduction)),
        Algorithm::Ring => Box::pin(ring::allreduce(steps, reduction)),
        Algorithm::Shares => Box::pin(shares::allreduce(steps, reduction)),
        Algorithm::Star => Box::pin(star::allreduce(steps, reduction)),
        _ => Box::pin(async move { recursive_doubling::allreduce(steps, &reduction).await }),
    }
}
