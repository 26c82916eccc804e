//! Handles and statuses between C and Fortran.

use crate::prelude::*;

/// `MPI_Comm_c2f`, `MPI_Errhandler_c2f`, `MPI_File_c2f`, `MPI_Group_c2f`, `MPI_Info_c2f`,
/// `MPI_Message_c2f`, `MPI_Op_c2f`, `MPI_Request_c2f`, `MPI_Session_c2f`, `MPI_Type_c2f`,
/// `MPI_Win_c2f`, `MPI_*_toint`.
pub fn to_integer(handle: i64) -> i32 {
    Raw::new(handle).to_integer()
}

/// `MPI_Comm_f2c`, `MPI_Errhandler_f2c`, `MPI_File_f2c`, `MPI_Group_f2c`, `MPI_Info_f2c`,
/// `MPI_Message_f2c`, `MPI_Op_f2c`, `MPI_Request_f2c`, `MPI_Session_f2c`, `MPI_Type_f2c`,
/// `MPI_Win_f2c`, `MPI_*_fromint`.
pub fn from_integer(kind: Kind, integer: i32) -> i64 {
    kind.handle_of(integer).value()
}

/// `MPI_Status_c2f`, `MPI_Status_f2c`, `MPI_Status_c2f08`, `MPI_Status_f082c`, `MPI_Status_f2f08`,
/// `MPI_Status_f082f`: all three forms have one layout.
pub fn convert_status(source: StatusRef, target: StatusRef) -> Result<()> {
    target.copy_from(source);
    Ok(())
}
