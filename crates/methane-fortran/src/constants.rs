//! The constants of the ABI that the converter is linked for. Its stubs define them, from the table.
//!
//! Each has its value in C, but for a handle, which has its value in Fortran.

use crate::frame::Word;

macro_rules! constants {
    ($($name:ident)*) => {
        unsafe extern "C" {$(
            #[link_name = concat!("methane_fortran_", stringify!($name))]
            pub safe static $name: Word;
        )*}
    };
}

constants! {
    MPI_ARGVS_NULL MPI_ARGV_NULL MPI_BOTTOM MPI_BUFFER_AUTOMATIC MPI_ERRCODES_IGNORE MPI_IN_PLACE
    MPI_STATUSES_IGNORE MPI_STATUS_IGNORE MPI_UNWEIGHTED MPI_WEIGHTS_EMPTY

    MPI_BYTE MPI_COMM_SELF

    MPI_CART MPI_DIST_GRAPH MPI_ERR_BUFFER MPI_GRAPH MPI_MAX_LIBRARY_VERSION_STRING
    MPI_MAX_PORT_NAME MPI_UNDEFINED

    MPI_APPNUM MPI_HOST MPI_IO MPI_LASTUSEDCODE MPI_TAG_UB MPI_UNIVERSE_SIZE MPI_WTIME_IS_GLOBAL
    MPI_WIN_BASE MPI_WIN_CREATE_FLAVOR MPI_WIN_DISP_UNIT MPI_WIN_MODEL MPI_WIN_SIZE

    // How much higher the number of a predefined keyval is in Fortran.
    KEYVAL_SHIFT
}
