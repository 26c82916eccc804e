//! Persistent collectives. Each is one standing routine, so a start allocates and counts nothing.

use std::marker::PhantomPinned;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use methane_device::{Device, RequestId};

use super::Call;
use super::call::Owned;
use crate::request::{Operation, State};
use crate::{Error, Outcome, Request, Result, Status, ensure};

/// A future that starts afresh when it is polled after its end.
struct Again<T, S, F> {
    /// It borrows from the subject, and so is dropped first.
    run: Option<F>,
    start: S,
    subject: T,
    _pinned: PhantomPinned,
}

impl<T: 'static, S: Fn(&'static T) -> F, F: Future> Future for Again<T, S, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: no field is moved, and the subject stays where it is for as long as a run exists.
        let output = unsafe {
            let this = self.get_unchecked_mut();
            let subject = &*std::ptr::from_ref(&this.subject);
            let run = this.run.get_or_insert_with(|| (this.start)(subject));
            let output = ready!(Pin::new_unchecked(run).poll(context));
            this.run = None;
            output
        };
        Poll::Ready(output)
    }
}

struct Standing {
    device: Arc<Device>,
    id: RequestId,
}

pub(super) fn request_for<C: Call + 'static>(owned: Owned<C>) -> Result<Request> {
    let (device, runs) = (owned.comm.process().device().clone(), owned.runs());
    let routine = Box::pin(Again {
        run: None,
        start: Owned::run,
        subject: owned,
        _pinned: PhantomPinned,
    });
    let id = device.open_standing(routine, runs)?;
    Ok(Request::Other(Arc::new(Standing { device, id })))
}

impl Operation for Standing {
    fn state(&self, device: &Device) -> State {
        device
            .is_complete(self.id)
            .map_or(State::Inactive, State::of)
    }

    fn outcome(&self, device: &Device) -> Outcome {
        let so_far = device.inspect(self.id);
        so_far.map_or(Status::EMPTY.into(), |(completion, _)| completion.into())
    }

    fn finish(&self, device: &Device) -> Outcome {
        self.wait(device).unwrap_or(Status::EMPTY.into())
    }

    fn wait(&self, device: &Device) -> Option<Outcome> {
        Some(match device.finish_run(self.id)? {
            Ok(()) => Status::EMPTY.into(),
            Err(fault) => Err::<(), Error>((*fault).into()).into(),
        })
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn start(&self, device: &Device) -> Result<()> {
        ensure!(
            device.start_run(self.id),
            Request,
            "the request is already active"
        );
        Ok(())
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        device.wake_when_complete(self.id, waker);
    }
}

impl Drop for Standing {
    fn drop(&mut self) {
        self.device.close_standing(self.id);
    }
}
