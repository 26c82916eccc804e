//! Views, and the pointers that count in them.

use methane_io::{Displacement, File, Whence};

use super::{complete, representations};
use crate::calls::datatypes::contents::handle_for;
use crate::prelude::*;

/// `MPI_File_set_view`.
pub fn file_set_view(
    fh: &File,
    disp: i64,
    etype: &Datatype,
    filetype: &Datatype,
    datarep: String,
    info: Info,
) -> Result<()> {
    let displacement = if disp == abi().displacement_current {
        Displacement::Current
    } else {
        Displacement::Bytes(convert::<usize>(disp, "disp")? as u64)
    };
    let representation = representations::find(&datarep)?;
    complete(fh.set_view(displacement, etype, filetype, representation, &info))
}

/// `MPI_File_get_view`.
pub fn file_get_view(
    fh: &File,
    disp: Out,
    etype: New<Type>,
    filetype: New<Type>,
    datarep: Text,
) -> Result<()> {
    let view = fh.view();
    datarep.write(view.representation.name(), abi().max_datarep_string)?;
    disp.set(view.displacement);
    etype.set_raw(handle_for(&view.etype)?);
    filetype.set_raw(handle_for(&view.filetype)?);
    Ok(())
}

/// `MPI_File_get_byte_offset`.
pub fn file_get_byte_offset(fh: &File, offset: usize, disp: Out) -> Result<()> {
    disp.set(fh.view().byte_offset(offset as u64)?);
    Ok(())
}

/// `MPI_File_get_type_extent`.
pub fn file_get_type_extent(fh: &File, datatype: &Type, extent: Out) -> Result<()> {
    extent.set(fh.view().extent_of(datatype)?);
    Ok(())
}

/// `MPI_File_seek`.
pub fn file_seek(fh: &File, offset: i64, whence: Whence) -> Result<()> {
    Ok(fh.seek(offset, whence)?)
}

/// `MPI_File_get_position`.
pub fn file_get_position(fh: &File, offset: Out) -> Result<()> {
    offset.set(fh.position()?);
    Ok(())
}

/// `MPI_File_seek_shared`.
pub fn file_seek_shared(fh: &File, offset: i64, whence: Whence) -> Result<()> {
    complete(fh.seek_shared(offset, whence))
}

/// `MPI_File_get_position_shared`.
pub fn file_get_position_shared(fh: &File, offset: Out) -> Result<()> {
    offset.set(complete(fh.shared_position())?);
    Ok(())
}
