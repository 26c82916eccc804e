//! Collectives along the edges of a topology.

use methane_mpir::coll::{NeighborAllgather, NeighborAlltoall};
use methane_mpir::ensure;

use super::collectives;
use crate::{Data, Layout, Partition, Result, Room};

collectives! {
    /// Neighbourhood collectives. Blocks are in the order of [`neighbours`](Self::neighbours).
    |comm|

    /// Sends the data to each destination, and gets an equal block from each source.
    fn neighbour_allgather, ineighbour_allgather, neighbour_allgather_init
        [D: Data<Item = R::Item>, R: Room] (data: D, result: R) {
        let result = result.buffer_mut()?;
        let rooms = equal(result.count(), comm.neighbours()?.sources.len())?.cut_mut(result)?;
    } => NeighborAllgather { data: D::buffer(data)?, result: &rooms };

    /// Sends the data to each destination, and receives into each source's block.
    fn neighbour_allgatherv, ineighbour_allgatherv, neighbour_allgatherv_init
        [D: Data<Item = R::Item>, R: Room] (data: D, result: R; blocks: &Partition) {
        let rooms = blocks.cut_mut(result.buffer_mut()?)?;
    } => NeighborAllgather { data: D::buffer(data)?, result: &rooms };

    /// Sends an equal block to each destination, and gets one from each source.
    fn neighbour_alltoall, ineighbour_alltoall, neighbour_alltoall_init
        [D: Data<Item = R::Item>, R: Room] (data: D, result: R) {
        let (data, result) = (D::buffer(data)?, result.buffer_mut()?);
        let neighbours = comm.neighbours()?;
        let parts = equal(data.count(), neighbours.destinations.len())?.cut(data)?;
        let rooms = equal(result.count(), neighbours.sources.len())?.cut_mut(result)?;
    } => NeighborAlltoall { data: &parts, result: &rooms };

    /// Sends each destination its block, and receives into each source's.
    fn neighbour_alltoallv, ineighbour_alltoallv, neighbour_alltoallv_init
        [D: Data<Item = R::Item>, R: Room]
        (data: D, result: R; sent: &Partition, received: &Partition) {
        let parts = sent.cut(D::buffer(data)?)?;
        let rooms = received.cut_mut(result.buffer_mut()?)?;
    } => NeighborAlltoall { data: &parts, result: &rooms };

    /// As [`neighbour_alltoallv`](Self::neighbour_alltoallv), with a layout for each block.
    fn neighbour_alltoallw, ineighbour_alltoallw, neighbour_alltoallw_init
        [D: Data<Item = R::Item>, R: Room]
        (data: D, result: R; sent: &[Layout<R::Item>], received: &[Layout<R::Item>]) {
        let parts = Layout::each(sent, D::buffer(data)?)?;
        let rooms = Layout::each_mut(received, result.buffer_mut()?)?;
    } => NeighborAlltoall { data: &parts, result: &rooms };
}

fn equal(count: usize, neighbours: usize) -> Result<Partition> {
    ensure!(
        neighbours == 0 || count.is_multiple_of(neighbours),
        Count,
        "{count} elements do not make equal blocks for {neighbours} neighbours"
    );
    Ok(Partition::even(count, neighbours))
}
