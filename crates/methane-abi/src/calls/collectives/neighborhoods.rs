//! The collectives along the edges of a topology.

use methane_mpir::coll::{NeighborAllgather, NeighborAlltoall};

use super::blocks::{List, Varying, for_each_equal};
use super::make;
use crate::prelude::*;

/// `MPI_Neighbor_allgather`, `MPI_Ineighbor_allgather`, `MPI_Neighbor_allgather_init`.
#[inline(never)]
pub fn neighbor_allgather(data: Buffer, receive: Data, comm: &Comm, form: Form) -> Result<()> {
    let (sources, result) = (comm.neighbours()?.sources.len(), &mut List::new());
    for_each_equal(receive, sources, |room| result.push(room))?;
    make(NeighborAllgather { data, result }, comm, form)
}

/// `MPI_Neighbor_allgatherv`, `MPI_Ineighbor_allgatherv`, `MPI_Neighbor_allgatherv_init`.
#[inline(never)]
pub fn neighbor_allgatherv(
    data: Buffer,
    receive: Address,
    counts: Array,
    displacements: Array,
    datatype: &Datatype,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (sources, result) = (comm.neighbours()?.sources.len(), &mut List::new());
    Varying::v(receive, counts, displacements, datatype).rooms(sources, result)?;
    make(NeighborAllgather { data, result }, comm, form)
}

/// `MPI_Neighbor_alltoall`, `MPI_Ineighbor_alltoall`, `MPI_Neighbor_alltoall_init`.
#[inline(never)]
pub fn neighbor_alltoall(send: Data, receive: Data, comm: &Comm, form: Form) -> Result<()> {
    let (neighbours, data, result) = (comm.neighbours()?, &mut List::new(), &mut List::new());
    for_each_equal(send, neighbours.destinations.len(), |block| {
        data.push(block.as_buffer())
    })?;
    for_each_equal(receive, neighbours.sources.len(), |room| result.push(room))?;
    make(NeighborAlltoall { data, result }, comm, form)
}

/// `MPI_Neighbor_alltoallv`, `MPI_Ineighbor_alltoallv`, `MPI_Neighbor_alltoallv_init`.
#[inline(never)]
pub fn neighbor_alltoallv(
    send: Address,
    send_counts: Array,
    send_displacements: Array,
    send_type: &Datatype,
    receive: Address,
    counts: Array,
    displacements: Array,
    datatype: &Datatype,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let blocks = Varying::v(send, send_counts, send_displacements, send_type);
    let rooms = Varying::v(receive, counts, displacements, datatype);
    varying(&blocks, &rooms, comm, form)
}

/// `MPI_Neighbor_alltoallw`, `MPI_Ineighbor_alltoallw`, `MPI_Neighbor_alltoallw_init`.
#[inline(never)]
pub fn neighbor_alltoallw(
    send: Address,
    send_counts: Array,
    send_displacements: Array,
    send_types: Array,
    receive: Address,
    counts: Array,
    displacements: Array,
    types: Array,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let blocks = Varying::w(send, send_counts, send_displacements, send_types);
    varying(
        &blocks,
        &Varying::w(receive, counts, displacements, types),
        comm,
        form,
    )
}

fn varying(send: &Varying, receive: &Varying, comm: &Comm, form: Form) -> Result<()> {
    let (neighbours, data, result) = (comm.neighbours()?, &mut List::new(), &mut List::new());
    send.blocks(neighbours.destinations.len(), data)?;
    receive.rooms(neighbours.sources.len(), result)?;
    make(NeighborAlltoall { data, result }, comm, form)
}
