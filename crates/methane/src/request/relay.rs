//! Keeps an executor's wakers away from the device.
//!
//! The device wakes under its lock, in the midst of any call. A waker of the program's may call
//! MPI, drop a request or panic, so the device gets a relay, which only joins a queue.

use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::Mutex;

use crate::runtime::contain;

/// The relays that have been woken, and have not yet passed that on.
static WOKEN: Mutex<Vec<Arc<Slot>>> = Mutex::new(Vec::new());

#[derive(Default)]
struct Slot(Mutex<Option<Waker>>);

impl Wake for Slot {
    fn wake(self: Arc<Self>) {
        WOKEN.lock().push(self);
    }
}

/// Stands between one future and the device.
#[derive(Default)]
pub(super) struct Relay(Arc<Slot>);

impl Relay {
    /// A waker that leads to `waker` at the next [`pass_on`].
    pub fn to(&self, waker: &Waker) -> Waker {
        self.replace(Some(waker.clone()));
        self.0.clone().into()
    }

    fn replace(&self, waker: Option<Waker>) {
        let replaced = std::mem::replace(&mut *self.0.0.lock(), waker);
        // To drop a waker may be to drop this relay, so the lock goes first.
        drop(replaced);
    }
}

/// The device may keep the slot longer, and must not be the one to drop a waker.
impl Drop for Relay {
    fn drop(&mut self) {
        self.replace(None);
    }
}

/// Wakes the wakers whose relays have been woken. No lock may be held.
pub(super) fn pass_on() {
    let woken = std::mem::take(&mut *WOKEN.lock());
    for slot in woken {
        let waker = slot.0.lock().take();
        contain(|| waker.into_iter().for_each(Waker::wake));
    }
}
