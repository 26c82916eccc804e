//! MPI's objects and rules, independent of any transport or ABI.

pub mod error;

pub use error::{Class, Error, Result};
