//! MPICH's calls for communicators that are bound to a GPU stream. Prebuilt libraries import them,
//! and call them only on such a communicator, which Methane never makes.

use crate::prelude::*;

/// `MPIX_Isend_enqueue`, `MPIX_Irecv_enqueue`.
pub fn enqueue(
    _data: Data,
    _peer: Rank,
    _tag: i32,
    _comm: &Comm,
    _request: NewRequest,
) -> Result<()> {
    Err(error!(Comm, "the communicator is not bound to a GPU stream").into())
}

/// `MPIX_Waitall_enqueue`.
pub fn waitall_enqueue(Count(count): Count, _requests: Array, _statuses: Statuses) -> Result<()> {
    ensure!(
        count == 0,
        Request,
        "none of the {count} requests is on a GPU stream"
    );
    Ok(())
}
