//! What can go wrong in making or using a datatype.

use crate::{Predefined, PredefinedOp};

/// The result of a datatype call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a datatype call failed. Each variant names the MPI error class that suits it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A size, bound or displacement does not fit in an address (`MPI_ERR_COUNT`).
    #[error(
        "the size or extent of the datatype does not fit in {} bits",
        isize::BITS
    )]
    Overflow,
    /// An argument is out of range or at odds with another (`MPI_ERR_ARG`).
    #[error("{0}")]
    Argument(String),
    /// The operation is not defined on the type (`MPI_ERR_OP`).
    #[error("{} is not defined on {}", .0.name(), .1.name())]
    UndefinedOp(PredefinedOp, Predefined),
    /// A predefined operation met a type made of several basic types (`MPI_ERR_OP`).
    #[error("{} needs a datatype made of one predefined type", .0.name())]
    MixedOperands(PredefinedOp),
    /// Memory for a temporary buffer was refused (`MPI_ERR_NO_MEM`).
    #[error("cannot allocate {0} bytes for a temporary buffer")]
    OutOfMemory(usize),
    /// Bytes are not an encoded datatype (`MPI_ERR_TYPE`).
    #[error("an encoded datatype is malformed: {0}")]
    Malformed(&'static str),
}
