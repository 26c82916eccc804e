//! MPI datatypes: type maps, pack and unpack, and reduction kernels.

mod buffer;
mod copy;
mod datatype;
mod error;
mod op;
mod predefined;
mod primitive;
mod scratch;

pub use buffer::{Buffer, BufferMut};
pub use copy::copy_bytes;
pub use datatype::Datatype;
pub use error::{Error, Result};
pub use op::{Op, PredefinedOp};
pub use predefined::{Category, Predefined};
pub use primitive::Primitive;
pub use scratch::Scratch;
