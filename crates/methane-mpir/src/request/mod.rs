//! Requests: operations that outlast the call that started them.
//!
//! None of the calls here makes progress except [`Request::wait`]. A wait or a test on several
//! requests passes a check of their [`State`]s to [`Process::wait_until`] or [`Process::test`].
//!
//! [`Process::wait_until`]: crate::Process::wait_until
//! [`Process::test`]: crate::Process::test

mod generalized;
mod persistent;
mod staged;

use std::any::Any;
use std::sync::Arc;
use std::task::{Poll, Waker};

use methane_device::{Device, RequestId, Runs, Task, Transfer};

pub use generalized::{Callbacks, Generalized};
pub use staged::Staging;

use crate::{Error, Outcome, Result, Status, error};

/// Where a request stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// A persistent request that is not started.
    Inactive,
    /// Under way.
    Pending,
    /// Over: [`Request::finish`] will not block.
    Complete,
}

impl State {
    /// The state of an active request.
    #[inline]
    pub fn of(complete: bool) -> Self {
        if complete {
            Self::Complete
        } else {
            Self::Pending
        }
    }
}

/// A kind of request that is neither a transfer nor a task.
pub trait Operation: Any + Send + Sync {
    /// Where it stands. It may change only with an event of the device, or a `notify`.
    fn state(&self, device: &Device) -> State;

    /// The outcome of a complete request, which stays as it is.
    fn outcome(&self, device: &Device) -> Outcome;

    /// Takes the outcome of a complete request. A persistent one becomes inactive.
    fn finish(&self, device: &Device) -> Outcome {
        self.outcome(device)
    }

    /// Blocks until it is not pending, and [finishes](Self::finish) it. `None` if it is inactive.
    fn wait(&self, device: &Device) -> Option<Outcome> {
        (self.state(device) != State::Inactive).then(|| {
            wait_while_pending(device, || self.state(device));
            self.finish(device)
        })
    }

    /// Whether it lives on after [`finish`](Self::finish).
    fn is_persistent(&self) -> bool {
        false
    }

    /// Starts an inactive request.
    fn start(&self, _device: &Device) -> Result<()> {
        Err(not_persistent())
    }

    /// Cancels it if that can be done.
    fn cancel(&self, _device: &Device) -> Result<()> {
        Ok(())
    }

    /// Its owner gives it up, whatever its state.
    fn free(&self, _device: &Device) -> Result<()> {
        Ok(())
    }

    /// Has `waker` woken when it completes.
    fn wake_when_complete(&self, _device: &Device, _waker: &Waker) {}
}

/// A handle on an operation. Clones refer to the same one, which is finished or freed only once.
#[derive(Clone)]
pub enum Request {
    /// A send that was over at once.
    Sent,
    /// A send or receive that the device holds. The id may be one that a program made up.
    Transfer(RequestId),
    /// A future, such as a nonblocking collective.
    Task(Task<Outcome>),
    /// Anything else.
    Other(Arc<dyn Operation>),
}

impl Request {
    /// # Safety
    /// The transfer's buffer stays valid until the request is over.
    #[inline(always)]
    pub unsafe fn of_transfer(transfer: Transfer<'_>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(unsafe { transfer.into_request() }?.map_or(Self::Sent, Self::Transfer))
    }

