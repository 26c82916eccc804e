//! `MPI_Alltoall`, `MPI_Alltoallv` and `MPI_Alltoallw`. Costs are for n bytes from each rank.

mod bruck;
mod in_place;
pub(super) mod linear;
mod pairwise;
mod pieces;
mod star;

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

use super::blocks::{Rooms, Sources, check_equal, check_listed};
use super::board::LONGEST;
use super::keep::description;
use super::select::{Algorithm, Collective};
use super::steps::Steps;
use super::{Call, Team};
use crate::Result;

description! {
    /// Each rank sends each rank a block. All of one group's blocks are of one length.
    Alltoall {
        /// The blocks to send, in rank order, or `None` if they are in `result`.
        data: Option<Buffer<'a>>,
        /// Room for the blocks that come, in rank order.
        result: BufferMut<'a>,
    }
}

description! {
    /// Each rank sends each rank a block of any length and type: the v and the w form. An empty
    /// block costs no message.
    Alltoallv {
        /// The block for each rank, or `None` if they are in `result`.
        data: Option<&'a [Buffer<'a>]>,
        /// The room for each rank's block.
        result: &'a [BufferMut<'a>],
    }
}

impl Call for Alltoall<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        check_equal(self.data.map_or(0, |data| data.count()), team.peer_count())?;
        check_equal(self.result.count(), team.peer_count())?;
        team.check_apart(self.data, self.result)
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let size = steps.team.peer_count();
        let blocks = self.data.map(|data| Sources::cut(data, size));
        let rooms = Rooms::cut(self.result, size);
        let algorithm = steps.select(Collective::Alltoall, rooms.of(0).len());
        if let (Some(data), Some(_), Algorithm::Linear) = (self.data, &steps.board, algorithm)
            && self.result.len() > LONGEST
        {
            return Box::pin(pieces::alltoall(steps, data, self.result)).await;
        }
        by(algorithm, steps, &blocks, &rooms).await;
    }
}

impl Call for Alltoallv<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        check_listed(self.result.len(), team.peer_count())?;
        let Some(data) = self.data else {
            return team.check_in_place();
        };
        check_listed(data.len(), team.peer_count())?;
        team.check_apart(Some(data[0]), self.result[0])
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let algorithm = steps.select(Collective::Alltoallv, 0);
        let blocks = self.data.map(Sources::Listed);
        by(algorithm, steps, &blocks, &Rooms::Listed(self.result)).await;
    }
}

#[inline_async]
async fn by(
    algorithm: Algorithm,
    steps: &mut Steps<'_>,
    blocks: &Option<Sources<'_>>,
    rooms: &Rooms<'_>,
) {
    match (blocks, algorithm, steps.team.is_inter()) {
        (_, Algorithm::Bruck, false) => Box::pin(bruck::alltoall(steps, *blocks, *rooms)).await,
        (_, Algorithm::Star, false) => Box::pin(star::alltoall(steps, *blocks, *rooms)).await,
        (None, ..) => Box::pin(in_place::alltoall(steps, *rooms)).await,
        (Some(blocks), Algorithm::Pairwise, false) => {
            Box::pin(pairwise::alltoall(steps, *blocks, *rooms)).await;
        }
        (Some(blocks), ..) => linear::alltoall(steps, blocks, rooms).await,
    }
}
