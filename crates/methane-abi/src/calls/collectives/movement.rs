//! The collectives that only move data.

use methane_mpir::coll::{
    Allgather, Allgatherv, Alltoall, Alltoallv, Barrier, Bcast, Gather, Gatherv, Scatter, Scatterv,
};

use super::blocks::{List, Varying, whole};
use super::{Role, make, to_send};
use crate::prelude::*;

/// `MPI_Barrier`, `MPI_Ibarrier`, `MPI_Barrier_init`.
#[inline(never)]
pub fn barrier(comm: &Comm, form: Form) -> Result<()> {
    make(Barrier, comm, form)
}

/// `MPI_Bcast`, `MPI_Ibcast`, `MPI_Bcast_init`.
#[inline(never)]
pub fn bcast(data: Data, root: Rank, comm: &Comm, form: Form) -> Result<()> {
    let Role {
        root,
        is_root,
        has_block,
    } = Role::new(root, comm)?;
    let buffer = match is_root || has_block {
        true => data.buffer_mut()?,
        false => BufferMut::empty(),
    };
    make(Bcast { buffer, root }, comm, form)
}

/// All the blocks, which only the root has.
#[inline(always)]
fn at_root<'a>(block: Data, role: Role, comm: &Comm) -> Result<BufferMut<'a>> {
    match role.is_root {
        true => whole(block, comm.peers().size()),
        false => Ok(BufferMut::empty()),
    }
}

/// `MPI_Gather`, `MPI_Igather`, `MPI_Gather_init`.
#[inline(never)]
pub fn gather(send: Data, receive: Data, root: Rank, comm: &Comm, form: Form) -> Result<()> {
    let role @ Role { root, .. } = Role::new(root, comm)?;
    let data = role.block(send)?.map(|data| data.as_buffer());
    let result = at_root(receive, role, comm)?;
    make(Gather { data, result, root }, comm, form)
}

/// `MPI_Gatherv`, `MPI_Igatherv`, `MPI_Gatherv_init`.
#[inline(never)]
pub fn gatherv(
    send: Data,
    receive: Address,
    counts: Array,
    displacements: Array,
    datatype: Lazy<&Datatype>,
    root: Rank,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let role @ Role { root, .. } = Role::new(root, comm)?;
    let data = role.block(send)?.map(|data| data.as_buffer());
    let result = &mut List::new();
    if role.is_root {
        let rooms = Varying::v(receive, counts, displacements, datatype.get()?);
        rooms.rooms(comm.peers().size(), result)?;
    }
    make(Gatherv { data, result, root }, comm, form)
}

/// `MPI_Scatter`, `MPI_Iscatter`, `MPI_Scatter_init`.
#[inline(never)]
pub fn scatter(send: Data, receive: Data, root: Rank, comm: &Comm, form: Form) -> Result<()> {
    let role @ Role { root, .. } = Role::new(root, comm)?;
    let (data, result) = (at_root(send, role, comm)?.as_buffer(), role.block(receive)?);
    make(Scatter { data, result, root }, comm, form)
}

/// `MPI_Scatterv`, `MPI_Iscatterv`, `MPI_Scatterv_init`.
#[inline(never)]
pub fn scatterv(
    send: Address,
    counts: Array,
    displacements: Array,
    datatype: Lazy<&Datatype>,
    receive: Data,
    root: Rank,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let role @ Role { root, .. } = Role::new(root, comm)?;
    let (data, result) = (&mut List::new(), role.block(receive)?);
    if role.is_root {
        let blocks = Varying::v(send, counts, displacements, datatype.get()?);
        blocks.blocks(comm.peers().size(), data)?;
    }
    make(Scatterv { data, result, root }, comm, form)
}

/// `MPI_Allgather`, `MPI_Iallgather`, `MPI_Allgather_init`.
#[inline(never)]
pub fn allgather(send: Data, receive: Data, comm: &Comm, form: Form) -> Result<()> {
    let (data, result) = (to_send(send)?, whole(receive, comm.peers().size())?);
    make(Allgather { data, result }, comm, form)
}

/// `MPI_Allgatherv`, `MPI_Iallgatherv`, `MPI_Allgatherv_init`.
#[inline(never)]
pub fn allgatherv(
    send: Data,
    receive: Address,
    counts: Array,
    displacements: Array,
    datatype: &Datatype,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (data, result) = (to_send(send)?, &mut List::new());
    Varying::v(receive, counts, displacements, datatype).rooms(comm.peers().size(), result)?;
    make(Allgatherv { data, result }, comm, form)
}

/// `MPI_Alltoall`, `MPI_Ialltoall`, `MPI_Alltoall_init`.
#[inline(never)]
pub fn alltoall(send: Data, receive: Data, comm: &Comm, form: Form) -> Result<()> {
    let ranks = comm.peers().size();
    let data = match send.is_in_place() {
        true => None,
        false => Some(whole(send, ranks)?.as_buffer()),
    };
    let result = whole(receive, ranks)?;
    make(Alltoall { data, result }, comm, form)
}

/// `MPI_Alltoallv`, `MPI_Ialltoallv`, `MPI_Alltoallv_init`.
#[inline(never)]
pub fn alltoallv(
    send: Address,
    send_counts: Array,
    send_displacements: Array,
    send_type: Lazy<&Datatype>,
    receive: Address,
    counts: Array,
    displacements: Array,
    datatype: &Datatype,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let send_type = (!send.is_in_place()).then(|| send_type.get()).transpose()?;
    let blocks = send_type.map(|of| Varying::v(send, send_counts, send_displacements, of));
    let rooms = Varying::v(receive, counts, displacements, datatype);
    alltoall_varying(blocks.as_ref(), &rooms, comm, form)
}

/// `MPI_Alltoallw`, `MPI_Ialltoallw`, `MPI_Alltoallw_init`.
#[inline(never)]
pub fn alltoallw(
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
    let rooms = Varying::w(receive, counts, displacements, types);
    alltoall_varying((!send.is_in_place()).then_some(&blocks), &rooms, comm, form)
}

fn alltoall_varying(
    send: Option<&Varying>,
    receive: &Varying,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (ranks, blocks, result) = (comm.peers().size(), &mut List::new(), &mut List::new());
    if let Some(send) = send {
        send.blocks(ranks, blocks)?;
    }
    receive.rooms(ranks, result)?;
    let data = send.map(|_| &blocks[..]);
    make(Alltoallv { data, result }, comm, form)
}
