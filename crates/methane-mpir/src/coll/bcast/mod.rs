//! `MPI_Bcast`.

mod binomial;
pub(super) mod inter;
pub(super) mod linear;
mod node_aware;
mod scatter_allgather;

use methane_datatype::BufferMut;
use methane_derive::inline_async;

use super::keep::description;
use super::select::{Algorithm, Collective};
use super::steps::{Boxed, Steps};
use super::{Call, Root, Team};
use crate::Result;

description! {
    /// The root's data goes to every rank.
    Bcast {
        /// The data at the root, where it is only read, and the room for it elsewhere.
        buffer: BufferMut<'a>,
        /// The rank that has the data.
        root: Root,
    }
}

impl Call for Bcast<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        self.root.check(team).map(drop)
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let (buffer, root) = (&self.buffer, self.root);
        match root.within(&steps.team) {
            _ if buffer.is_empty() => {}
            Some(root) => within(steps, buffer, root, buffer.len()).await,
            None => Box::pin(inter::bcast(steps, *buffer, root, buffer.len())).await,
        }
    }
}

/// A broadcast within one group, by the algorithm that suits `bytes`.
#[inline_async]
async fn within(steps: &mut Steps<'_>, buffer: &BufferMut<'_>, root: usize, bytes: usize) {
    match steps.select(Collective::Bcast, bytes) {
        Algorithm::Linear => linear::bcast(steps, buffer, root).await,
        Algorithm::NodeAware => Box::pin(node_aware::bcast(steps, *buffer, root, bytes)).await,
        Algorithm::ScatterAllgather => {
            Box::pin(scatter_allgather::bcast(steps, *buffer, root)).await
        }
        _ => binomial::bcast(steps, *buffer, root).await,
    }
}

/// The same, as a step of another algorithm. Even an empty message is sent.
pub(super) fn step<'a>(
    steps: &'a mut Steps<'_>,
    buffer: BufferMut<'a>,
    root: usize,
    bytes: usize,
) -> Boxed<'a> {
    Box::pin(async move { within(steps, &buffer, root, bytes).await })
}

/// A broadcast whose steps are the same whatever length each rank believes in.
pub(super) async fn of_any_length(steps: &mut Steps<'_>, buffer: BufferMut<'_>, root: Root) {
    match root.within(&steps.team) {
        Some(root) => step(steps, buffer, root, 0).await,
        None => inter::bcast(steps, buffer, root, 0).await,
    }
}
