//! Collectives. Each function serves the blocking, nonblocking and persistent forms of a call. It
//! reads only the arguments that count at this rank, and describes the call to `methane-mpir`.

mod blocks;
pub mod movement;
pub mod neighborhoods;
pub mod reductions;

use methane_mpir::coll::{Call, Root};

use crate::prelude::*;

/// Makes a call in the form that the program chose.
#[inline(always)]
fn make(call: impl Call<Kept: Call>, comm: &Comm, form: Form) -> Result<()> {
    match form {
        Form::Blocking(_) => Ok(comm.perform(call)?),
        // SAFETY: the standard has the caller keep the buffers until the request is over.
        Form::Nonblocking(new) => new.set(unsafe { comm.start(call) }?, comm),
        // SAFETY: as above, whenever the request is active.
        Form::Persistent(new) => new.set(unsafe { comm.init(call) }?, comm),
    }
}

/// This process's part in a collective that has a root.
#[derive(Clone, Copy)]
struct Role {
    root: Root,
    is_root: bool,
    /// Whether it is one of the ranks that the root serves, as a root within one group is.
    has_block: bool,
}

impl Role {
    #[inline(always)]
    fn new(root: Rank, comm: &Comm) -> Result<Self> {
        let root = match root {
            Rank::Of(rank) => Root::Rank(rank),
            Rank::Root => Root::Here,
            Rank::Null => Root::Null,
            Rank::Any | Rank::Invalid(_) => return Err(error!(Root, "the root is {root}").into()),
        };
        Ok(Self {
            root,
            is_root: root.is_here_in(comm)?,
            has_block: matches!(root, Root::Rank(_)),
        })
    }

    /// This rank's own block, unless it has none or that is in place.
    #[inline(always)]
    fn block<'a>(self, data: Data) -> Result<Option<BufferMut<'a>>> {
        match self.has_block {
            true => unless_in_place(data),
            false => Ok(None),
        }
    }
}

#[inline(always)]
fn unless_in_place<'a>(data: Data) -> Result<Option<BufferMut<'a>>> {
    match data.is_in_place() {
        true => Ok(None),
        false => Ok(Some(data.buffer_mut()?)),
    }
}

/// A send buffer that may be `MPI_IN_PLACE`.
#[inline(always)]
fn to_send<'a>(data: Data) -> Result<Option<Buffer<'a>>> {
    Ok(unless_in_place(data)?.map(|data| data.as_buffer()))
}
