//! The C calls that conversions make for themselves, and the raising of their errors.

use std::ffi::{CString, c_char};

use crate::Conversion;
use crate::frame::Frame;
use crate::generated::{MPI_COMM_SELF, MPI_ERR_BUFFER};

unsafe extern "C-unwind" {
    pub safe fn PMPI_Comm_rank(comm: i32, rank: &mut i32) -> i32;
    pub safe fn PMPI_Type_get_extent(datatype: i32, lb: &mut isize, extent: &mut isize) -> i32;
    pub safe fn PMPI_Type_get_true_extent(datatype: i32, lb: &mut isize, extent: &mut isize)
    -> i32;
    pub safe fn PMPI_Type_create_hvector_c(
        count: usize,
        blocklength: usize,
        stride: isize,
        oldtype: i32,
        newtype: &mut i32,
    ) -> i32;
    pub fn PMPI_Type_create_struct_c(
        count: usize,
        blocklengths: *const usize,
        displacements: *const isize,
        types: *const i32,
        newtype: &mut i32,
    ) -> i32;
    pub safe fn PMPI_Type_commit(datatype: &mut i32) -> i32;
    pub safe fn PMPI_Type_free(datatype: &mut i32) -> i32;

    safe fn PMPI_Add_error_code(class: i32, code: &mut i32) -> i32;
    fn PMPI_Add_error_string(code: i32, text: *const c_char) -> i32;
    safe fn PMPI_Comm_call_errhandler(comm: i32, code: i32) -> i32;
    safe fn PMPI_Win_call_errhandler(win: i32, code: i32) -> i32;
    safe fn PMPI_File_call_errhandler(file: isize, code: i32) -> i32;
}

/// An error code that has already been through its handler.
pub struct Raised(pub i32);

/// The outcome of a C call.
pub fn check(code: i32) -> Result<(), Raised> {
    if code == 0 { Ok(()) } else { Err(Raised(code)) }
}

/// Raises `MPI_ERR_BUFFER` with this message, on the object of the call.
#[cold]
pub fn refuse_buffer(frame: &Frame, message: String) -> Raised {
    let mut code = MPI_ERR_BUFFER as i32;
    if PMPI_Add_error_code(code, &mut code) == 0 {
        let message = CString::new(message).unwrap_or_default();
        // SAFETY: it is a C string.
        unsafe { PMPI_Add_error_string(code, message.as_ptr()) };
    }
    let mut arguments = frame.conversions.iter().zip(frame.words);
    let handled = arguments.find_map(|(conversion, handle)| match conversion {
        Conversion::Comm => Some(PMPI_Comm_call_errhandler(handle as i32, code)),
        Conversion::Win => Some(PMPI_Win_call_errhandler(handle as i32, code)),
        Conversion::File => Some(PMPI_File_call_errhandler(handle, code)),
        _ => None,
    });
    if handled.is_none() {
        PMPI_Comm_call_errhandler(MPI_COMM_SELF as i32, code);
    }
    Raised(code)
}
