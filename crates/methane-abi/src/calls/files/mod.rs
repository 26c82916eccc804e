//! Files: their life, their size, their hints and their consistency.

pub mod access;
pub mod representations;
pub mod split;
pub mod views;

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use methane_io::{File, Mode};
use methane_mpir::Group;

use crate::errors::default_file_annex;
use crate::prelude::*;

/// `MPI_File_open`.
pub fn file_open(
    comm: &Comm,
    filename: &CStr,
    amode: Mode,
    info: Info,
    fh: New<File>,
) -> Result<()> {
    fh.set_null();
    let handle = fh.set(complete(File::open(comm, path(filename), amode, &info))?)?;
    handle.annex().inherit_errhandler(default_file_annex());
    Ok(())
}

/// `MPI_File_close`: the handle goes even if the call fails.
pub fn file_close(fh: Owned<File>) -> Result<()> {
    let closed = complete(File::clone(&fh).close());
    fh.free_after(closed)
}

/// `MPI_File_delete`.
pub fn file_delete(filename: &CStr, _info: Info) -> Result<()> {
    Ok(File::delete(path(filename))?)
}

/// `MPI_File_set_size`.
pub fn file_set_size(fh: &File, size: usize) -> Result<()> {
    complete(fh.set_size(size as u64))
}

/// `MPI_File_preallocate`.
pub fn file_preallocate(fh: &File, size: usize) -> Result<()> {
    complete(fh.preallocate(size as u64))
}

/// `MPI_File_get_size`.
pub fn file_get_size(fh: &File, size: Out) -> Result<()> {
    size.set(fh.size()?);
    Ok(())
}

/// `MPI_File_get_group`.
pub fn file_get_group(fh: &File, group: New<Group>) -> Result<()> {
    Ok(group.set_group(fh.group().clone())?)
}

/// `MPI_File_get_amode`.
pub fn file_get_amode(fh: &File, amode: Out) -> Result<()> {
    amode.set(fh.mode());
    Ok(())
}

/// `MPI_File_set_info`.
pub fn file_set_info(fh: &File, info: Info) -> Result<()> {
    fh.set_info(&info);
    Ok(())
}

/// `MPI_File_get_info`.
pub fn file_get_info(fh: &File, info_used: New<InfoObject>) -> Result<()> {
    info_used.set(fh.info())?;
    Ok(())
}

/// `MPI_File_set_atomicity`.
pub fn file_set_atomicity(fh: &File, flag: bool) -> Result<()> {
    complete(fh.set_atomic(flag))
}

/// `MPI_File_get_atomicity`.
pub fn file_get_atomicity(fh: &File, flag: Out) -> Result<()> {
    flag.set(fh.is_atomic());
    Ok(())
}

/// `MPI_File_sync`.
pub fn file_sync(fh: &File) -> Result<()> {
    complete(fh.sync())
}

fn path(filename: &CStr) -> &Path {
    OsStr::from_bytes(filename.to_bytes()).as_ref()
}

fn complete<T>(operation: impl Future<Output = methane_mpir::Result<T>>) -> Result<T> {
    Ok(runtime::device().block_on(operation)?)
}
