//! Epochs, as closures whose accesses are complete when they return.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use methane_mpir::rma;

use super::{Epoch, Lock, Window};
use crate::runtime::check_running;
use crate::{AnyBits, Group, Result};

/// Waits for the device to let go of the buffers, also after a panic or a refused closing call.
struct Settle<'a>(&'a rma::Window);

impl Drop for Settle<'_> {
    fn drop(&mut self) {
        drop(self.0.settle());
    }
}

/// Gives up a lock that a panic would leave held, and other ranks waiting for.
fn unlocking_on_panic<R>(unlock: impl FnOnce() -> Result<()>, body: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        drop(unlock());
        resume_unwind(panic)
    })
}

/// Epochs. Each calls `body`, whose accesses may borrow their buffers, and completes them.
impl<T: AnyBits> Window<T> {
    /// An epoch of all ranks together, in which any may access any.
    pub fn fence<'env, R>(
        &'env self,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        self.epoch(|inner| inner.fence(false), body, |inner| inner.fence(true))
    }

    /// An epoch to one rank, which need not take part.
    pub fn lock<'env, R>(
        &'env self,
        rank: usize,
        lock: Lock,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        let open = |inner: &rma::Window| inner.lock(rank.into(), lock, false);
        self.locked(open, body, |inner| inner.unlock(rank.into()))
    }

    /// An epoch with a shared lock on every rank.
    pub fn lock_all<'env, R>(
        &'env self,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        self.locked(|inner| inner.lock_all(false), body, rma::Window::unlock_all)
    }

    /// An epoch to `targets`, each of which calls [`expose`](Self::expose): start and complete.
    pub fn access<'env, R>(
        &'env self,
        targets: &Group,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
    ) -> Result<R> {
        let open = |inner: &rma::Window| inner.start(&targets.0, false);
        self.epoch(open, body, rma::Window::complete)
    }

    /// Opens this rank's elements to `origins`, calls `body`, and waits until each has finished its
    /// [`access`](Self::access): post and wait.
    pub fn expose<R>(&self, origins: &Group, body: impl FnOnce() -> Result<R>) -> Result<R> {
        let open = |inner: &rma::Window| inner.post(&origins.0, false);
        self.epoch(open, |_| body(), rma::Window::wait)
    }

    /// An epoch that this rank can close alone, and so closes after a panic too.
    #[inline(always)]
    fn locked<'env, R>(
        &'env self,
        lock: impl FnOnce(&rma::Window) -> Result<()>,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
        unlock: impl Fn(&rma::Window) -> Result<()>,
    ) -> Result<R> {
        let release = || unlock(&self.parts.inner);
        self.epoch(
            lock,
            |epoch| unlocking_on_panic(release, || body(epoch)),
            &unlock,
        )
    }

    /// A body that fails still closes its epoch, so that the window can be used again.
    #[inline(always)]
    fn epoch<'env, R>(
        &'env self,
        open: impl FnOnce(&rma::Window) -> Result<()>,
        body: impl for<'s> FnOnce(Epoch<'s, 'env, T>) -> Result<R>,
        close: impl FnOnce(&rma::Window) -> Result<()>,
    ) -> Result<R> {
        check_running()?;
        let inner = &self.parts.inner;
        open(inner)?;
        self.parts.comm.scope(|scope| {
            let _settle = Settle(inner);
            let output = body(Epoch::new(scope, inner));
            let closed = close(inner);
            output.and_then(|output| closed.map(|()| output))
        })
    }
}
