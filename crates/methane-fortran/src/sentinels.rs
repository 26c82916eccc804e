//! The constants that Fortran passes as the addresses of variables, such as `MPI_IN_PLACE`.
//!
//! `mpif.h` and the `mpi` module keep them in common blocks, and `mpi_f08` in module variables. A
//! program may hold its own copy of either, to which the loader then binds these names.

use crate::frame::{Word, word};
use crate::generated as c;

#[repr(C)]
struct FirstBlock {
    bottom: i32,
    in_place: i32,
    status_ignore: i32,
}

#[repr(C)]
struct SecondBlock {
    statuses_ignore: [i32; c::MPI_F_STATUS_SIZE as usize],
    errcodes_ignore: i32,
}

#[repr(C)]
struct CharacterBlock {
    argvs_null: u8,
    argv_null: u8,
}

unsafe extern "C" {
    safe static mpipriv1_: FirstBlock;
    safe static mpipriv2_: SecondBlock;
    safe static mpiprivc_: CharacterBlock;
    #[link_name = "mpifcmb5_"]
    safe static UNWEIGHTED: i32;
    #[link_name = "mpifcmb9_"]
    safe static WEIGHTS_EMPTY: i32;
    #[link_name = "mpifcmba_"]
    safe static BUFFER_AUTOMATIC: i32;

    safe static MPIR_F08_MPI_BOTTOM: i32;
    safe static MPIR_F08_MPI_IN_PLACE: i32;
    safe static MPIR_F08_MPI_STATUS_IGNORE_OBJ: i32;
    safe static MPIR_F08_MPI_STATUSES_IGNORE_OBJ: i32;
    safe static __mpi_f08_link_constants_MOD_mpi_argv_null: u8;
    safe static __mpi_f08_link_constants_MOD_mpi_argvs_null: u8;
    safe static __mpi_f08_link_constants_MOD_mpi_buffer_automatic: i32;
    safe static __mpi_f08_link_constants_MOD_mpi_errcodes_ignore: i32;
    safe static __mpi_f08_link_constants_MOD_mpi_unweighted: i32;
    safe static __mpi_f08_link_constants_MOD_mpi_weights_empty: i32;

    static mut MPI_F_STATUS_IGNORE: Word;
    static mut MPI_F_STATUSES_IGNORE: Word;
    static mut MPI_F08_STATUS_IGNORE: Word;
    static mut MPI_F08_STATUSES_IGNORE: Word;
}

/// The C constant that `$address` stands for, or else that address.
macro_rules! translate {
    ($address:ident, $($old:expr, $new:expr => $constant:ident;)*) => {
        match $address {
            $(_ if $address == word(&raw const $old) || $address == word(&raw const $new) => {
                c::$constant
            })*
            _ => $address,
        }
    };
}

#[inline(always)]
pub fn buffer(address: Word) -> Word {
    translate! { address,
        mpipriv1_.bottom, MPIR_F08_MPI_BOTTOM => MPI_BOTTOM;
        mpipriv1_.in_place, MPIR_F08_MPI_IN_PLACE => MPI_IN_PLACE;
        BUFFER_AUTOMATIC, __mpi_f08_link_constants_MOD_mpi_buffer_automatic => MPI_BUFFER_AUTOMATIC;
    }
}

#[inline(always)]
pub fn status(address: Word) -> Word {
    translate! { address,
        mpipriv1_.status_ignore, MPIR_F08_MPI_STATUS_IGNORE_OBJ => MPI_STATUS_IGNORE;
        mpipriv2_.statuses_ignore, MPIR_F08_MPI_STATUSES_IGNORE_OBJ => MPI_STATUSES_IGNORE;
    }
}

#[inline(never)]
pub fn list(address: Word) -> Word {
    translate! { address,
        UNWEIGHTED, __mpi_f08_link_constants_MOD_mpi_unweighted => MPI_UNWEIGHTED;
        WEIGHTS_EMPTY, __mpi_f08_link_constants_MOD_mpi_weights_empty => MPI_WEIGHTS_EMPTY;
        mpipriv2_.errcodes_ignore, __mpi_f08_link_constants_MOD_mpi_errcodes_ignore
            => MPI_ERRCODES_IGNORE;
        mpiprivc_.argv_null, __mpi_f08_link_constants_MOD_mpi_argv_null => MPI_ARGV_NULL;
        mpiprivc_.argvs_null, __mpi_f08_link_constants_MOD_mpi_argvs_null => MPI_ARGVS_NULL;
    }
}

/// What `mpi_f08` is told of a buffer that C has detached.
pub fn detached(address: Word) -> Word {
    match address {
        c::MPI_BUFFER_AUTOMATIC => {
            word(&raw const __mpi_f08_link_constants_MOD_mpi_buffer_automatic)
        }
        _ => address,
    }
}

/// Tells C code how to recognise a status that Fortran ignores.
///
/// # Safety
/// It is called as the library is loaded, before anything reads these variables.
#[unsafe(no_mangle)]
unsafe extern "C" fn methane_fortran_publish_sentinels() {
    // SAFETY: the caller's promise. The C library keeps them in writable memory.
    unsafe {
        MPI_F_STATUS_IGNORE = word(&raw const mpipriv1_.status_ignore);
        MPI_F_STATUSES_IGNORE = word(&raw const mpipriv2_.statuses_ignore);
        MPI_F08_STATUS_IGNORE = word(&raw const MPIR_F08_MPI_STATUS_IGNORE_OBJ);
        MPI_F08_STATUSES_IGNORE = word(&raw const MPIR_F08_MPI_STATUSES_IGNORE_OBJ);
    }
}
