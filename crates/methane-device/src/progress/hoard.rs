//! Work that a layer above holds back so as to do it in bulk, but not while the program is idle.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::{BiasedLock, Device};

/// Something that has held work back.
pub trait Hoard: Send + Sync {
    /// Sets that work going. Any of the program's threads may call it, with no lock held.
    fn release(self: Arc<Self>);
}

#[derive(Default)]
pub(crate) struct Hoards {
    any: AtomicBool,
    noted: BiasedLock<Vec<Weak<dyn Hoard>>>,
}

impl Device {
    /// Has `hoard` released once, when a test next finds nothing or a wait stops spinning.
    pub fn note_hoard(&self, hoard: Weak<dyn Hoard>) {
        let mut noted = self.hoards.noted.lock();
        // A program that is never idle would otherwise keep every hoard that it has had.
        if noted.len() == noted.capacity() {
            noted.retain(|hoard| hoard.strong_count() > 0);
        }
        noted.push(hoard);
        self.hoards.any.store(true, Relaxed);
    }
}

impl Hoards {
    /// Says whether there were any.
    #[inline(always)]
    pub fn release(&self) -> bool {
        let any = self.any.load(Relaxed);
        if any {
            self.release_each();
        }
        any
    }

    #[cold]
    fn release_each(&self) {
        let next = || {
            let mut noted = self.noted.lock();
            self.any.store(noted.len() > 1, Relaxed);
            noted.pop()
        };
        let hoards = std::iter::from_fn(next).filter_map(|hoard| hoard.upgrade());
        hoards.for_each(Hoard::release);
    }
}
