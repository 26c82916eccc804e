//! A send and a receive at once.

use methane_mpir::{Lent, LentMut};

use crate::prelude::*;

/// `MPI_Sendrecv`, `MPI_Isendrecv`.
#[inline(always)]
pub fn sendreceive(
    data: Buffer,
    to: Destination,
    send_tag: Tag,
    room: BufferMut,
    from: Source,
    receive_tag: Option<Tag>,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    exchange(
        (Some(data), to, send_tag),
        (room, from, receive_tag),
        comm,
        form,
    )
}

/// `MPI_Sendrecv_replace`, `MPI_Isendrecv_replace`.
pub fn sendreceive_replace(
    room: BufferMut,
    to: Destination,
    send_tag: Tag,
    from: Source,
    receive_tag: Option<Tag>,
    comm: &Comm,
    form: Form,
) -> Result<()> {
    exchange((None, to, send_tag), (room, from, receive_tag), comm, form)
}

#[inline(always)]
fn exchange(
    send: (Option<Buffer>, Destination, Tag),
    receive: (BufferMut, Source, Option<Tag>),
    comm: &Comm,
    form: Form,
) -> Result<()> {
    if let Form::Blocking(status) = form {
        return status.report(comm.sendreceive_now(send, receive));
    }
    let ((data, to, send_tag), (room, from, receive_tag)) = (send, receive);
    // SAFETY: the standard has the caller leave the buffers alone until the request is over.
    let (data, room) = unsafe { (data.map(|data| Lent::new(data)), LentMut::new(room)) };
    form.deliver(
        comm,
        comm.isendreceive((data, to, send_tag), (room, from, receive_tag))?,
    )
}
