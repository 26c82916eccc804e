//! Generalised requests: operations that the program itself carries out.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use methane_device::Device;

use super::{Operation, Request, State};
use crate::{Outcome, Result, ensure};

const COMPLETE: u8 = 1;
const FREED: u8 = 2;

/// The program's side of a generalised request. No lock is held during these calls.
pub trait Callbacks: Send + Sync + 'static {
    /// The outcome of the operation, once it is complete.
    fn query(&self) -> Outcome;

    /// The request is both complete and given up. Called once.
    fn free(&self) -> Result<()>;

    /// The program asked to cancel the request.
    fn cancel(&self, complete: bool) -> Result<()>;
}

/// What [`Request::generalized`] holds; see [`Request::downcast`].
pub struct Generalized {
    callbacks: Box<dyn Callbacks>,
    flags: AtomicU8,
}

impl Request {
    /// A request that is pending until [`Generalized::complete`].
    pub fn generalized(callbacks: impl Callbacks) -> Self {
        Self::Other(Arc::new(Generalized {
            callbacks: Box::new(callbacks),
            flags: AtomicU8::new(0),
        }))
    }
}

impl Generalized {
    /// Says that the operation is over. Any thread may call it.
    pub fn complete(&self, device: &Device) -> Result<()> {
        let before = self.flags.fetch_or(COMPLETE, Ordering::AcqRel);
        ensure!(
            before & COMPLETE == 0,
            Request,
            "the request is already complete"
        );
        device.notify();
        if before == FREED {
            self.callbacks.free()
        } else {
            Ok(())
        }
    }

    /// Whether its owner has given it up.
    pub fn is_freed(&self) -> bool {
        self.flags.load(Ordering::Acquire) & FREED != 0
    }
}

impl Operation for Generalized {
    fn state(&self, _: &Device) -> State {
        State::of(self.flags.load(Ordering::Acquire) & COMPLETE != 0)
    }

    fn outcome(&self, _: &Device) -> Outcome {
        self.callbacks.query()
    }

    fn finish(&self, device: &Device) -> Outcome {
        let mut outcome = self.callbacks.query();
        outcome.result = self.free(device).and(outcome.result);
        outcome
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        self.callbacks.cancel(self.state(device) == State::Complete)
    }

    fn free(&self, _: &Device) -> Result<()> {
        let before = self.flags.fetch_or(FREED, Ordering::AcqRel);
        if before == COMPLETE {
            self.callbacks.free()
        } else {
            Ok(())
        }
    }
}
