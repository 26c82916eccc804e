//! The thread that makes progress for futures.
//!
//! An executor never calls the device, so while some future is pending this thread waits in the
//! device on its behalf, asleep in the kernel if nothing happens. Otherwise it is parked.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};
use std::thread::{self, Thread};

use super::relay::{self, Relay};
use super::when;
use crate::runtime::{device, process};

/// How many futures have a [`Demand`].
static DEMANDS: AtomicUsize = AtomicUsize::new(0);

/// One future's need of the thread.
#[derive(Default)]
pub(super) struct Demand {
    is_raised: bool,
    relay: Option<Relay>,
}

impl Demand {
    /// Polls an operation, making progress if need be, and leaves it to the thread if it is
    /// still pending.
    pub fn poll<T>(
        &mut self,
        context: &mut Context<'_>,
        mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        let waker = self.relay.get_or_insert_default().to(context.waker());
        let polled = process().test(|| poll(&mut Context::from_waker(&waker)));
        match polled {
            Poll::Ready(_) => *self = Self::default(),
            Poll::Pending => self.raise(context),
        }
        polled
    }

    fn raise(&mut self, context: &Context<'_>) {
        static DRIVER: OnceLock<Option<Thread>> = OnceLock::new();
        let Some(driver) = DRIVER.get_or_init(start) else {
            // With no thread to be had, the executor has to keep polling.
            relay::pass_on();
            return context.waker().wake_by_ref();
        };
        if !std::mem::replace(&mut self.is_raised, true) && DEMANDS.fetch_add(1, SeqCst) == 0 {
            driver.unpark();
        }
    }
}

impl Drop for Demand {
    #[inline]
    fn drop(&mut self) {
        if self.is_raised && DEMANDS.fetch_sub(1, SeqCst) == 1 {
            device().notify();
        }
    }
}

fn start() -> Option<Thread> {
    let drive = || {
        loop {
            // Whatever wakes a relay is also an event of the device.
            device().wait_until(|| {
                relay::pass_on();
                when(DEMANDS.load(SeqCst) == 0)
            });
            let _parked = process().note_bystander();
            thread::park();
        }
    };
    let started = thread::Builder::new()
        .name("methane-async".into())
        .spawn(drive);
    Some(started.ok()?.thread().clone())
}

/// Lets any executor await a future of the upper layer that borrows no buffer.
pub(super) async fn driven<T>(operation: impl Future<Output = T>) -> T {
    let (mut operation, mut demand) = (pin!(operation), Demand::default());
    poll_fn(|context| demand.poll(context, |context| operation.as_mut().poll(context))).await
}
