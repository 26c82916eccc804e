//! The collectives that combine data.

use methane_datatype::Op;
use methane_mpir::coll::{Allreduce, Exscan, Reduce, ReduceScatter, ReduceScatterBlock, Scan};

use super::blocks::{List, whole};
use super::{Role, make, to_send};
use crate::prelude::*;

/// `MPI_Reduce`, `MPI_Ireduce`, `MPI_Reduce_init`.
#[inline(never)]
pub fn reduce(
    send: Address,
    receive: Data,
    op: Lazy<&Operation>,
    root: Rank,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let role @ Role { root, .. } = Role::new(root, comm)?;
    let data = role.block(receive.at(send))?.map(|data| data.as_buffer());
    let result = match role.is_root {
        true => receive.buffer_mut()?,
        false => BufferMut::empty(),
    };
    let op = match role.has_block {
        true => &*op.get()?.for_collective(receive.handle)?,
        false => &Op::NO_OP,
    };
    make(
        Reduce {
            data,
            result,
            op,
            root,
        },
        comm,
        form,
    )
}

/// The operand, unless it is in place, and the room for the result.
#[inline(always)]
fn vectors<'a>(send: Address, receive: Data) -> Result<(Option<Buffer<'a>>, BufferMut<'a>)> {
    let result = receive.buffer_mut()?;
    let data = (!send.is_in_place()).then(|| send.buffer_like(result));
    Ok((data.transpose()?, result))
}

/// `MPI_Allreduce`, `MPI_Iallreduce`, `MPI_Allreduce_init`.
#[inline(never)]
pub fn allreduce(
    send: Address,
    receive: Data,
    op: &Operation,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (data, result) = vectors(send, receive)?;
    let op = &*op.for_collective(receive.handle)?;
    make(Allreduce { data, result, op }, comm, form)
}

/// `MPI_Scan`, `MPI_Iscan`, `MPI_Scan_init`.
#[inline(never)]
pub fn scan(send: Address, receive: Data, op: &Operation, comm: &Comm, form: Form) -> Result<()> {
    let (data, result) = vectors(send, receive)?;
    let op = &*op.for_collective(receive.handle)?;
    make(Scan { data, result, op }, comm, form)
}

/// `MPI_Exscan`, `MPI_Iexscan`, `MPI_Exscan_init`.
#[inline(never)]
pub fn exscan(send: Address, receive: Data, op: &Operation, comm: &Comm, form: Form) -> Result<()> {
    let data = to_send(receive.at(send))?;
    // Rank 0 gets no result, and need have no room for one.
    let result = match comm.rank() == 0 && data.is_some() && receive.address.get::<u8>().is_null() {
        true => BufferMut::empty(),
        false => receive.buffer_mut()?,
    };
    let op = &*op.for_collective(receive.handle)?;
    make(Exscan { data, result, op }, comm, form)
}

/// `MPI_Reduce_scatter_block`, `MPI_Ireduce_scatter_block`, `MPI_Reduce_scatter_block_init`.
#[inline(never)]
pub fn reduce_scatter_block(
    send: Address,
    receive: Data,
    op: &Operation,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (data, result) = if send.is_in_place() {
        (None, whole(receive, comm.size())?)
    } else {
        let data = whole(receive.at(send), comm.size())?;
        (Some(data.as_buffer()), receive.buffer_mut()?)
    };
    let op = &*op.for_collective(receive.handle)?;
    make(ReduceScatterBlock { data, result, op }, comm, form)
}

/// `MPI_Reduce_scatter`, `MPI_Ireduce_scatter`, `MPI_Reduce_scatter_init`.
#[inline(never)]
pub fn reduce_scatter(
    send: Address,
    receive: Address,
    receive_counts: Array,
    datatype: Lazy<&Datatype>,
    op: &Operation,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    let (counts, mut total) = (&mut List::new(), 0_usize);
    for count in receive_counts.elements(comm.size())? {
        let Count(count) = count.get()?;
        counts.push(count);
        total = total.saturating_add(count);
    }
    let (op, datatype) = (&*op.for_collective(datatype.raw())?, datatype.get()?);
    let (data, result) = if send.is_in_place() {
        (None, receive.buffer_mut(total, datatype)?)
    } else {
        let result = receive.buffer_mut(counts[comm.rank()], datatype)?;
        (Some(send.buffer(total, datatype)?), result)
    };
    make(
        ReduceScatter {
            data,
            result,
            counts,
            op,
        },
        comm,
        form,
    )
}
