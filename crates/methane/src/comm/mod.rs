//! Communicators, and what can be asked of one with no message.

mod create;
mod notes;
mod recovery;

use std::sync::Arc;

use parking_lot::Mutex;

pub use recovery::Agreement;

use crate::{Group, Info, Likeness, Result, runtime};
use notes::Notes;

/// A group of ranks, or two, with a space of messages of their own.
///
/// Clones refer to the same communicator, which is freed with the last of them. Threads may share
/// one, but must take its collectives in the same order on every rank.
///
/// Each operation has up to four forms, named as in the standard:
///
/// | Form | Example | Buffers |
/// |---|---|---|
/// | Blocking | [`send`](Self::send) | Borrowed for the call |
/// | Scoped | [`Scope::isend`](crate::Scope::isend) | Borrowed for a [`scope`](Self::scope) |
/// | Owned | [`isend`](Self::isend) | Moved into a [`Request`](crate::Request), which is a future |
/// | Persistent | [`send_init`](Self::send_init) | Moved into a [`Persistent`](crate::Persistent) |
#[derive(Clone)]
pub struct Comm {
    pub(crate) inner: methane_mpir::Comm,
    notes: Arc<Mutex<Notes>>,
}

impl Comm {
    pub(crate) fn new(inner: methane_mpir::Comm) -> Self {
        let notes = Arc::default();
        Self { inner, notes }
    }

    /// The communicator, for a call that involves other ranks.
    #[inline(always)]
    pub(crate) fn live(&self) -> Result<&methane_mpir::Comm> {
        runtime::check_running()?;
        Ok(&self.inner)
    }

    /// This process's rank in its own group.
    #[inline]
    pub fn rank(&self) -> usize {
        self.inner.rank()
    }

    /// The size of its own group.
    #[inline]
    pub fn size(&self) -> usize {
        self.inner.size()
    }

    /// How many ranks messages can go to: the size of the other group, if there are two.
    #[inline]
    pub fn peer_count(&self) -> usize {
        self.inner.peers().size()
    }

    /// Whether it joins two groups.
    pub fn is_inter(&self) -> bool {
        self.inner.is_inter()
    }

    /// This process's own group.
    pub fn group(&self) -> Group {
        Group(self.inner.group().clone())
    }

    /// The other group of an intercommunicator.
    pub fn remote_group(&self) -> Result<Group> {
        self.inner.remote_group().cloned().map(Group)
    }

    /// How alike two communicators are.
    pub fn compare(&self, other: &Self) -> Likeness {
        self.inner.compare(&other.inner)
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        self.inner.info()
    }

    /// Takes the hints of `info` that it knows, and keeps its others.
    pub fn set_info(&self, info: &Info) {
        self.inner.set_info(info);
    }

    /// Ends the whole job with this exit status, and has the launcher show `message`.
    pub fn abort(&self, status: i32, message: &str) -> ! {
        runtime::abort(status, message)
    }
}

impl std::fmt::Debug for Comm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.inner.fmt(f)
    }
}
