//! MPI's objects and rules, independent of any transport or ABI.

pub mod attributes;
pub mod error;
pub mod info;

pub use error::{Class, Error, Result};
pub use info::Info;
