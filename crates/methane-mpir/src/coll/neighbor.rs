//! The neighbourhood collectives. Each rank starts a transfer on every edge of its topology.
//!
//! Cost: α + nβ for each edge, one message deep. An empty block costs no message.

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

use super::batch::Batch;
use super::blocks::{Rooms, check_listed};
use super::keep::description;
use super::steps::Steps;
use super::{Call, Team};
use crate::topology::Neighbours;
use crate::{Result, error};

description! {
    /// One block goes to all of a rank's destinations: `MPI_Neighbor_allgather` and its v form.
    NeighborAllgather {
        /// This rank's block.
        data: Buffer<'a>,
        /// The room for each source's block.
        result: &'a [BufferMut<'a>],
    }
}

description! {
    /// Each destination gets its own block: `MPI_Neighbor_alltoall` and its v and w forms.
    NeighborAlltoall {
        /// The block for each destination.
        data: &'a [Buffer<'a>],
        /// The room for each source's block.
        result: &'a [BufferMut<'a>],
    }
}

impl Call for NeighborAllgather<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        check_listed(self.result.len(), team.neighbours()?.sources.len())
    }

    #[inline(always)]
    fn run(&self, steps: &mut Steps<'_>) -> impl Future<Output = ()> + Send {
        exchange(steps, |_| self.data, self.result)
    }
}

impl Call for NeighborAlltoall<'_> {
    #[inline(always)]
    fn check(&self, team: &Team<'_>) -> Result<()> {
        let neighbours = team.neighbours()?;
        check_listed(self.data.len(), neighbours.destinations.len())?;
        check_listed(self.result.len(), neighbours.sources.len())
    }

    #[inline(always)]
    fn run(&self, steps: &mut Steps<'_>) -> impl Future<Output = ()> + Send {
        exchange(steps, |edge| self.data[edge], self.result)
    }
}

impl<'a> Team<'a> {
    #[inline(always)]
    fn neighbours(&self) -> Result<&'a Neighbours> {
        let comm = self
            .comm
            .ok_or_else(|| error!(Topology, "the team has no communicator"));
        comm?.neighbours()
    }
}

#[inline_async]
async fn exchange<'a>(
    steps: &mut Steps<'_>,
    block_for: impl Fn(usize) -> Buffer<'a>,
    rooms: &[BufferMut<'a>],
) {
    let neighbours = match steps.team.neighbours() {
        Ok(neighbours) => neighbours,
        Err(error) => return steps.spoil(error),
    };
    let mut batch = Batch::for_rooms(&Rooms::Listed(rooms));
    for (edge, &to) in neighbours.destinations.iter().enumerate() {
        if let Some(to) = to.filter(|_| !block_for(edge).is_empty()) {
            batch.sending(steps.start_send(to, block_for(edge)));
        }
    }
    // Messages between two ranks match in order. On a grid, what a rank sends downwards arrives
    // from above, which matters when one rank is both neighbours.
    for edge in (0..rooms.len()).map(|turn| turn ^ usize::from(neighbours.cartesian)) {
        if let Some(from) = neighbours.sources[edge].filter(|_| !rooms[edge].is_empty()) {
            steps.receive_in(&mut batch, from, &rooms[edge], 0).await;
        }
    }
    steps.finish(&mut batch).await;
}
