//! What `MPI_COMM_DUP_FN` and its like stand for. Programs import them by these names.

use std::ffi::{c_int, c_void};

type Void = *mut c_void;

macro_rules! callbacks {
    ($($copy:ident $null_copy:ident $null_delete:ident,)*) => {$(
        #[unsafe(no_mangle)]
        pub(crate) unsafe extern "C" fn $copy(
            _owner: Void,
            _keyval: c_int,
            _extra_state: Void,
            value_in: Void,
            value_out: *mut Void,
            flag: *mut c_int,
        ) -> c_int {
            // SAFETY: whoever calls a copy callback gives it room for both results.
            unsafe { (*value_out, *flag) = (value_in, 1) };
            0
        }

        #[unsafe(no_mangle)]
        pub(crate) unsafe extern "C" fn $null_copy(
            _owner: Void,
            _keyval: c_int,
            _extra_state: Void,
            _value_in: Void,
            _value_out: *mut Void,
            flag: *mut c_int,
        ) -> c_int {
            // SAFETY: whoever calls a copy callback gives it room for the flag.
            unsafe { *flag = 0 };
            0
        }

        #[unsafe(no_mangle)]
        pub(crate) extern "C" fn $null_delete(
            _owner: Void,
            _keyval: c_int,
            _value: Void,
            _extra_state: Void,
        ) -> c_int {
            0
        }
    )*};
}

callbacks! {
    OMPI_C_MPI_DUP_FN OMPI_C_MPI_NULL_COPY_FN OMPI_C_MPI_NULL_DELETE_FN,
    OMPI_C_MPI_COMM_DUP_FN OMPI_C_MPI_COMM_NULL_COPY_FN OMPI_C_MPI_COMM_NULL_DELETE_FN,
    OMPI_C_MPI_TYPE_DUP_FN OMPI_C_MPI_TYPE_NULL_COPY_FN OMPI_C_MPI_TYPE_NULL_DELETE_FN,
    OMPI_C_MPI_WIN_DUP_FN OMPI_C_MPI_WIN_NULL_COPY_FN OMPI_C_MPI_WIN_NULL_DELETE_FN,
}
