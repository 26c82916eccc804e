//! Collectives in which the ranks' blocks differ.

use methane_mpir::coll::{Allgatherv, Alltoallv, Gatherv, Scatterv};

use super::collectives;
use crate::{Data, Input, Layout, Output, Partition, Room, Root};

collectives! {
    /// Collectives with unequal blocks. The forms whose names end in `_vec` work out the counts.
    |comm|

    /// Puts every rank's data into its block of the root's result. Only the root's partition is
    /// read.
    fn gatherv, igatherv, gatherv_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; blocks: &Partition, root: impl Into<Root>) {
        let root = root.into();
        let rooms = comm.is_root(root).then(|| blocks.cut_mut(result.buffer_mut()?));
        let rooms = rooms.transpose()?.unwrap_or_default();
    } => Gatherv { data: data.input()?, result: &rooms, root };

    /// Gives each rank its block of the root's data. Only the root's partition is read.
    fn scatterv, iscatterv, scatterv_init [D: Data, R: Output<D::Item>]
        (data: D, result: R; blocks: &Partition, root: impl Into<Root>) {
        let root = root.into();
        let parts = comm.is_root(root).then(|| blocks.cut(D::buffer(data)?));
        let parts = parts.transpose()?.unwrap_or_default();
    } => Scatterv { data: &parts, result: result.output()?, root };

    /// Puts every rank's data into its block of every rank's result.
    fn allgatherv, iallgatherv, allgatherv_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; blocks: &Partition) {
        let rooms = blocks.cut_mut(result.buffer_mut()?)?;
    } => Allgatherv { data: data.input()?, result: &rooms };

    /// Sends each rank its block of the data, and receives into its block of the result.
    fn alltoallv, ialltoallv, alltoallv_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; sent: &Partition, received: &Partition) {
        let parts = data.input()?.map(|data| sent.cut(data)).transpose()?;
        let rooms = received.cut_mut(result.buffer_mut()?)?;
    } => Alltoallv { data: parts.as_deref(), result: &rooms };

    /// As [`alltoallv`](Self::alltoallv), with a layout for each block.
    fn alltoallw, ialltoallw, alltoallw_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; sent: &[Layout<R::Item>], received: &[Layout<R::Item>]) {
        let parts = data.input()?.map(|data| Layout::each(sent, data)).transpose()?;
        let rooms = Layout::each_mut(received, result.buffer_mut()?)?;
    } => Alltoallv { data: parts.as_deref(), result: &rooms };
}
