//! Probes, and matched probes with their receives.

use std::task::Poll;

use methane_mpir::{Message, Status};

use crate::prelude::*;

/// `MPI_Probe`.
pub fn probe(from: Source, tag: Option<Tag>, comm: &Comm, status: StatusOut) -> Result<()> {
    status.set(&comm.device().wait_until(|| comm.probe(from, tag))?);
    Ok(())
}

/// `MPI_Iprobe`.
#[inline(always)]
pub fn iprobe(
    from: Source,
    tag: Option<Tag>,
    comm: &Comm,
    flag: Out,
    status: StatusOut,
) -> Result<()> {
    flag.set(false);
    if let Poll::Ready(found) = comm.device().test(
        #[inline(always)]
        || comm.probe(from, tag),
    )? {
        flag.set(true);
        status.set(&found);
    }
    Ok(())
}

/// `MPI_Mprobe`.
pub fn mprobe(
    from: Source,
    tag: Option<Tag>,
    comm: &Comm,
    message: New<Message>,
    status: StatusOut,
) -> Result<()> {
    let found = comm.device().wait_until(|| comm.matched_probe(from, tag))?;
    hand_over(found, message, status)
}

/// `MPI_Improbe`.
pub fn improbe(
    from: Source,
    tag: Option<Tag>,
    comm: &Comm,
    flag: Out,
    message: New<Message>,
    status: StatusOut,
) -> Result<()> {
    flag.set(false);
    let Poll::Ready(found) = comm.device().test(|| comm.matched_probe(from, tag))? else {
        message.set_null();
        return Ok(());
    };
    flag.set(true);
    hand_over(found, message, status)
}

fn hand_over(
    (found, envelope): (Message, Status),
    message: New<Message>,
    status: StatusOut,
) -> Result<()> {
    status.set(&envelope);
    if found.is_from_null() {
        message.set_raw(abi().message_no_proc);
    } else {
        message.set(found)?;
    }
    Ok(())
}

/// `MPI_Mrecv`, `MPI_Imrecv`.
pub fn matched_receive(room: Data, message: Out, form: Form) -> Result<()> {
    if message.get::<Raw>()? == abi().message_no_proc {
        room.buffer_mut()?;
        message.set(abi().message_null);
        return form.deliver(Owner::NONE, Request::finished(Status::FROM_NULL.into()));
    }
    let handle: Handle<Message> = message.get()?;
    let owner = Owner::from(handle.comm());
    let room = room
        .buffer_mut()
        .map_err(|error| Failure::from(error).on(owner))?;
    let claimed = handle.remove()?;
    message.set(abi().message_null);
    match form {
        Form::Blocking(status) => status.report(claimed.receive(room)),
        // SAFETY: the standard has the caller leave the buffer alone until the request is over.
        _ => form.deliver(owner, unsafe { claimed.ireceive(room) }?),
    }
}
