//! Dynamic processes.

pub mod ports;
pub mod spawn;

use crate::prelude::*;

impl New<Comm> {
    /// Gives the caller a child of `parent`, or the null handle along with the error.
    fn set_result(self, parent: Handle<Comm>, comm: Result<Comm, Error>) -> Result<()> {
        self.set_child(parent, comm.as_ref().ok().cloned())?;
        Ok(comm.map(drop)?)
    }
}

/// `MPI_Comm_disconnect`: after an error, the communicator is still there to be freed.
pub fn comm_disconnect(comm: Owned<Comm>) -> Result<()> {
    let handle = comm.handle;
    if !handle.is_predefined() {
        handle.annex().delete_attributes(handle.raw())?;
        runtime::device().block_on(comm.disconnect())?;
    }
    super::communicators::comm_free(comm)
}
