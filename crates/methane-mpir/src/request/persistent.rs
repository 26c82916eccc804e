//! Persistent requests: a way to start an operation, and the run that is under way.

use std::sync::Arc;
use std::task::Waker;

use methane_device::Device;
use parking_lot::Mutex;

use super::{Operation, Request, State};
use crate::{Outcome, Result, Status, ensure};

struct Persistent {
    start: Box<dyn Fn() -> Result<Request> + Send + Sync>,
    /// Never locked across a call on the request, which may run the program's callbacks.
    active: Mutex<Option<Request>>,
}

impl Request {
    /// An inactive request that calls `start` each time that it is started.
    pub fn persistent(start: impl Fn() -> Result<Request> + Send + Sync + 'static) -> Self {
        Self::Other(Arc::new(Persistent {
            start: Box::new(start),
            active: Mutex::new(None),
        }))
    }
}

impl Persistent {
    fn active(&self) -> Option<Request> {
        self.active.lock().clone()
    }

    fn take(&self) -> Option<Request> {
        self.active.lock().take()
    }
}

impl Operation for Persistent {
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
            *self.active.lock() = Some(run);
        }
        outcome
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
        *self.active.lock() = Some(run);
        Ok(())
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        self.active().map_or(Ok(()), |run| run.cancel(device))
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
