//! Duplicates, and communicators of given groups.

use methane_mpir::{Group, Request};

use crate::prelude::*;

/// `MPI_Comm_dup`.
pub fn comm_dup(comm: Handle<Comm>, new: New<Comm>) -> Result<()> {
    comm_dup_with_info(comm, Info::new(), new)
}

/// `MPI_Comm_dup_with_info`.
pub fn comm_dup_with_info(comm: Handle<Comm>, info: Info, new: New<Comm>) -> Result<()> {
    new.set_null();
    let duplicate = comm.dup()?;
    duplicate.set_info(&info);
    let reserved = Reserved::new()?;
    reserved.annex().inherit_errhandler(comm.annex());
    comm.copy_attributes_to(&reserved)?;
    new.set_raw(reserved.fill(duplicate).raw());
    Ok(())
}

/// `MPI_Comm_idup`.
pub fn comm_idup(comm: Handle<Comm>, new: New<Comm>, request: NewRequest) -> Result<()> {
    comm_idup_with_info(comm, Info::new(), new, request)
}

/// `MPI_Comm_idup_with_info`: a duplicate takes no message, so the request is complete at once.
/// A revocation is reported only by the call that completes it.
pub fn comm_idup_with_info(
    comm: Handle<Comm>,
    info: Info,
    new: New<Comm>,
    request: NewRequest,
) -> Result<()> {
    let finished = match comm_dup_with_info(comm, info, new) {
        Err(failure) if failure.error().class() == Class::Revoked => {
            Request::finished(Err::<(), _>(failure.error().clone()).into())
        }
        made => made.map(|()| Request::Sent)?,
    };
    request.set(finished, comm)
}

/// `MPI_Comm_create`.
pub fn comm_create(comm: Handle<Comm>, group: &Group, new: New<Comm>) -> Result<()> {
    new.set_null();
    new.set_child(comm, runtime::device().block_on(comm.create(group))?)
}

/// `MPI_Comm_create_group`.
pub fn comm_create_group(
    comm: Handle<Comm>,
    group: &Group,
    tag: Tag,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    new.set_child(
        comm,
        runtime::device().block_on(comm.create_group(group, tag))?,
    )
}

/// `MPI_Comm_create_from_group`.
pub fn comm_create_from_group(
    group: &Group,
    tag: String,
    info: Info,
    errhandler: Option<Handle<Errhandler>>,
    new: New<Comm>,
) -> Result<()> {
    let making = Comm::from_group(runtime::process(), group, &tag);
    new.set_from_groups(&tag, &info, errhandler, making)
}
