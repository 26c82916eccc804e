//! The buffers of buffered sends.

use methane_mpir::device::Runs;
use methane_mpir::{Attachment, SendBuffer, Status};

use crate::prelude::*;

/// `MPI_Buffer_attach`.
pub fn buffer_attach(buffer: Address, size: Lazy<usize>) -> Result<()> {
    attach(runtime::process().send_buffer(), buffer, size)
}

/// `MPI_Buffer_detach`.
pub fn buffer_detach(buffer: OutAddress, size: Out) -> Result<()> {
    detach(runtime::process().send_buffer(), buffer, size)
}

/// `MPI_Buffer_flush`, `MPI_Buffer_iflush`.
pub fn buffer_flush(form: Form) -> Result<()> {
    flush(runtime::process().send_buffer(), Owner::NONE, form)
}

/// `MPI_Comm_attach_buffer`.
pub fn comm_attach_buffer(comm: &Comm, buffer: Address, size: Lazy<usize>) -> Result<()> {
    attach(comm.send_buffer(), buffer, size)
}

/// `MPI_Comm_detach_buffer`.
pub fn comm_detach_buffer(comm: &Comm, buffer: OutAddress, size: Out) -> Result<()> {
    detach(comm.send_buffer(), buffer, size)
}

/// `MPI_Comm_flush_buffer`, `MPI_Comm_iflush_buffer`.
pub fn comm_flush_buffer(comm: &Comm, form: Form) -> Result<()> {
    flush(comm.send_buffer(), comm.into(), form)
}

pub(crate) fn attach(place: &SendBuffer, buffer: Address, size: Lazy<usize>) -> Result<()> {
    if buffer.is(abi().buffer_automatic) {
        return Ok(place.attach(Attachment::Automatic)?);
    }
    let (address, size) = (buffer.get::<u8>().expose_provenance(), size.get()?);
    ensure!(
        address != 0 || size == 0,
        Buffer,
        "the buffer of {size} bytes is a null pointer"
    );
    Ok(place.attach(Attachment::Memory { address, size })?)
}

/// With nothing attached, gives a null pointer and no size, as libraries that swap buffers expect.
pub(crate) fn detach(place: &SendBuffer, buffer: OutAddress, size: Out) -> Result<()> {
    let (address, bytes) = match runtime::device().block_on(place.detach()) {
        Some(Attachment::Memory { address, size }) => (address, size),
        Some(Attachment::Automatic) => (abi().buffer_automatic.value() as usize, 0),
        None => (0, 0),
    };
    buffer.set(std::ptr::with_exposed_provenance::<u8>(address));
    size.set(bytes);
    Ok(())
}

pub(crate) fn flush(place: &SendBuffer, owner: Owner, form: Form) -> Result<()> {
    let flushed = place.flush();
    form.run(owner, Runs::Anywhere, async {
        flushed.await;
        Status::EMPTY.into()
    })
}
