//! Reading and setting the fields of a status.

use crate::prelude::*;

/// `MPI_Get_count`: undefined unless the bytes are a whole number of elements.
#[inline]
pub fn get_count(status: StatusRef, datatype: &Type, count: Out) -> Result<()> {
    let (bytes, size) = (status.bytes(), datatype.size());
    count.set(bytes.is_multiple_of(size).then(|| bytes / size.max(1)));
    Ok(())
}

/// `MPI_Test_cancelled`.
pub fn test_cancelled(status: StatusRef, flag: Out) -> Result<()> {
    flag.set(status.is_cancelled());
    Ok(())
}

/// `MPI_Status_set_cancelled`.
pub fn set_cancelled(status: StatusRef, flag: bool) -> Result<()> {
    status.set_outcome(status.bytes(), flag);
    Ok(())
}

/// `MPI_Status_get_source`.
pub fn get_source(status: StatusRef, source: Out) -> Result<()> {
    source.set(status.field(abi().f_source));
    Ok(())
}

/// `MPI_Status_get_tag`.
pub fn get_tag(status: StatusRef, tag: Out) -> Result<()> {
    tag.set(status.field(abi().f_tag));
    Ok(())
}

/// `MPI_Status_get_error`.
pub fn get_error(status: StatusRef, error: Out) -> Result<()> {
    error.set(status.field(abi().f_error));
    Ok(())
}

/// `MPI_Status_set_source`.
pub fn set_source(status: StatusRef, source: i32) -> Result<()> {
    status.set_field(abi().f_source, source);
    Ok(())
}

/// `MPI_Status_set_tag`.
pub fn set_tag(status: StatusRef, tag: i32) -> Result<()> {
    status.set_field(abi().f_tag, tag);
    Ok(())
}

/// `MPI_Status_set_error`.
pub fn set_error(status: StatusRef, error: i32) -> Result<()> {
    status.set_field(abi().f_error, error);
    Ok(())
}
