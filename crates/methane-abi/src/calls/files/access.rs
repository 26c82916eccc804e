//! Reads and writes, blocking and nonblocking.

use methane_io::Coordination::{self, Collective, Independent};
use methane_io::Data::{Read, Write};
use methane_io::{At, File};
use methane_mpir::Status;

use super::complete;
use crate::prelude::*;

/// `MPI_File_read_at`, `MPI_File_iread_at`.
pub fn file_read_at(fh: Handle<File>, offset: usize, buf: BufferMut, form: Form) -> Result<()> {
    access(fh, At::Offset(offset as u64), Independent, Read(buf), form)
}

/// `MPI_File_write_at`, `MPI_File_iwrite_at`.
pub fn file_write_at(fh: Handle<File>, offset: usize, buf: Buffer, form: Form) -> Result<()> {
    access(fh, At::Offset(offset as u64), Independent, Write(buf), form)
}

/// `MPI_File_read_at_all`, `MPI_File_iread_at_all`.
pub fn file_read_at_all(fh: Handle<File>, offset: usize, buf: BufferMut, form: Form) -> Result<()> {
    access(fh, At::Offset(offset as u64), Collective, Read(buf), form)
}

/// `MPI_File_write_at_all`, `MPI_File_iwrite_at_all`.
pub fn file_write_at_all(fh: Handle<File>, offset: usize, buf: Buffer, form: Form) -> Result<()> {
    access(fh, At::Offset(offset as u64), Collective, Write(buf), form)
}

/// `MPI_File_read`, `MPI_File_iread`.
pub fn file_read(fh: Handle<File>, buf: BufferMut, form: Form) -> Result<()> {
    access(fh, At::Individual, Independent, Read(buf), form)
}

/// `MPI_File_write`, `MPI_File_iwrite`.
pub fn file_write(fh: Handle<File>, buf: Buffer, form: Form) -> Result<()> {
    access(fh, At::Individual, Independent, Write(buf), form)
}

/// `MPI_File_read_all`, `MPI_File_iread_all`.
pub fn file_read_all(fh: Handle<File>, buf: BufferMut, form: Form) -> Result<()> {
    access(fh, At::Individual, Collective, Read(buf), form)
}

/// `MPI_File_write_all`, `MPI_File_iwrite_all`.
pub fn file_write_all(fh: Handle<File>, buf: Buffer, form: Form) -> Result<()> {
    access(fh, At::Individual, Collective, Write(buf), form)
}

/// `MPI_File_read_shared`, `MPI_File_iread_shared`.
pub fn file_read_shared(fh: Handle<File>, buf: BufferMut, form: Form) -> Result<()> {
    access(fh, At::Shared, Independent, Read(buf), form)
}

/// `MPI_File_write_shared`, `MPI_File_iwrite_shared`.
pub fn file_write_shared(fh: Handle<File>, buf: Buffer, form: Form) -> Result<()> {
    access(fh, At::Shared, Independent, Write(buf), form)
}

/// `MPI_File_read_ordered`.
pub fn file_read_ordered(fh: Handle<File>, buf: BufferMut, form: Form) -> Result<()> {
    access(fh, At::Shared, Collective, Read(buf), form)
}

/// `MPI_File_write_ordered`.
pub fn file_write_ordered(fh: Handle<File>, buf: Buffer, form: Form) -> Result<()> {
    access(fh, At::Shared, Collective, Write(buf), form)
}

fn access(
    fh: Handle<File>,
    at: At,
    coordination: Coordination,
    data: methane_io::Data,
    form: Form,
) -> Result<()> {
    match form {
        Form::Blocking(status) => report(status, complete(fh.access(at, coordination, data)?)?),
        // SAFETY: the standard has the program leave the buffer alone until the request is over.
        form => form.deliver(fh, unsafe { fh.start(at, coordination, data) }?),
    }
}

pub(super) fn report(status: StatusOut, bytes: usize) -> Result<()> {
    status.report(
        Status {
            bytes,
            ..Status::EMPTY
        }
        .into(),
    )
}
