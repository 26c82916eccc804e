//! Requests that are made once and started many times.

use std::future::poll_fn;

use methane_mpir::ensure;
use methane_mpir::request::State;

use super::{Held, Kind, Started, driven};
use crate::runtime::{check_running, device};
use crate::watch::call;
use crate::{Owned, Result, Status};

/// An operation that can be started again and again on the same buffers, which it owns.
///
/// ```
/// use methane::{InPlace, reduction::Sum};
///
/// methane::run(|world| {
///     let mut sum = world.allreduce_init(InPlace, vec![0], Sum)?;
///     for step in 1..4 {
///         sum.buffers()?.1[0] = step;
///         sum.start()?;
///         sum.wait()?;
///         assert_eq!(sum.buffers()?.1[0], step * world.size());
///     }
///     Ok(())
/// })?;
/// # Ok::<(), methane::Error>(())
/// ```
#[must_use = "a persistent request does nothing until it is started"]
pub struct Persistent<T: Owned> {
    request: Started,
    /// Empty only while it is dropped.
    held: Option<Held<T>>,
    kind: Kind,
}

impl<T: Owned> Persistent<T> {
    /// Keeps `buffers` in place for good, and untouched while the request is active.
    pub(crate) fn init(
        buffers: T,
        kind: Kind,
        init: impl FnOnce(&mut T) -> Result<Started>,
    ) -> Result<Self> {
        let (request, held) = Held::start(buffers, init)?;
        Ok(Self {
            request,
            held: Some(held),
            kind,
        })
    }

    /// The contents of the buffers. It is an error between a start and its wait.
    pub fn buffers(&mut self) -> Result<T::Slices<'_>> {
        let is_idle = self.request.state(device()) == State::Inactive;
        ensure!(is_idle, Request, "the buffers are in use until the wait");
        let held = self.held.as_mut().expect("only a drop takes the buffers");
        Ok(held.get().slices())
    }

    /// Starts it. It is an error if the last start has not been waited for.
    pub fn start(&mut self) -> Result<()> {
        call!("Persistent::start");
        check_running()?;
        self.request.start(device())
    }

    /// Blocks until it is over. The status is that of a receive.
    pub fn wait(&mut self) -> Result<Status> {
        call!("Persistent::wait");
        super::finish(&self.request).into_result().map(Status)
    }

    /// As [`wait`](Self::wait), under any executor.
    pub async fn finished(&mut self) -> Result<Status> {
        let finished = poll_fn(|context| super::poll(&self.request, context.waker()));
        driven(finished).await.into_result().map(Status)
    }

    /// Makes progress, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        call!("Persistent::test");
        super::test(&self.request)
    }
}

impl<T: Owned> Drop for Persistent<T> {
    fn drop(&mut self) {
        let held = Box::new(self.held.take());
        super::abandon(self.request.clone(), held, self.kind);
    }
}

impl<T: Owned> std::fmt::Debug for Persistent<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Persistent").finish_non_exhaustive()
    }
}
