//! Sends. The two on the message path have functions of their own, with nothing left to decide.

use methane_mpir::{Lent, Mode};

use crate::prelude::*;

/// `MPI_Send`.
#[inline(always)]
pub fn send(data: Buffer, to: Destination, tag: Tag, comm: &Comm) -> Result<()> {
    Ok(comm.send(data, to, tag, Mode::Standard)?)
}

/// `MPI_Isend`.
#[inline(always)]
pub fn isend(
    data: Buffer,
    to: Destination,
    tag: Tag,
    comm: &Comm,
    request: NewRequest,
) -> Result<()> {
    // SAFETY: the standard has the caller keep the buffer until the request is over.
    request.set(unsafe { comm.isend(data, to, tag, Mode::Standard) }?, comm)
}

/// `MPI_Send_init`, `MPI_Rsend`, `MPI_Irsend`, `MPI_Rsend_init`.
pub fn standard(data: Buffer, to: Destination, tag: Tag, comm: &Comm, form: Form) -> Result<()> {
    in_mode(Mode::Standard, data, to, tag, comm, form)
}

/// `MPI_Ssend`, `MPI_Issend`, `MPI_Ssend_init`.
#[inline(always)]
pub fn synchronous(data: Buffer, to: Destination, tag: Tag, comm: &Comm, form: Form) -> Result<()> {
    in_mode(Mode::Synchronous, data, to, tag, comm, form)
}

/// `MPI_Bsend`, `MPI_Ibsend`, `MPI_Bsend_init`.
pub fn buffered(data: Buffer, to: Destination, tag: Tag, comm: &Comm, form: Form) -> Result<()> {
    in_mode(Mode::Buffered, data, to, tag, comm, form)
}

#[inline(always)]
fn in_mode(
    mode: Mode,
    data: Buffer,
    to: Destination,
    tag: Tag,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    // SAFETY: the standard has the caller keep the buffer while the request may use it.
    let request = unsafe {
        match form {
            Form::Blocking(_) => return Ok(comm.send(data, to, tag, mode)?),
            Form::Nonblocking(_) => comm.isend(data, to, tag, mode),
            Form::Persistent(_) => comm.send_init(Lent::new(data), to, tag, mode),
        }
    };
    form.deliver(comm, request?)
}
