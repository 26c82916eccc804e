//! Requests that own their buffers.

use std::pin::Pin;
use std::task::{Context, Poll};

use methane_mpir::Outcome;

use super::driver::Demand;
use super::{Held, Kind, Stamp, Started, Wait};
use crate::Result;
use crate::watch::call;

const ENDED: &str = "a request cannot be used after it has been awaited";

/// An operation under way, which gives its buffers back as a `T` when it is over.
///
/// [`wait`](Self::wait) for it, or `.await` it under any executor. Dropping it never blocks: a
/// receive is cancelled if it has not matched yet, and anything else runs to its end. The last
/// world or session to close waits for collectives and file accesses that were dropped.
///
/// ```
/// methane::run(|world| {
///     let me = world.rank();
///     let receive = world.ireceive(vec![0; 3], me, 0)?;
///     let send = world.isend(vec![1, 2, 3], me, 0)?;
///     let (received, status) = receive.wait()?;
///     assert_eq!((received, status.source()), (send.wait()?, Some(me)));
///     Ok(())
/// })?;
/// # Ok::<(), methane::Error>(())
/// ```
#[must_use = "a request that is dropped cannot report an error, and a receive is cancelled"]
pub struct Request<T: Send + 'static> {
    flight: Option<(Started, Held<T>)>,
    kind: Kind,
    stamp: Stamp<T>,
    demand: Demand,
}

impl<T: Send + 'static> Request<T> {
    /// Keeps `buffers` untouched until the request that `start` makes of them is over.
    #[inline(always)]
    pub(crate) fn start(
        buffers: T,
        kind: Kind,
        stamp: Stamp<T>,
        start: impl FnOnce(&mut T) -> Result<Started>,
    ) -> Result<Self> {
        Ok(Self {
            flight: Some(Held::start(buffers, start)?),
            kind,
            stamp,
            demand: Demand::default(),
        })
    }

    #[inline(always)]
    fn started(&self) -> &Started {
        &self.flight.as_ref().expect(ENDED).0
    }

    #[inline(always)]
    fn end(&mut self, outcome: Outcome) -> Result<T> {
        let (_, held) = self.flight.take().expect(ENDED);
        held.release(outcome, self.stamp)
    }

    /// Blocks until it is over.
    #[inline]
    pub fn wait(mut self) -> Result<T> {
        call!("Request::wait");
        self.end(super::finish(self.started()))
    }

    /// Makes progress, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> bool {
        call!("Request::test");
        super::test(self.started())
    }

    /// Cancels a send or a receive if it is not too late, and waits. The flag says whether it was
    /// cancelled; if not, it took its usual course.
    pub fn cancel(mut self) -> Result<(T, bool)> {
        call!("Request::cancel");
        super::cancel(self.started());
        let outcome = super::finish(self.started());
        let cancelled = outcome.status.cancelled;
        Ok((self.end(outcome)?, cancelled))
    }
}

impl<T: Send + 'static> Wait for Request<T> {
    type Buffers = T;

    fn is_pending(&self) -> bool {
        super::is_pending(self.started())
    }

    fn finish(self) -> Result<T> {
        self.wait()
    }
}

impl<T: Send + 'static> Unpin for Request<T> {}

impl<T: Send + 'static> Future for Request<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        call!("Request::poll");
        let Self { flight, demand, .. } = &mut *self;
        let started = &flight.as_ref().expect(ENDED).0;
        let polled = demand.poll(context, |context| super::poll(started, context.waker()));
        polled.map(|outcome| self.end(outcome))
    }
}

impl<T: Send + 'static> Drop for Request<T> {
    #[inline]
    fn drop(&mut self) {
        if let Some((started, held)) = self.flight.take() {
            super::abandon(started, Box::new(held), self.kind);
        }
    }
}

/// The buffers are not shown, since they may be changing.
impl<T: Send + 'static> std::fmt::Debug for Request<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Request").finish_non_exhaustive()
    }
}
