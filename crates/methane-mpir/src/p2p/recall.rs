//! Cancelling the transfers that a task holds.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Waker;

use methane_device::{Completion, Device, Runs, Task, Transfer};

use crate::request::{Operation, State};
use crate::{Outcome, Result, Status};

/// Tells a task that its request has been cancelled.
#[derive(Clone)]
pub(super) struct Recall(Option<Arc<AtomicBool>>);

impl Recall {
    /// One that is never made.
    pub const NONE: Self = Self(None);

    pub fn is_made(&self) -> bool {
        self.0.as_ref().is_some_and(|flag| flag.load(Relaxed))
    }

    /// Awaits a transfer, and cancels it at the first poll after the recall.
    pub async fn watch(&self, mut transfer: Transfer<'_>) -> Completion {
        let mut has_asked = false;
        std::future::poll_fn(|context| {
            if self.is_made() && !std::mem::replace(&mut has_asked, true) {
                transfer.cancel();
            }
            Pin::new(&mut transfer).poll(context)
        })
        .await
    }
}

/// A request for a task that can be recalled.
pub(super) struct Recallable {
    pub task: Task<Outcome>,
    pub recall: Recall,
}

impl Recallable {
    pub fn spawn<F>(device: &Device, operation: impl FnOnce(Recall) -> F) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let recall = Recall(Some(Arc::default()));
        let task = device.spawn(Runs::Anywhere, Box::pin(operation(recall.clone())));
        Self { task, recall }
    }
}

impl Operation for Recallable {
    fn state(&self, _: &Device) -> State {
        State::of(self.task.is_finished())
    }

    fn outcome(&self, _: &Device) -> Outcome {
        (self.task.output()).unwrap_or_else(|| Status::EMPTY.into())
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        (self.recall.0.iter()).for_each(|flag| flag.store(true, Relaxed));
        self.task.wake();
        device.progress();
        Ok(())
    }

    fn wake_when_complete(&self, _: &Device, waker: &Waker) {
        self.task.wake_when_finished(waker);
    }
}
