//! A send or receive in flight, as a future.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use crate::engine::Started;
use crate::{Completion, Device, Fault, Manner, RequestId};

/// A send or receive that has started, and borrows its buffer until it is over.
///
/// To drop it early is to cancel it and wait. It must not be leaked, nor a future that holds it:
/// the device would go on using the buffer. The caller of [`Device::new`] has promised that, so a
/// safe interface has to own the buffer or finish the transfer inside a scope.
#[must_use = "dropping a transfer cancels it"]
pub struct Transfer<'a> {
    device: &'a Device,
    started: Started,
    /// Whether the engine had work under way for others once it had started.
    busy: bool,
    buffer: PhantomData<&'a mut [u8]>,
}

impl<'a> Transfer<'a> {
    #[inline(always)]
    pub(crate) fn new(device: &'a Device, started: Started, busy: bool) -> Self {
        Self {
            device,
            started,
            busy,
            buffer: PhantomData,
        }
    }

    /// A transfer that had nothing to do.
    #[inline(always)]
    pub fn done(device: &'a Device) -> Self {
        Self::new(device, Started::Done, false)
    }

    /// Blocks until it is over.
    #[inline(always)]
    pub fn wait(mut self) -> Completion {
        self.finish()
    }

    /// Whether there is nothing left to await or to report.
    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.started == Started::Done
    }

    /// As [`wait`](Self::wait), and leaves it done.
    #[inline(always)]
    pub fn finish(&mut self) -> Completion {
        let device = self.device;
        let completion = match self.started {
            Started::Done => return Completion::default(),
            Started::Pending(id) => conclude(device, id, device.wait(id)),
            Started::Refused => Completion::failed(Fault::TooManyRequests).take(),
        };
        // Only now, so that a drop withdraws it if a task that the wait runs should panic.
        self.started = Started::Done;
        completion
    }

    /// Finishes it if it is over. Otherwise it keeps `waker`.
    #[inline]
    fn look(&mut self, waker: Option<&Waker>) -> Poll<Completion> {
        let Started::Pending(id) = self.started else {
            return Poll::Ready(self.finish());
        };
        let completion = conclude(self.device, id, ready!(self.device.poll(id, waker)));
        self.started = Started::Done;
        Poll::Ready(completion)
    }

    /// Asks for it to be cancelled. Either way it still has to be awaited.
    pub fn cancel(&self) {
        if let Started::Pending(id) = self.started {
            self.device.cancel(id);
        }
    }

    /// Its request, to be waited for by id, or `None` for a send that is already over.
    ///
    /// # Safety
    /// The buffer stays valid, and a receive's otherwise unused, until the request is over.
    #[inline(always)]
    pub unsafe fn into_request(self) -> Result<Option<RequestId>, Fault> {
        let (device, busy) = (self.device, self.busy);
        match self.disown() {
            Started::Done => Ok(None),
            Started::Pending(id) => {
                if busy {
                    device.leave();
                }
                Ok(Some(id))
            }
            Started::Refused => Err(Fault::TooManyRequests),
        }
    }

    #[inline(always)]
    fn disown(self) -> Started {
        std::mem::ManuallyDrop::new(self).started
    }
}

impl Future for Transfer<'_> {
    type Output = Completion;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Completion> {
        match Manner::of(context) {
            Manner::Block => Poll::Ready(self.finish()),
            Manner::Defer => self.look(None),
            Manner::Wake => self.look(Some(context.waker())),
        }
    }
}

/// A transfer cannot be waited for twice, so an interrupted receive is withdrawn.
#[inline(always)]
fn conclude(device: &Device, id: RequestId, completion: Option<Completion>) -> Completion {
    #[cold]
    fn withdraw(device: &Device, id: RequestId) -> Completion {
        device.cancel(id);
        let matched = device.wait(id).filter(|completion| !completion.cancelled);
        matched.unwrap_or_else(|| Completion::failed(Fault::Wildcard))
    }
    let completion = completion.unwrap_or_default();
    if matches!(completion.fault.as_deref(), Some(Fault::WildcardPending)) {
        withdraw(device, id).take()
    } else {
        completion
    }
}

impl Drop for Transfer<'_> {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn abandon(device: &Device, id: RequestId) {
            device.cancel(id);
            device.wait(id);
        }
        if let Started::Pending(id) = self.started {
            abandon(self.device, id);
        }
    }
}
