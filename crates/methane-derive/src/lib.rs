#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod element;
mod inline;
mod ranks;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

/// Lets a struct be sent, if all its fields can be.
///
/// The fields travel in the order in which they are declared. With `#[repr(C)]` and no padding, a
/// slice of the struct is copied as one block.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    let derived = element::element(parse_macro_input!(input));
    derived.unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a struct be received, if all its fields can be.
#[proc_macro_derive(AnyBits)]
pub fn derive_any_bits(input: TokenStream) -> TokenStream {
    let derived = element::any_bits(parse_macro_input!(input));
    derived.unwrap_or_else(Error::into_compile_error).into()
}

/// Runs a test on several ranks, each a process, under plain `cargo test`.
///
/// The function takes a `&Comm` or a `&World`, and returns what a test may. It fails,
/// with each rank's output, as soon as one rank panics, returns an error or dies.
///
/// | Option | Meaning |
/// |---|---|
/// | `ranks = 4`, `ranks = [1, 2, 5]` | The size of the job, or of each job in turn |
/// | `timeout = 30` | The seconds that a job may take; 300 if not given |
/// | `keep_survivors` | The job goes on when a rank dies, as under `mpiexec --with-ft ulfm` |
/// | `env = [("METHANE_SHM", "off")]` | Variables to set for the ranks |
#[proc_macro_attribute]
pub fn test(options: TokenStream, function: TokenStream) -> TokenStream {
    let test = ranks::test(options.into(), parse_macro_input!(function));
    test.unwrap_or_else(Error::into_compile_error).into()
}

/// For Methane's own algorithms: inlines the body of an `async fn` into whatever awaits it.
/// `#[inline]` reaches only the code that makes the future.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn inline_async(_: TokenStream, function: TokenStream) -> TokenStream {
    let inlined = inline::inline_async(parse_macro_input!(function));
    inlined.unwrap_or_else(Error::into_compile_error).into()
}
