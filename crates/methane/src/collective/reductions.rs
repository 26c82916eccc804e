//! Collectives that combine the ranks' data.

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::coll::{Allreduce, Exscan, Reduce, ReduceScatter, ReduceScatterBlock, Scan};
use methane_mpir::ensure;

use super::collectives;
use crate::reduction::Reduction;
use crate::{Input, Result, Room, Root};

collectives! {
    /// Reductions, element by element and in rank order. With [`InPlace`](crate::InPlace) for the
    /// data, a rank's operands are in its result.
    |comm|

    /// Combines all ranks' data at the root. Elsewhere the result may be `&mut []`.
    fn reduce, ireduce, reduce_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; op: impl Reduction<R::Item>, root: impl Into<Root>) {
        let (data, result) = alike(data.input_operands()?, result.buffer_mut()?)?;
        let op = op.into_op();
    } => Reduce { data, result, op: &op, root: root.into() };

    /// Combines all ranks' data, for every rank.
    fn allreduce, iallreduce, allreduce_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; op: impl Reduction<R::Item>) {
        let (data, result) = alike(data.input_operands()?, result.buffer_mut()?)?;
        let op = op.into_op();
    } => Allreduce { data, result, op: &op };

    /// Combines the data of the ranks up to and including this one.
    fn scan, iscan, scan_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; op: impl Reduction<R::Item>) {
        let (data, result) = alike(data.input_operands()?, result.buffer_mut()?)?;
        let op = op.into_op();
    } => Scan { data, result, op: &op };

    /// Combines the data of the ranks below this one. Rank 0's result is left as it is.
    fn exscan, iexscan, exscan_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; op: impl Reduction<R::Item>) {
        let (data, result) = alike(data.input_operands()?, result.buffer_mut()?)?;
        let op = op.into_op();
    } => Exscan { data, result, op: &op };

    /// Combines all ranks' data, and gives each rank an equal block of that.
    fn reduce_scatter_block, ireduce_scatter_block, reduce_scatter_block_init
        [D: Input<R::Item>, R: Room] (data: D, result: R; op: impl Reduction<R::Item>) {
        let (data, result) = alike(data.input_operands()?, result.buffer_mut()?)?;
        let op = op.into_op();
    } => ReduceScatterBlock { data, result, op: &op };

    /// Combines all ranks' data, and gives each rank as many elements of that as its count.
    fn reduce_scatter, ireduce_scatter, reduce_scatter_init [D: Input<R::Item>, R: Room]
        (data: D, result: R; counts: &[usize], op: impl Reduction<R::Item>) {
        let (data, result) = alike(data.input_operands()?, result.buffer_mut()?)?;
        let op = op.into_op();
    } => ReduceScatter { data, result, counts, op: &op };
}

/// Checks that two buffers count in units of one size, which views need not.
#[inline(always)]
fn alike<'a>(
    data: Option<Buffer<'a>>,
    result: BufferMut<'a>,
) -> Result<(Option<Buffer<'a>>, BufferMut<'a>)> {
    if let Some(data) = data.filter(|data| data.count() > 0 && result.count() > 0) {
        let (given, needed) = (data.datatype().size(), result.datatype().size());
        ensure!(
            given == needed,
            Type,
            "the layouts of a reduction differ in size: {given} bytes and {needed}"
        );
    }
    Ok((data, result))
}