    /// The nonblocking form of an `async` operation. It is polled once before this returns.
    pub fn spawn<F>(device: &Device, runs: Runs, operation: F) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        Self::Task(device.spawn(runs, Box::pin(operation)))
    }

    /// A request that is already over.
    pub fn finished(outcome: Outcome) -> Self {
        Self::Other(Arc::new(Finished(outcome)))
    }

    /// Where it stands. A stale id counts as complete, and its outcome is an error.
    #[inline(always)]
    pub fn state(&self, device: &Device) -> State {
        match self {
            Self::Sent => State::Complete,
            Self::Transfer(id) => State::of(device.is_complete(*id) != Some(false)),
            Self::Task(task) => State::of(task.is_finished()),
            Self::Other(operation) => operation.state(device),
        }
    }

    /// The outcome of a request that is not pending, which stays as it is.
    pub fn outcome(&self, device: &Device) -> Outcome {
        match self {
            Self::Sent => Status::EMPTY.into(),
            Self::Transfer(id) => device
                .inspect(*id)
                .map_or_else(stale, |(so_far, _)| so_far.into()),
            Self::Task(task) => task.output().unwrap_or_else(stale),
            Self::Other(operation) => operation.outcome(device),
        }
    }

    /// Takes the outcome of a request that is not pending. Only a persistent one lives on.
    #[inline(always)]
    pub fn finish(&self, device: &Device) -> Outcome {
        match self {
            Self::Sent => Status::EMPTY.into(),
            Self::Transfer(id) => device.wait(*id).map_or_else(stale, Outcome::from),
            Self::Task(_) => self.outcome(device),
            Self::Other(operation) => operation.finish(device),
        }
    }

    /// Blocks until it is not pending, and [finishes](Self::finish) it.
    #[inline(always)]
    pub fn wait(&self, device: &Device) -> Outcome {
        match self {
            Self::Sent | Self::Transfer(_) => {}
            Self::Task(_) => self.wait_while_pending(device),
            Self::Other(operation) => {
                return operation.wait(device).unwrap_or(Status::EMPTY.into());
            }
        }
        self.finish(device)
    }

    /// Blocks until it is not pending.
    #[inline(always)]
    pub fn wait_while_pending(&self, device: &Device) {
        match self {
            // A needless poll would store the messages whose receives are about to be posted.
            Self::Transfer(id) if self.state(device) == State::Pending => {
                device.wait_while_pending(*id)
            }
            Self::Sent | Self::Transfer(_) => {}
            _ => wait_while_pending(device, || self.state(device)),
        }
    }

    /// [Finishes](Self::finish) it if it is not pending; otherwise has `waker` woken when it is.
    pub fn poll(&self, device: &Device, waker: &Waker) -> Poll<Outcome> {
        self.wake_when_complete(device, waker);
        match self.state(device) {
            State::Pending => Poll::Pending,
            State::Inactive | State::Complete => Poll::Ready(self.finish(device)),
        }
    }

    /// Has `waker` woken when it completes.
    pub fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        match self {
            Self::Sent => {}
            Self::Transfer(id) => device.wake_when_complete(*id, waker),
            Self::Task(task) => task.wake_when_finished(waker),
            Self::Other(operation) => operation.wake_when_complete(device, waker),
        }
    }

    /// Whether it lives on after it is finished.
    #[inline]
    pub fn is_persistent(&self) -> bool {
        matches!(self, Self::Other(operation) if operation.is_persistent())
    }

    /// Starts a persistent request.
    pub fn start(&self, device: &Device) -> Result<()> {
        match self {
            Self::Other(operation) => operation.start(device),
            _ => Err(not_persistent()),
        }
    }

    /// Cancels it if it is not too late. Either way it still has to be finished or freed.
    pub fn cancel(&self, device: &Device) -> Result<()> {
        match self {
            Self::Sent | Self::Task(_) => Ok(()),
            Self::Transfer(id) => live(device, *id).map(|id| device.cancel(id)),
            Self::Other(operation) => operation.cancel(device),
        }
    }

    /// Gives it up. What is under way runs to its end.
    pub fn free(&self, device: &Device) -> Result<()> {
        match self {
            Self::Sent | Self::Task(_) => Ok(()),
            Self::Transfer(id) => live(device, *id).map(|id| device.detach(id)),
            Self::Other(operation) => operation.free(device),
        }
    }

    /// The operation behind it, if that is a `T`.
    pub fn downcast<T: Operation>(&self) -> Option<&T> {
        match self {
            Self::Other(operation) => (operation.as_ref() as &dyn Any).downcast_ref(),
            _ => None,
        }
    }
}

struct Finished(Outcome);

impl Operation for Finished {
    fn state(&self, _: &Device) -> State {
        State::Complete
    }

    fn outcome(&self, _: &Device) -> Outcome {
        self.0.clone()
    }
}

#[inline(never)]
fn wait_while_pending(device: &Device, state: impl Fn() -> State) {
    device.wait_until(|| match state() {
        State::Pending => Poll::Pending,
        State::Inactive | State::Complete => Poll::Ready(()),
    });
}

fn live(device: &Device, id: RequestId) -> Result<RequestId> {
    device
        .is_complete(id)
        .map_or_else(|| stale().result, |_| Ok(()))?;
    Ok(id)
}

#[cold]
fn stale() -> Outcome {
    Err::<(), _>(error!(
        Request,
        "the request was already completed or freed, or never made"
    ))
    .into()
}

fn not_persistent() -> Error {
    error!(Request, "only a persistent request can be started")
}
