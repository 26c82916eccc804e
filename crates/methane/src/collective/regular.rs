//! Collectives in which every rank's block has the same length.

use methane_mpir::coll::{Allgather, Alltoall, Barrier, Bcast, Gather, Scatter};

use super::collectives;
use crate::{Data, Input, Output, Room, Root};

collectives! {
    /// Collectives with equal blocks.
    ///
    /// A buffer that matters only at the root may be `&[]` or `&mut []` elsewhere. On an
    /// intercommunicator the root passes [`Root::Here`], the rest of its group [`Root::Null`], and
    /// the other group the root's rank.
    |comm|

    /// Returns once every rank has called it.
    fn barrier, ibarrier, barrier_init [] () {} => Barrier;

    /// Copies the root's buffer to every rank's.
    fn broadcast, ibroadcast, broadcast_init [R: Room] (buffer: R; root: impl Into<Root>) {}
        => Bcast { buffer: buffer.buffer_mut()?, root: root.into() };

    /// Puts every rank's data into the root's result, in rank order.
    fn gather, igather, gather_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; root: impl Into<Root>) {}
        => Gather { data: data.input()?, result: result.buffer_mut()?, root: root.into() };

    /// Cuts the root's data into equal blocks, and gives each rank one.
    fn scatter, iscatter, scatter_init [D: Data, R: Output<D::Item>]
        (data: D, result: R; root: impl Into<Root>) {}
        => Scatter { data: D::buffer(data)?, result: result.output()?, root: root.into() };

    /// Puts every rank's data into every rank's result, in rank order.
    fn allgather, iallgather, allgather_init [D: Input<R::Item>, R: Room] (data: D, result: R) {}
        => Allgather { data: data.input()?, result: result.buffer_mut()? };

    /// Cuts each rank's data into equal blocks, and sends each rank one.
    fn alltoall, ialltoall, alltoall_init [D: Input<R::Item>, R: Room] (data: D, result: R) {}
        => Alltoall { data: data.input()?, result: result.buffer_mut()? };
}
