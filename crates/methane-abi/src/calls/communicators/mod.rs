//! Communicators: their queries and hints, and how a new one gets its handle.

pub mod constructors;
pub mod inter;
pub mod split;

use methane_mpir::Group;

use crate::errors::{Handler, bequeath};
use crate::prelude::*;

impl New<Comm> {
    /// Gives the caller a communicator with its parent's error handler, or the null handle.
    pub fn set_child(self, parent: Handle<Comm>, comm: impl Into<Option<Comm>>) -> Result<()> {
        self.set_with(parent.annex().errhandler(), comm.into())
    }

    fn set_with(self, handler: Option<Handler>, comm: Option<Comm>) -> Result<()> {
        let Some(comm) = comm else {
            self.set_null();
            return Ok(());
        };
        let handle = self.set(comm)?;
        if let Some(handler) = handler {
            handle.annex().set_errhandler(handler);
        }
        Ok(())
    }

    /// Makes a communicator that has no parent.
    fn set_from_groups(
        self,
        tag: &str,
        info: &Info,
        errhandler: Option<Handle<Errhandler>>,
        making: impl Future<Output = methane_mpir::Result<Option<Comm>>>,
    ) -> Result<()> {
        self.set_null();
        let (length, limit) = (tag.len(), abi().max_stringtag_len as usize);
        ensure!(
            length <= limit,
            Arg,
            "stringtag has {length} characters, but {limit} at most fit"
        );
        let handler = errhandler
            .map(|given| Handler::new(given, Kind::Comm))
            .transpose()?;
        let comm = runtime::device().block_on(making)?;
        self.set_with(handler, comm.inspect(|comm| comm.set_info(info)))
    }
}

/// `MPI_Comm_rank`.
#[inline]
pub fn comm_rank(comm: &Comm, rank: Out) -> Result<()> {
    rank.set(comm.rank());
    Ok(())
}

/// `MPI_Comm_size`.
#[inline]
pub fn comm_size(comm: &Comm, size: Out) -> Result<()> {
    size.set(comm.size());
    Ok(())
}

/// `MPI_Comm_group`.
pub fn comm_group(comm: &Comm, group: New<Group>) -> Result<()> {
    Ok(group.set_group(comm.group().clone())?)
}

/// `MPI_Comm_compare`.
pub fn comm_compare(one: &Comm, other: &Comm, result: Out) -> Result<()> {
    result.set(one.compare(other));
    Ok(())
}

/// `MPI_Comm_set_info`.
pub fn comm_set_info(comm: &Comm, info: Info) -> Result<()> {
    comm.set_info(&info);
    Ok(())
}

/// `MPI_Comm_get_info`.
pub fn comm_get_info(comm: &Comm, info: New<InfoObject>) -> Result<()> {
    info.set(comm.info())?;
    Ok(())
}

/// `MPI_Comm_free`: it does not wait, and what is under way on the communicator runs to its end.
pub fn comm_free(comm: Owned<Comm>) -> Result<()> {
    let handle = comm.give_up()?;
    if let Some(handler) = handle.annex().errhandler() {
        bequeath(handle.raw(), handler);
    }
    // The object may be kept for as long as another thread is blocked in any call.
    handle.let_go();
    Ok(handle.retire()?)
}
