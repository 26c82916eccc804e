//! Datatypes.

use crate::prelude::*;

/// `MPI_Type_size`, `MPI_Type_size_x`.
pub fn type_size(datatype: &Type, size: Out) -> Result<()> {
    size.set(datatype.size());
    Ok(())
}
