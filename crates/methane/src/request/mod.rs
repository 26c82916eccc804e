//! Operations that outlast the call that started them.
//!
//! The device uses a buffer until its request is over, so something that safe code cannot skip has
//! to keep the buffer until then. A [`Request`] or a [`Persistent`] owns it, and leaks it if it is
//! forgotten. A [`Scope`] outlives the borrow, and waits on every exit.

mod driver;
mod ledger;
mod outstanding;
mod owned;
mod persistent;
mod relay;
mod scope;

use std::mem::{ManuallyDrop, MaybeUninit};
use std::task::{Poll, Waker};

use methane_mpir::device::Runs;
use methane_mpir::request::State;
use methane_mpir::{Outcome, error};

use driver::driven;
pub(crate) use ledger::{Ledger, Slot};
pub(crate) use outstanding::{Outstanding, UNATTENDED};
pub use owned::Request;
pub use persistent::Persistent;
pub use scope::{Scope, Scoped};

use crate::runtime::{device, process};
use crate::{Result, Status};

/// A request of the upper layer.
pub(crate) type Started = methane_mpir::Request;

/// Puts a receive's status beside its buffer.
pub(crate) type Stamp<T> = Option<fn(&mut T, Status)>;

/// What becomes of an operation whose request is dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It goes on, and is left to the closing of its world or session, as in C.
    Send,
    /// It is cancelled, lest it take a message from a later one.
    Receive,
    /// A collective or a file access. MPI does not end before it does.
    Task,
}

/// Buffers that the device may be using. Moving a `&mut` would assert that nothing else uses its
/// target; moving this does not.
struct Held<T>(MaybeUninit<T>);

impl<T> Held<T> {
    /// Holds `buffers`, and starts an operation on them.
    #[inline(always)]
    fn start<S>(buffers: T, start: impl FnOnce(&mut T) -> Result<S>) -> Result<(S, Self)> {
        let mut held = Self(MaybeUninit::new(buffers));
        Ok((start(held.get())?, held))
    }

    #[inline(always)]
    fn get(&mut self) -> &mut T {
        // SAFETY: it is initialised for as long as it lives.
        unsafe { self.0.assume_init_mut() }
    }

    #[inline(always)]
    fn into_inner(self) -> T {
        // SAFETY: it is initialised, and is not dropped as well.
        unsafe { ManuallyDrop::new(self).0.assume_init_read() }
    }

    /// The buffers of an operation that is over, unless it failed.
    #[inline(always)]
    fn release(self, outcome: Outcome, stamp: Stamp<T>) -> Result<T> {
        let (status, mut buffers) = (outcome.into_result()?, self.into_inner());
        if let Some(stamp) = stamp {
            stamp(&mut buffers, Status(status));
        }
        Ok(buffers)
    }
}

impl<T> Drop for Held<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: it is initialised, and is not used again.
        unsafe { self.0.assume_init_drop() }
    }
}

/// Blocks until the device has let go of a request's buffers.
#[inline]
fn finish(request: &Started) -> Outcome {
    conclude(request, request.wait(device()))
}

/// The last outcome of a request whose wait has ended with this one.
#[inline(always)]
fn conclude(request: &Started, outcome: Outcome) -> Outcome {
    if outcome.is_interrupted() {
        withdraw(request)
    } else {
        outcome
    }
}

/// A receive from any source that a failure interrupts is still posted, and so is cancelled.
#[cold]
fn withdraw(request: &Started) -> Outcome {
    cancel(request);
    let mut outcome = finish(request);
    if outcome.status.cancelled {
        outcome.result = Err(error!(ProcFailed, "a rank that might have sent has failed"));
    }
    outcome
}

/// Asks for a request to be cancelled. Either way it still has to be finished.
fn cancel(request: &Started) {
    // Only a stale or a generalised request can refuse, and this crate holds neither.
    let _ = request.cancel(device());
}

/// As [`finish`], but has `waker` woken instead of blocking. It makes no progress.
fn poll(request: &Started, waker: &Waker) -> Poll<Outcome> {
    request.wake_when_complete(device(), waker);
    when(!is_pending(request)).map(|()| finish(request))
}

fn is_pending(request: &Started) -> bool {
    request.state(device()) == State::Pending
}

/// Makes progress if need be, and says whether the request is over.
fn test(request: &Started) -> bool {
    process().test(|| when(!is_pending(request))).is_ready()
}

fn when(ready: bool) -> Poll<()> {
    if ready {
        Poll::Ready(())
    } else {
        Poll::Pending
    }
}

/// Lets a request that nobody wants run to its end, and drops its buffers then.
fn abandon(request: Started, buffers: Box<dyn Send>, kind: Kind) {
    if kind == Kind::Receive {
        cancel(&request);
    }
    let buffers = ManuallyDrop::new(buffers);
    let end = async move {
        let outcome = std::future::poll_fn(|context| poll(&request, context.waker())).await;
        drop(ManuallyDrop::into_inner(buffers));
        outcome
    };
    let end = Started::spawn(device(), Runs::Anywhere, end);
    if kind == Kind::Task {
        UNATTENDED.add(&end);
    }
}

/// Lets any executor await a collective that has no buffers, and that goes on if it is dropped.
pub(crate) fn detached<T: Clone + Send + 'static>(
    collective: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = T> + Send {
    let task = device().spawn(Runs::Anywhere, Box::pin(collective));
    let watched = task.clone();
    UNATTENDED.add(&Started::spawn(device(), Runs::Anywhere, async {
        drop(watched.await);
        Outcome::from(Ok(()))
    }));
    driven(task)
}

/// A [`Request`] or a [`Scoped`], for waiting on several.
pub trait Wait {
    /// The buffers, and after a receive its status.
    type Buffers;

    #[doc(hidden)]
    fn is_pending(&self) -> bool;

    #[doc(hidden)]
    fn finish(self) -> Result<Self::Buffers>;
}

/// Waits for all the requests, even if one fails, and returns their buffers or the first error.
pub fn wait_all<W: Wait>(requests: impl IntoIterator<Item = W>) -> Result<Vec<W::Buffers>> {
    // All must have started before any is waited for, and the iterator may be what starts them.
    let requests: Vec<_> = requests.into_iter().collect();
    let results: Vec<_> = requests.into_iter().map(W::finish).collect();
    results.into_iter().collect()
}

/// Waits for any of the requests, removes it, and returns the index that it had and its result.
/// The others keep their order. With no requests, it returns `None`.
pub fn wait_any<W: Wait>(requests: &mut Vec<W>) -> Option<(usize, Result<W::Buffers>)> {
    requests.first()?;
    crate::watch::call!("wait_any");
    let index = process().wait_until(|| {
        let over = requests.iter().position(|request| !request.is_pending());
        over.map_or(Poll::Pending, Poll::Ready)
    });
    Some((index, requests.remove(index).finish()))
}
