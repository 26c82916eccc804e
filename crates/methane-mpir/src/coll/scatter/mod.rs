//! `MPI_Scatter` and `MPI_Scatterv`.

mod binomial;
mod inter;
pub(super) mod linear;

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

use super::blocks::{Sources, check_equal, check_listed};
use super::keep::description;
use super::select::{Algorithm, Collective};
use super::steps::Steps;
use super::{Call, Root, Team};
use crate::Result;

description! {
    /// The root sends each rank a block. All are of one length.
    Scatter {
        /// At the root, all the blocks in rank order.
        data: Buffer<'a>,
        /// Room for this rank's block. `None` at a root whose block stays put, or which has none.
        result: Option<BufferMut<'a>>,
        /// The rank that has them.
        root: Root,
    }
}

description! {
    /// The root sends each rank a block. Only the root knows all their lengths.
    Scatterv {
        /// At the root, each rank's block.
        data: &'a [Buffer<'a>],
        /// Room for this rank's block. `None` at a root whose block stays put, or which has none.
        result: Option<BufferMut<'a>>,
        /// The rank that has them.
        root: Root,
    }
}

impl Call for Scatter<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        if !self.root.check(team)? {
            return self.root.check_leaf(self.result.is_some());
        }
        check_equal(self.data.count(), team.peer_count())?;
        check_root(
            team,
            Sources::cut(self.data, team.peer_count()),
            self.result,
        )
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let Self { data, result, root } = self;
        let Some(root) = root.within(&steps.team) else {
            return Box::pin(inter::scatter(steps, *data, *result, *root)).await;
        };
        let (rank, size) = steps.place();
        let blocks = Sources::cut(*data, size);
        let bytes = match result {
            Some(room) if rank != root => room.len(),
            _ => blocks.of(rank).len(),
        };
        match steps.select(Collective::Scatter, bytes) {
            Algorithm::Binomial => Box::pin(binomial::scatter(steps, *data, *result, root)).await,
            _ => linear::scatter(steps, &blocks, result, root.into()).await,
        }
    }
}

impl Call for Scatterv<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        if !self.root.check(team)? {
            return self.root.check_leaf(self.result.is_some());
        }
        check_listed(self.data.len(), team.peer_count())?;
        check_root(team, Sources::Listed(self.data), self.result)
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        linear::scatter(steps, &Sources::Listed(self.data), &self.result, self.root).await;
    }
}

#[inline(always)]
fn check_root(team: &Team<'_>, blocks: Sources<'_>, room: Option<BufferMut<'_>>) -> Result<()> {
    match room {
        Some(room) if !team.is_inter() => team.check_apart(Some(blocks.of(team.rank())), room),
        _ => Ok(()),
    }
}
