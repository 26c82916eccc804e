//! Reduction operations.

use crate::prelude::*;

/// `MPI_Op_create`.
pub fn op_create(function: Callback, commutative: bool, op: New<Operation>) -> Result<()> {
    op.set(Operation::User {
        function,
        commutative,
    })?;
    Ok(())
}

/// `MPI_Op_free`.
pub fn op_free(op: Owned<Operation>) -> Result<()> {
    op.free()
}

/// `MPI_Op_commutative`.
pub fn op_commutative(op: &Operation, commute: Out) -> Result<()> {
    commute.set(match op {
        Operation::Predefined(op) => op.is_commutative(),
        Operation::User { commutative, .. } => *commutative,
    });
    Ok(())
}

/// `MPI_Reduce_local`.
#[inline(always)]
pub fn reduce_local(inbuf: Address, inoutbuf: Data, op: &Operation) -> Result<()> {
    let inout = inoutbuf.buffer_mut()?;
    let input = inbuf.buffer_like(inout)?;
    ensure!(
        inout.is_empty() || input.base() != inout.base(),
        Buffer,
        "inbuf and inoutbuf are the same"
    );
    let op = op.on(inoutbuf.handle);
    op.check(inout.datatype())?;
    // SAFETY: the caller of the call lends the memory to it alone.
    unsafe { op.reduce(input, inout) };
    Ok(())
}
