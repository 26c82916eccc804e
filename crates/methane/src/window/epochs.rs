//! Epochs, as closures. Each is closed, and its accesses are complete, however its closure ends.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use methane_mpir::{ensure, rma};

use super::{Epoch, Lock, Window};
use crate::runtime::check_running;
use crate::watch::Call;
use crate::{AnyBits, Destination, Group, Result};

/// Waits for the device to let go of the buffers, also after a closing call that was refused.
struct Settle<'a>(&'a rma::Window);

impl Drop for Settle<'_> {
    fn drop(&mut self) {
        self.0.settle();
    }
}

/// Epochs in which the target takes no part. Each calls `body`, whose accesses may borrow their
/// buffers, and completes them and gives up its locks, even if `body` fails or panics.
impl<T: AnyBits> Window<T> {
    /// An epoch to one rank. Those to different ranks may be open at once, but a second to the
    /// same rank is an error, even on another thread.
    pub fn lock<'env, R>(
        &'env self,
        rank: impl Into<Destination>,
        lock: Lock,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        let rank = rank.into();
        let open = |inner: &rma::Window| inner.lock(rank, lock, false);
        self.epoch(&"Window::lock", open, body, |inner| inner.unlock(rank))
    }

    /// An epoch with a shared lock on every rank.
    pub fn lock_all<'env, R>(
        &'env self,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        self.epoch(
            &"Window::lock_all",
            |inner| inner.lock_all(false),
            body,
            rma::Window::unlock_all,
        )
    }
}

/// Epochs in which the target takes part. They take the window to themselves, so that none can
/// begin inside another.
///
/// A `body` that fails or panics still closes its epoch, and so may wait for the other ranks to
/// close theirs. If those wait for this rank instead, the launcher reports the deadlock.
impl<T: AnyBits> Window<T> {
    /// An epoch of all ranks together, in which any may access any.
    pub fn fence<'env, R>(
        &'env mut self,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        self.epoch(
            &"Window::fence",
            |inner| inner.fence(false),
            body,
            |inner| inner.fence(true),
        )
    }

    /// An epoch to `targets`, each of which calls [`expose`](Self::expose): start and complete.
    pub fn access<'env, R>(
        &'env mut self,
        targets: &Group,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        self.started(targets, body)
    }

    /// Opens this rank's elements to `origins`, calls `body`, and waits until each has finished its
    /// [`access`](Self::access): post and wait.
    pub fn expose<R>(&mut self, origins: &Group, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.posted(origins, body)
    }

    /// An [`access`](Self::access) within an [`expose`](Self::expose), as in a halo exchange.
    pub fn expose_and_access<'env, R>(
        &'env mut self,
        origins: &Group,
        targets: &Group,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        // Once it has posted, this rank waits for origins that may have been refused likewise.
        let strangers = targets.difference(&self.group()).size();
        ensure!(
            strangers == 0,
            Group,
            "{strangers} of the targets are not in the window"
        );
        let window = &*self;
        window.posted(origins, || window.started(targets, body))
    }

    fn started<'env, R>(
        &'env self,
        targets: &Group,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        let open = |inner: &rma::Window| inner.start(&targets.0, false);
        self.epoch(&"Window::access", open, body, rma::Window::complete)
    }

    fn posted<R>(&self, origins: &Group, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let open = |inner: &rma::Window| inner.post(&origins.0, false);
        self.epoch(&"Window::expose", open, |_| body(), rma::Window::wait)
    }

    #[inline(always)]
    fn epoch<'env, R>(
        &'env self,
        name: &'static &'static str,
        open: impl FnOnce(&rma::Window) -> Result<()>,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
        close: impl FnOnce(&rma::Window) -> Result<()>,
    ) -> Result<R> {
        check_running()?;
        let inner = &self.parts.inner;
        Call::around(name, || open(inner))?;
        self.parts.comm.scope(|scope| {
            let _settle = Settle(inner);
            let epoch = Epoch::new(scope, inner, self.copying);
            let ended = catch_unwind(AssertUnwindSafe(|| body(epoch)));
            let closed = Call::around(name, || close(inner));
            let output = ended.unwrap_or_else(|panic| resume_unwind(panic))?;
            closed.map(|()| output)
        })
    }
}
