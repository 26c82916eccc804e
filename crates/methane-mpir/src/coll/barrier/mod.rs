//! `MPI_Barrier`.

mod dissemination;
mod inter;
mod linear;
mod node_aware;
mod star;

use methane_derive::inline_async;

use super::keep::{Keep, Keeper};
use super::select::{Algorithm, Collective};
use super::steps::{Boxed, Steps};
use super::{Call, Team};
use crate::Result;

/// No rank leaves until every rank has entered; or on an intercommunicator, every remote rank.
#[derive(Clone, Copy, Debug)]
pub struct Barrier;

impl Keep for Barrier {
    type Kept = Self;
    type Lists = ();

    unsafe fn keep(self, _: &mut Keeper, (): &mut ()) -> Self {
        self
    }
}

impl Call for Barrier {
    #[inline(always)]
    fn check(&self, _: &Team<'_>) -> Result<()> {
        Ok(())
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        match steps.select(Collective::Barrier, 0) {
            _ if steps.team.is_inter() => Box::pin(inter::barrier(steps)).await,
            Algorithm::NodeAware => Box::pin(node_aware::barrier(steps)).await,
            Algorithm::Linear => linear::barrier(steps).await,
            Algorithm::Star => star::barrier(steps).await,
            _ => dissemination::barrier(steps).await,
        }
    }
}

/// A barrier, as a step of another algorithm.
fn step<'a>(steps: &'a mut Steps<'_>) -> Boxed<'a> {
    Box::pin(Barrier.run(steps))
}
