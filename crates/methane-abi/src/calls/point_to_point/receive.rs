//! Receives.

use methane_mpir::LentMut;

use crate::prelude::*;

/// `MPI_Recv`.
#[inline(always)]
pub fn receive(
    room: BufferMut,
    from: Source,
    tag: Option<Tag>,
    comm: &Comm,
    status: StatusOut,
) -> Result<()> {
    status.report(comm.receive(room, from, tag))
}

/// `MPI_Irecv`.
#[inline(always)]
pub fn ireceive(
    room: BufferMut,
    from: Source,
    tag: Option<Tag>,
    comm: &Comm,
    request: NewRequest,
) -> Result<()> {
    if from == Source::Null {
        request.set_from_null();
        return Ok(());
    }
    // SAFETY: the standard has the caller leave the buffer alone until the request is over.
    request.set(unsafe { comm.ireceive(room, from, tag) }?, comm)
}

/// `MPI_Recv_init`.
pub fn receive_init(
    room: BufferMut,
    from: Source,
    tag: Option<Tag>,
    comm: &Comm,
    request: NewRequest,
) -> Result<()> {
    // SAFETY: the standard has the caller leave the buffer alone while the request is active.
    let room = unsafe { LentMut::new(room) };
    request.set(comm.receive_init(room, from, tag)?, comm)
}
