//! Collective operations.
//!
//! A struct such as [`Allreduce`] describes one call. [`Comm::perform`](crate::Comm::perform),
//! [`start`](crate::Comm::start) and [`init`](crate::Comm::init) are its blocking, nonblocking and
//! persistent forms, and [`Team::run`] awaits it as one step of something larger.
//!
//! Each collective has a directory, with a file for each algorithm. Costs are stated for p ranks
//! and n bytes, with α for a message, β for moving a byte and γ for combining one.
//!
//! ```
//! use methane_datatype::{BufferMut, Op};
//! use methane_mpir::simulation::Simulation;
//!
//! // SAFETY: each operation is awaited.
//! let machine = unsafe { Simulation::new(7) };
//! let sums = machine.run(5, async |world| {
//!     let mut sum = [world.rank()];
//!     let result = BufferMut::from_slice(&mut sum);
//!     world.team().allreduce(None, result, &Op::SUM).await.unwrap();
//!     sum[0]
//! });
//! assert_eq!(sums, [10; 5]);
//! ```

mod allgather;
mod allreduce;
mod alltoall;
mod alone;
mod barrier;
mod batch;
mod bcast;
mod blocks;
mod board;
mod bytes;
mod call;
mod gather;
mod history;
mod keep;
mod locality;
mod merge;
mod messages;
mod neighbor;
mod notes;
mod persistent;
mod pools;
mod reduce;
mod reduce_scatter;
mod root;
mod rounds;
mod routine;
mod scan;
mod scatter;
mod select;
mod shapes;
mod steps;
mod team;
#[cfg(test)]
mod tests;

pub use allgather::{Allgather, Allgatherv};
pub use allreduce::Allreduce;
pub use alltoall::{Alltoall, Alltoallv};
pub use barrier::Barrier;
pub use bcast::Bcast;
pub(crate) use board::{Boards, LazyBoard};
pub use call::Call;
pub use gather::{Gather, Gatherv};
pub(crate) use history::History;
pub(crate) use locality::Locality;
pub use neighbor::{NeighborAllgather, NeighborAlltoall};
pub use reduce::Reduce;
pub use reduce_scatter::{ReduceScatter, ReduceScatterBlock};
pub use root::Root;
pub use scan::{Exscan, Scan};
pub use scatter::{Scatter, Scatterv};
pub(crate) use select::Forced;
pub use team::{Team, Ticket};
