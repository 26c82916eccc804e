//! Turns the arguments of MPI's Fortran calls into those of its C calls, under gfortran's calling
//! convention, for MPICH's ABI or Open MPI's.
//!
//! Each exported name is a stub that hands its arguments, its C function and one [`Conversion`] for
//! each parameter to a single converter. The stubs also define the ABI's constants, so this crate
//! is compiled once for both libraries.
//!
//! ```
//! use methane_fortran::Conversion;
//!
//! // The arguments of `MPI_Info_set(info, key, value)`, after which gfortran passes two lengths.
//! let info_set = [Conversion::Integer, Conversion::Stripped, Conversion::Stripped];
//! assert_eq!(info_set.map(Conversion::has_length), [false, true, true]);
//! ```

mod attributes;
mod c;
mod call;
mod callbacks;
mod constants;
mod conversion;
mod datatypes;
mod deferred;
mod frame;
mod handles;
mod integers;
mod layout;
mod sections;
mod sentinels;
mod strings;

pub use conversion::Conversion;

const _: () = assert!(
    cfg!(target_endian = "little") && size_of::<usize>() == 8,
    "an INTEGER is taken to be the first half of an address-sized integer"
);

/// Locks a mutex. Nothing here panics while it holds one, so poison is ignored.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
