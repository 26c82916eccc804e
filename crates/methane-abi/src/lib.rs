//! MPI's C calls, written once for every ABI.
//!
//! A library is a set of constants and the width of its handles, given to [`library!`]. Everything
//! else is here and is not generic. The README tells how to add a call.
//!
//! ```
//! use methane_abi::Raw;
//!
//! // A handle is the same number in C, whatever its width there, and in Fortran.
//! let double_int = Raw::from_bits(0x8c00_0001);
//! assert_eq!(double_int, Raw::new(0x8c00_0001_u32 as i32 as i64));
//! ```

#[macro_use]
mod abi;
#[macro_use]
pub mod entry;

mod arguments;
mod calls;
mod errors;
mod fork;
#[doc(hidden)]
#[rustfmt::skip]
pub mod generated;
mod handles;
mod objects;
#[doc(hidden)]
pub mod runs;
mod runtime;
#[doc(hidden)]
pub mod staging;

pub use abi::{Raw, abi};
pub use generated::constants::Abi;
pub use handles::Kind;
pub use objects::share_comm;
pub use runtime::{adopt, refuse_cxx_callback};

/// What the functions in `calls` are written with.
mod prelude {
    pub use methane_datatype::{Buffer, BufferMut, Datatype};
    pub use methane_mpir::{
        Class, Comm, Destination, Error, Info, Request, Source, Tag, ensure, error,
    };

    pub use crate::arguments::*;
    pub use crate::errors::{Errhandler, Failure, Owner, Result};
    pub use crate::handles::{Annex, Handle, Kind, New, Owned, Reserved};
    pub use crate::objects::*;
    pub(crate) use crate::{Raw, abi, runtime};
}

/// Locks a mutex. A panic is reported as an error and leaves the data usable, so poison is ignored.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
