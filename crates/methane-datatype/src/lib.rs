//! MPI datatypes: type maps, pack and unpack, and reduction kernels.
//!
//! A [`Datatype`] says where the data of an element lies. A [`Buffer`] or [`BufferMut`] applies one
//! to memory and moves any range of its packed form. An [`Op`] combines buffers.
//!
//! ```
//! use methane_datatype::{Buffer, BufferMut, Datatype, Op, Predefined};
//!
//! let matrix = [1, 2, 3, 4, 5, 6, 7, 8, 9_i32];
//! let diagonal = Datatype::vector(3, 1, 4, Datatype::of(Predefined::Int32))?;
//! let diagonal = Buffer::from_slice(&matrix).view(1, &diagonal)?;
//!
//! let mut last_two = [0; 8];
//! diagonal.pack(4, &mut last_two);
//! assert_eq!(last_two[..4], 5_i32.to_ne_bytes());
//!
//! let mut sums = [10, 20, 30_i32];
//! // SAFETY: nothing else has the sums.
//! unsafe { Op::SUM.reduce(diagonal, BufferMut::from_slice(&mut sums)) };
//! assert_eq!(sums, [11, 25, 39]);
//! # Ok::<(), methane_datatype::Error>(())
//! ```

mod array;
mod buffer;
mod constructors;
mod datatype;
mod encoding;
mod error;
mod external;
mod fortran;
mod op;
mod plan;
mod predefined;
mod primitive;
mod recipe;
mod scratch;
mod shape;
mod signature;
#[cfg(test)]
mod tests;

pub use array::{Distributed, Distribution, Order, Section};
pub use buffer::{Buffer, BufferMut};
pub use datatype::Datatype;
pub use error::{Error, Result};
pub use op::{Op, PredefinedOp};
pub use plan::Runs;
pub use predefined::{Category, Predefined};
pub use primitive::Primitive;
pub use recipe::{Argument, Combiner, Recipe};
pub use scratch::Scratch;
