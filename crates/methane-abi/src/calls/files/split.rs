//! Split collective reads and writes.

use methane_io::Data::{Read, Write};
use methane_io::{At, Direction, File};

use super::access::report;
use super::complete;
use crate::prelude::*;

/// `MPI_File_read_at_all_begin`.
pub fn file_read_at_all_begin(fh: &File, offset: usize, buf: BufferMut) -> Result<()> {
    complete(fh.begin(At::Offset(offset as u64), Read(buf)))
}

/// `MPI_File_read_at_all_end`.
pub fn file_read_at_all_end(fh: &File, _buf: Address, status: StatusOut) -> Result<()> {
    report(status, fh.end(At::Offset(0), Direction::Read)?)
}

/// `MPI_File_write_at_all_begin`.
pub fn file_write_at_all_begin(fh: &File, offset: usize, buf: Buffer) -> Result<()> {
    complete(fh.begin(At::Offset(offset as u64), Write(buf)))
}

/// `MPI_File_write_at_all_end`.
pub fn file_write_at_all_end(fh: &File, _buf: Address, status: StatusOut) -> Result<()> {
    report(status, fh.end(At::Offset(0), Direction::Write)?)
}

/// `MPI_File_read_all_begin`.
pub fn file_read_all_begin(fh: &File, buf: BufferMut) -> Result<()> {
    complete(fh.begin(At::Individual, Read(buf)))
}

/// `MPI_File_read_all_end`.
pub fn file_read_all_end(fh: &File, _buf: Address, status: StatusOut) -> Result<()> {
    report(status, fh.end(At::Individual, Direction::Read)?)
}

/// `MPI_File_write_all_begin`.
pub fn file_write_all_begin(fh: &File, buf: Buffer) -> Result<()> {
    complete(fh.begin(At::Individual, Write(buf)))
}

/// `MPI_File_write_all_end`.
pub fn file_write_all_end(fh: &File, _buf: Address, status: StatusOut) -> Result<()> {
    report(status, fh.end(At::Individual, Direction::Write)?)
}

/// `MPI_File_read_ordered_begin`.
pub fn file_read_ordered_begin(fh: &File, buf: BufferMut) -> Result<()> {
    complete(fh.begin(At::Shared, Read(buf)))
}

/// `MPI_File_read_ordered_end`.
pub fn file_read_ordered_end(fh: &File, _buf: Address, status: StatusOut) -> Result<()> {
    report(status, fh.end(At::Shared, Direction::Read)?)
}

/// `MPI_File_write_ordered_begin`.
pub fn file_write_ordered_begin(fh: &File, buf: Buffer) -> Result<()> {
    complete(fh.begin(At::Shared, Write(buf)))
}

/// `MPI_File_write_ordered_end`.
pub fn file_write_ordered_end(fh: &File, _buf: Address, status: StatusOut) -> Result<()> {
    report(status, fh.end(At::Shared, Direction::Write)?)
}
