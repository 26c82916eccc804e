//! `MPI_Gather` and `MPI_Gatherv`.

mod binomial;
mod inter;
pub(super) mod linear;

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

use super::blocks::{Rooms, check_equal, check_listed};
use super::keep::description;
use super::select::{Algorithm, Collective};
use super::steps::{Boxed, Steps};
use super::{Call, Root, Team};
use crate::Result;

description! {
    /// Each rank's block goes to the root. All are of one length.
    Gather {
        /// This rank's block. `None` at a root whose block is in place, or which has none.
        data: Option<Buffer<'a>>,
        /// At the root, room for all the blocks in rank order.
        result: BufferMut<'a>,
        /// The rank that gets them.
        root: Root,
    }
}

description! {
    /// Each rank's block goes to the root. Only the root knows their lengths.
    Gatherv {
        /// This rank's block. `None` at a root whose block is in place, or which has none.
        data: Option<Buffer<'a>>,
        /// At the root, the room for each rank's block.
        result: &'a [BufferMut<'a>],
        /// The rank that gets them.
        root: Root,
    }
}

impl Call for Gather<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        if !self.root.check(team)? {
            return self.root.check_leaf(self.data.is_some());
        }
        check_equal(self.result.count(), team.peer_count())?;
        check_root(team, self.data, Rooms::cut(self.result, team.peer_count()))
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let Self { data, result, root } = self;
        match root.within(&steps.team) {
            Some(root) => within(steps, data, result, root).await,
            None => Box::pin(inter::gather(steps, *data, *result, *root)).await,
        }
    }
}

impl Call for Gatherv<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        if !self.root.check(team)? {
            return self.root.check_leaf(self.data.is_some());
        }
        check_listed(self.result.len(), team.peer_count())?;
        check_root(team, self.data, Rooms::Listed(self.result))
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        linear::gather(steps, &self.data, &Rooms::Listed(self.result), self.root).await;
    }
}

#[inline(always)]
fn check_root(team: &Team<'_>, data: Option<Buffer<'_>>, rooms: Rooms<'_>) -> Result<()> {
    match team.is_inter() {
        true => Ok(()),
        false => team.check_own(data, rooms),
    }
}

#[inline_async]
async fn within(
    steps: &mut Steps<'_>,
    data: &Option<Buffer<'_>>,
    all: &BufferMut<'_>,
    root: usize,
) {
    let (rank, size) = steps.place();
    let rooms = Rooms::cut(*all, size);
    let bytes = match data {
        Some(data) if rank != root => data.len(),
        _ => rooms.of(rank).len(),
    };
    match steps.select(Collective::Gather, bytes) {
        Algorithm::Binomial => Box::pin(binomial::gather(steps, *data, *all, root)).await,
        _ => linear::gather(steps, data, &rooms, root.into()).await,
    }
}

/// A gather at rank 0 of one group, as a step of another algorithm.
pub(super) fn step<'a>(
    steps: &'a mut Steps<'_>,
    data: Option<Buffer<'a>>,
    all: BufferMut<'a>,
) -> Boxed<'a> {
    Box::pin(async move { within(steps, &data, &all, 0).await })
}
