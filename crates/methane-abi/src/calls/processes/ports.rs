//! Ports, service names and sockets: the ways to worlds that were started separately.

use std::os::fd::BorrowedFd;

use crate::prelude::*;

/// `MPI_Open_port`.
pub fn open_port(info: Info, port_name: Text) -> Result<()> {
    port_name.write("", abi().max_port_name)?;
    port_name.write(&runtime::process().open_port(&info)?, abi().max_port_name)?;
    Ok(())
}

/// `MPI_Close_port`.
pub fn close_port(port_name: String) -> Result<()> {
    Ok(runtime::process().close_port(&port_name)?)
}

/// `MPI_Comm_accept`.
pub fn comm_accept(
    port_name: LazyText,
    _info: Raw,
    root: isize,
    comm: Handle<Comm>,
    new: New<Comm>,
) -> Result<()> {
    new.set_result(comm, comm.accept(root as usize, || port_name.get()))
}

/// `MPI_Comm_connect`.
pub fn comm_connect(
    port_name: LazyText,
    info: Lazy<Info>,
    root: isize,
    comm: Handle<Comm>,
    new: New<Comm>,
) -> Result<()> {
    let port = || Ok((port_name.get()?, info.get()?));
    new.set_result(comm, comm.connect(root as usize, port))
}

/// `MPI_Comm_join`.
pub fn comm_join(fd: i32, new: New<Comm>) -> Result<()> {
    // SAFETY: the call only asks about the number.
    let is_open = unsafe { libc::fcntl(fd, libc::F_GETFD) } >= 0;
    ensure!(is_open, Arg, "fd is {fd}, which is no open descriptor");
    // SAFETY: it is open, and the program must leave it alone during the call.
    let socket = unsafe { BorrowedFd::borrow_raw(fd) };
    new.set(runtime::process().join(socket)?)?;
    Ok(())
}

/// `MPI_Publish_name`.
pub fn publish_name(service_name: String, _info: Info, port_name: String) -> Result<()> {
    Ok(runtime::process().publish_name(&service_name, &port_name)?)
}

/// `MPI_Lookup_name`.
pub fn lookup_name(service_name: String, _info: Info, port_name: Text) -> Result<()> {
    let port = runtime::process().lookup_name(&service_name)?;
    port_name.write(&port, abi().max_port_name)?;
    Ok(())
}

/// `MPI_Unpublish_name`.
pub fn unpublish_name(service_name: String, _info: Info, port_name: String) -> Result<()> {
    Ok(runtime::process().unpublish_name(&service_name, &port_name)?)
}
