//! Persistent requests: a way to start an operation, and the run that is under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::Waker;

use methane_device::{Device, RequestId};
use parking_lot::Mutex;

use super::{Operation, Request, State};
use crate::{Outcome, Result, Status, ensure};

struct Persistent<S> {
    start: S,
    /// The run that is under way: a transfer's id, or one of the constants below. Only one thread
    /// at a time may use a request, so this needs no atomic update.
    run: AtomicU32,
    /// Never locked across a call on the request, which may run the program's callbacks.
    other: Mutex<Option<Request>>,
}

const INACTIVE: u32 = 1 << RequestId::BITS;
const SENT: u32 = INACTIVE + 1;
const OTHER: u32 = INACTIVE + 2;

impl Request {
    /// An inactive request that calls `start` each time that it is started.
    pub fn persistent(start: impl Fn() -> Result<Request> + Send + Sync + 'static) -> Self {
        Self::Other(Arc::new(Persistent {
            start,
            run: AtomicU32::new(INACTIVE),
            other: Mutex::new(None),
        }))
    }
}

impl<S> Persistent<S> {
    #[inline(always)]
    fn active(&self) -> Option<Request> {
        match self.run.load(Ordering::Acquire) {
            INACTIVE => None,
            SENT => Some(Request::Sent),
            OTHER => self.other.lock().clone(),
            id => Some(Request::Transfer(RequestId::from_bits(id))),
        }
    }

    #[inline(always)]
    fn transfer(&self) -> Option<RequestId> {
        let word = self.run.load(Ordering::Acquire);
        (word < INACTIVE).then(|| RequestId::from_bits(word))
    }

    #[inline(always)]
    fn take(&self) -> Option<Request> {
        let run = match self.run.load(Ordering::Acquire) {
            OTHER => self.other.lock().take(),
            _ => self.active(),
        };
        self.run.store(INACTIVE, Ordering::Release);
        run
    }

    #[inline(always)]
    fn put(&self, run: Request) {
        let word = match run {
            Request::Sent => SENT,
            Request::Transfer(id) => id.bits(),
            other => {
                *self.other.lock() = Some(other);
                OTHER
            }
        };
        self.run.store(word, Ordering::Release);
    }
}

impl<S: Fn() -> Result<Request> + Send + Sync + 'static> Operation for Persistent<S> {
    fn state(&self, device: &Device) -> State {
        self.active()
            .map_or(State::Inactive, |run| run.state(device))
    }

    fn outcome(&self, device: &Device) -> Outcome {
        self.active()
            .map_or(Status::EMPTY.into(), |run| run.outcome(device))
    }

    fn finish(&self, device: &Device) -> Outcome {
        let Some(run) = self.take() else {
            return Status::EMPTY.into();
        };
        let outcome = run.finish(device);
        if outcome.is_interrupted() {
            self.put(run);
        }
        outcome
    }

    /// It stays active while it is pending, so that another thread can cancel it.
    fn wait(&self, device: &Device) -> Option<Outcome> {
        match self.run.load(Ordering::Acquire) {
            INACTIVE => return None,
            SENT => {
                self.run.store(INACTIVE, Ordering::Release);
                return Some(Status::EMPTY.into());
            }
            _ => self.active()?.wait_while_pending(device),
        }
        Some(self.finish(device))
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn start(&self, _: &Device) -> Result<()> {
        ensure!(
            self.active().is_none(),
            Request,
            "the request is already active"
        );
        let run = (self.start)()?;
        self.put(run);
        Ok(())
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        match self.active() {
            // A waiting thread forgets the id before it frees it, so under the lock it is never stale.
            Some(Request::Transfer(_)) => device.cancel_current(|| self.transfer()),
            Some(run) => run.cancel(device)?,
            None => {}
        }
        Ok(())
    }

    fn free(&self, device: &Device) -> Result<()> {
        self.take().map_or(Ok(()), |run| run.free(device))
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        if let Some(run) = self.active() {
            run.wake_when_complete(device, waker);
        }
    }
}
