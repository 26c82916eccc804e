//! Intercommunicators.

use methane_mpir::Group;

use crate::prelude::*;

/// `MPI_Comm_test_inter`.
#[inline]
pub fn comm_test_inter(comm: &Comm, flag: Out) -> Result<()> {
    flag.set(comm.is_inter());
    Ok(())
}

/// `MPI_Comm_remote_size`.
pub fn comm_remote_size(comm: &Comm, size: Out) -> Result<()> {
    size.set(comm.remote_group()?.size());
    Ok(())
}

/// `MPI_Comm_remote_group`.
pub fn comm_remote_group(comm: &Comm, group: New<Group>) -> Result<()> {
    Ok(group.set_group(comm.remote_group()?.clone())?)
}

/// `MPI_Intercomm_create`.
pub fn intercomm_create(
    comm: Handle<Comm>,
    leader: isize,
    bridge: Lazy<Handle<Comm>>,
    remote_leader: isize,
    tag: Lazy<Tag>,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    let bridge = || Ok((bridge.get()?.object(), remote_leader as usize, tag.get()?));
    new.set_child(
        comm,
        runtime::device().block_on(comm.create_inter(leader as usize, bridge))?,
    )
}

/// `MPI_Intercomm_create_from_groups`.
pub fn intercomm_create_from_groups(
    group: &Group,
    leader: isize,
    remote_group: &Group,
    remote_leader: isize,
    tag: String,
    info: Info,
    errhandler: Option<Handle<Errhandler>>,
    new: New<Comm>,
) -> Result<()> {
    let (local, remote) = (
        (group, leader as usize),
        (remote_group, remote_leader as usize),
    );
    let making = Comm::inter_from_groups(runtime::process(), local, remote, &tag);
    new.set_from_groups(&tag, &info, errhandler, making)
}

/// `MPI_Intercomm_merge`.
pub fn intercomm_merge(comm: Handle<Comm>, high: bool, new: New<Comm>) -> Result<()> {
    new.set_null();
    new.set_child(comm, runtime::device().block_on(comm.merge(high))?)
}
