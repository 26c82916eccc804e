//! Sessions and process sets.

use methane_mpir::{Group, ProcessSet, Session};

use super::point_to_point::buffers;
use crate::errors::Handler;
use crate::prelude::*;

/// `MPI_Session_init`.
pub fn session_init(
    info: Info,
    errhandler: Option<Handle<Errhandler>>,
    new: New<Session>,
) -> Result<()> {
    let handler = errhandler
        .map(|given| Handler::new(given, Kind::Session))
        .transpose()?;
    crate::entry::allow_for_threads();
    let session = Session::open(runtime::retain()?, &info);
    let handle = new.set(session).inspect_err(|_| runtime::release())?;
    if let Some(handler) = handler {
        handle.annex().set_errhandler(handler);
    }
    Ok(())
}

/// `MPI_Session_finalize`.
pub fn session_finalize(session: Owned<Session>) -> Result<()> {
    runtime::device().block_on(session.close());
    session.free()?;
    runtime::release();
    Ok(())
}

/// `MPI_Session_get_info`.
pub fn session_get_info(session: &Session, info: New<InfoObject>) -> Result<()> {
    info.set(session.info())?;
    Ok(())
}

/// `MPI_Session_get_num_psets`.
pub fn session_get_num_psets(_session: &Session, _info: Info, count: Out) -> Result<()> {
    count.set(ProcessSet::ALL.len());
    Ok(())
}

/// `MPI_Session_get_nth_pset`.
pub fn session_get_nth_pset(
    _session: &Session,
    _info: Info,
    n: usize,
    length: Out,
    name: Text,
) -> Result<()> {
    let count = ProcessSet::ALL.len();
    ensure!(
        n < count,
        Arg,
        "n is {n}, but there are {count} process sets"
    );
    Ok(name.write_sized(ProcessSet::ALL[n].name(), length)?)
}

/// `MPI_Session_get_pset_info`.
pub fn session_get_pset_info(session: &Session, name: String, info: New<InfoObject>) -> Result<()> {
    info.set(session.set_info(ProcessSet::named(&name)?))?;
    Ok(())
}

/// `MPI_Group_from_session_pset`.
pub fn group_from_session_pset(session: &Session, name: String, group: New<Group>) -> Result<()> {
    Ok(group.set_group(session.group(ProcessSet::named(&name)?))?)
}

/// `MPI_Session_attach_buffer`.
pub fn session_attach_buffer(session: &Session, buffer: Address, size: Lazy<usize>) -> Result<()> {
    buffers::attach(session.send_buffer(), buffer, size)
}

/// `MPI_Session_detach_buffer`.
pub fn session_detach_buffer(session: &Session, buffer: OutAddress, size: Out) -> Result<()> {
    buffers::detach(session.send_buffer(), buffer, size)
}

/// `MPI_Session_flush_buffer`, `MPI_Session_iflush_buffer`.
pub fn session_flush_buffer(session: Handle<Session>, form: Form) -> Result<()> {
    buffers::flush(session.send_buffer(), session.into(), form)
}
