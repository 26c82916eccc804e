//! `MPI_Allgather` and `MPI_Allgatherv`. Costs are for n bytes in all.

mod bruck;
mod inter;
pub(super) mod linear;
mod node_aware;
mod recursive_doubling;
pub(super) mod ring;
mod star;

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

use super::blocks::{Rooms, check_equal, check_listed};
use super::keep::description;
use super::select::{Algorithm, Collective};
use super::steps::{Boxed, Steps, too_short};
use super::{Call, Team};
use crate::Result;

description! {
    /// Each rank's block goes to every rank. All of one group's blocks are of one length.
    Allgather {
        /// This rank's block, or `None` if it is in place.
        data: Option<Buffer<'a>>,
        /// Room for all the blocks in rank order.
        result: BufferMut<'a>,
    }
}

description! {
    /// Each rank's block goes to every rank.
    Allgatherv {
        /// This rank's block, or `None` if it is in place.
        data: Option<Buffer<'a>>,
        /// The room for each rank's block.
        result: &'a [BufferMut<'a>],
    }
}

impl Call for Allgather<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        check_equal(self.result.count(), team.peer_count())?;
        match team.is_inter() {
            true => team.check_apart(self.data, self.result),
            false => team.check_own(self.data, Rooms::cut(self.result, team.peer_count())),
        }
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let Self { data, result } = *self;
        let rooms = Rooms::cut(result, steps.team.peer_count());
        match steps.select(Collective::Allgather, rooms.of(0).len()) {
            _ if steps.team.is_inter() => Box::pin(inter::allgather(steps, data, result)).await,
            _ if result.is_empty() => {}
            Algorithm::Linear => linear::allgather(steps, data, &rooms).await,
            algorithm => {
                steps.place_own(data, rooms);
                in_place(steps, algorithm, result).await;
            }
        }
    }
}

impl Call for Allgatherv<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        check_listed(self.result.len(), team.peer_count())?;
        team.check_own(self.data, Rooms::Listed(self.result))
    }

    #[inline_async]
    async fn run(&self, steps: &mut Steps<'_>) {
        let (data, rooms) = (self.data, Rooms::Listed(self.result));
        let algorithm = steps.select(Collective::Allgatherv, 0);
        if algorithm == Algorithm::Linear || steps.team.is_inter() {
            return linear::allgather(steps, data, &rooms).await;
        }
        steps.place_own(data, rooms);
        of_any_blocks(steps, algorithm, rooms).await;
    }
}

impl Steps<'_> {
    #[inline(always)]
    fn place_own(&mut self, data: Option<Buffer<'_>>, rooms: Rooms<'_>) {
        if let Some(data) = data {
            let room = rooms.of(self.team.rank());
            self.copy(data, room);
            if data.len() < rooms.least(room) {
                self.spoil(too_short(data.len(), room.len()));
            }
        }
    }
}

fn in_place<'a>(steps: &'a mut Steps<'_>, algorithm: Algorithm, all: BufferMut<'a>) -> Boxed<'a> {
    match algorithm {
        Algorithm::NodeAware => Box::pin(node_aware::allgather(steps, all)),
        Algorithm::RecursiveDoubling => Box::pin(recursive_doubling::allgather(steps, all)),
        Algorithm::Star => Box::pin(star::allgather(steps, all)),
        _ => of_any_blocks(steps, algorithm, Rooms::cut(all, steps.team.peer_count())),
    }
}

/// An allgather in place, of blocks that need not be equal or adjacent.
fn of_any_blocks<'a>(
    steps: &'a mut Steps<'_>,
    algorithm: Algorithm,
    rooms: Rooms<'a>,
) -> Boxed<'a> {
    match algorithm {
        Algorithm::Linear => Box::pin(async move { linear::allgather(steps, None, &rooms).await }),
        Algorithm::Ring => Box::pin(ring::allgather(steps, rooms)),
        _ => Box::pin(bruck::allgather(steps, rooms)),
    }
}
