//! Requests that work on a copy of the program's data, such as of a Fortran array section. The copy
//! belongs to the request, so it does not matter who starts, completes or frees that.

use std::sync::Arc;
use std::task::Waker;

use methane_device::Device;

use super::{Operation, Request, State};
use crate::{Outcome, Result, ensure};

/// The copy. A partition is `None` for the whole of it.
pub trait Staging: Send + Sync {
    /// Fills it from the program's data, as the request is started or a partition is sent.
    fn take_in(&self, partition: Option<usize>);

    /// Gives the program the results, unless it has had them since the last start.
    fn hand_back(&self, partition: Option<usize>);
}

struct Staged {
    request: Request,
    staging: Box<dyn Staging>,
}

impl Request {
    /// The same request, which works on `staging`. If it is active, that has been filled.
    pub fn staged(self, staging: Box<dyn Staging>) -> Self {
        let request = self;
        Self::Other(Arc::new(Staged { request, staging }))
    }

    /// As [`downcast`](Self::downcast), and with the copy if it is [staged](Self::staged).
    #[inline]
    pub(crate) fn downcast_with_staging<T: Operation>(&self) -> Option<(&T, Option<&dyn Staging>)> {
        if let Some(operation) = self.downcast() {
            return Some((operation, None));
        }
        let Staged { request, staging } = self.downcast()?;
        Some((request.downcast()?, Some(&**staging)))
    }
}

impl Staged {
    fn hand_back<T>(&self, outcome: T) -> T {
        self.staging.hand_back(None);
        outcome
    }
}

impl Operation for Staged {
    fn state(&self, device: &Device) -> State {
        self.request.state(device)
    }

    fn outcome(&self, device: &Device) -> Outcome {
        self.hand_back(self.request.outcome(device))
    }

    fn finish(&self, device: &Device) -> Outcome {
        self.hand_back(self.request.finish(device))
    }

    fn wait(&self, device: &Device) -> Option<Outcome> {
        (self.state(device) != State::Inactive).then(|| self.hand_back(self.request.wait(device)))
    }

    fn is_persistent(&self) -> bool {
        self.request.is_persistent()
    }

    /// To start a request twice is an error, which must not disturb its operation.
    fn start(&self, device: &Device) -> Result<()> {
        if self.state(device) == State::Inactive {
            self.staging.take_in(None);
        }
        self.request.start(device)
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        self.request.cancel(device)
    }

    fn free(&self, device: &Device) -> Result<()> {
        ensure!(
            self.state(device) != State::Pending,
            Request,
            "a request that is at work on the copy of an array section cannot be freed"
        );
        self.request.free(device).map(|()| self.hand_back(()))
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        self.request.wake_when_complete(device, waker);
    }
}
