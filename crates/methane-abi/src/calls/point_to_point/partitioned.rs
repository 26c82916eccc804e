//! Partitioned sends and receives.

use methane_mpir::{Lent, LentMut};

use crate::prelude::*;

/// `MPI_Psend_init`.
pub fn psend_init(
    buffer: Address,
    partitions: usize,
    Count(count): Count,
    datatype: &Datatype,
    to: Destination,
    tag: Tag,
    comm: &Comm,
    _: Info,
    request: NewRequest,
) -> Result<()> {
    // SAFETY: the caller of the call keeps the buffer for as long as the request.
    let data = unsafe { Lent::new(buffer.buffer(partitions.saturating_mul(count), datatype)?) };
    request.set(comm.partitioned_send_init(data, partitions, to, tag)?, comm)
}

/// `MPI_Precv_init`.
pub fn precv_init(
    buffer: Address,
    partitions: usize,
    Count(count): Count,
    datatype: &Datatype,
    from: Source,
    tag: Tag,
    comm: &Comm,
    _: Info,
    request: NewRequest,
) -> Result<()> {
    // SAFETY: as in `psend_init`.
    let room =
        unsafe { LentMut::new(buffer.buffer_mut(partitions.saturating_mul(count), datatype)?) };
    request.set(
        comm.partitioned_receive_init(room, partitions, from, tag)?,
        comm,
    )
}

/// `MPI_Pready`.
#[inline(always)]
pub fn pready(partition: usize, request: RequestHandle) -> Result<()> {
    request.with(|request| request.mark_ready(std::iter::once(partition)))
}

/// `MPI_Pready_range`.
pub fn pready_range(low: usize, high: usize, request: RequestHandle) -> Result<()> {
    request.with(|request| {
        ensure!(
            low <= high,
            Arg,
            "partition_low is {low}, beyond partition_high, {high}"
        );
        request.mark_ready(low..=high)
    })
}

/// `MPI_Pready_list`.
pub fn pready_list(Count(length): Count, partitions: Array, request: RequestHandle) -> Result<()> {
    request.with(|request| request.mark_ready(partitions.read(length)?.into_iter()))
}

/// `MPI_Parrived`: everything has arrived for the null request.
pub fn parrived(request: RequestHandle, partition: usize, flag: Out) -> Result<()> {
    let is_null = matches!(request, RequestHandle::Null);
    flag.set(is_null || request.with(|request| request.has_arrived(partition))?);
    Ok(())
}
