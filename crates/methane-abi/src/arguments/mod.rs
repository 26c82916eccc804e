//! The types that behaviour functions take, each made from a C argument by checking it.
//!
//! A view of the caller's memory, such as [`Out`] or [`Array`], is made only from the arguments of
//! a call, whose caller promises what the standard asks for. That promise is what makes its methods
//! safe, so a function passes them the lengths that the standard gives, and keeps a view beyond
//! the call only where the standard keeps the memory alive.

mod buffers;
mod form;
mod numbers;
mod pointers;
mod statuses;
mod strings;

pub use buffers::{Address, Data};
pub use form::Form;
pub use numbers::{Count, Lazy, Rank, ToC};
pub use pointers::{Array, Callback, Out, OutAddress};
pub use statuses::{StatusOut, StatusRef, Statuses};
pub use strings::{LazyText, Pointers, Text};

pub use crate::entry::Rest;

use methane_mpir::{Error, Result, error};

/// The name of a parameter, for error messages.
pub type Name = &'static str;

/// A type that can be made from the raw argument `R`.
pub trait Argument<R>: Sized {
    /// Checks and converts the argument.
    ///
    /// # Safety
    /// A pointer in `raw` is null, one of MPI's constants, or what the standard asks for.
    unsafe fn convert(raw: R, name: Name) -> Result<Self>;
}

impl Argument<Rest> for Rest {
    unsafe fn convert(rest: Rest, _: Name) -> Result<Self> {
        Ok(rest)
    }
}

/// Converts an integer or a handle, as if it were an argument.
#[inline(always)]
pub fn convert<T: Argument<i64>>(value: i64, name: Name) -> Result<T> {
    // SAFETY: there is no pointer in it.
    unsafe { T::convert(value, name) }
}

#[cold]
pub(crate) fn null_pointer(name: Name) -> Error {
    error!(Arg, "{name} is a null pointer")
}
