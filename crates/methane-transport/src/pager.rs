//! How a process that waits for a peer wakes the thread that stands in for that peer's program.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use rustix::thread::futex::{self, Flags};

const WOKEN: u32 = 1;
const PAGED: u32 = 2;

/// The part of a [`Pager`] that peers reach, if it lies in shared memory. All zeros is a new one.
#[repr(C, align(128))]
#[derive(Default)]
pub struct Line {
    is_on_call: AtomicBool,
    calls: AtomicU32,
}

impl Line {
    /// Wakes the owner's thread if it is on call. Until it is put on call again, nobody else will.
    pub fn page(&self) {
        if self.is_on_call.load(Ordering::Relaxed) && self.is_on_call.swap(false, Ordering::Relaxed)
        {
            self.call(PAGED);
        }
    }

    fn call(&self, why: u32) {
        // Pairs with `Pager::wait`.
        self.calls.fetch_or(why, Ordering::Release);
        // An earlier caller may have been killed before its own wake. This fails only for an
        // address that is not mapped.
        let _ = futex::wake(&self.calls, Flags::empty(), 1);
    }
}

/// What one thread of a process sleeps on between its spells of work.
#[derive(Clone)]
pub struct Pager {
    line: NonNull<Line>,
    _keeper: Arc<dyn Send + Sync>,
}

// SAFETY: it stands for a shared reference to atomics.
unsafe impl Send for Pager {}
// SAFETY: as above.
unsafe impl Sync for Pager {}

/// One that only its own process can wake.
impl Default for Pager {
    fn default() -> Self {
        Self::new(Arc::default(), |line| line)
    }
}

impl Pager {
    /// A pager on the line that `find` gives.
    pub fn new<T: Send + Sync + 'static>(keeper: Arc<T>, find: fn(&T) -> &Line) -> Self {
        Self {
            line: find(&keeper).into(),
            _keeper: keeper,
        }
    }

    #[inline(always)]
    fn line(&self) -> &Line {
        // SAFETY: it is borrowed from the keeper, which is shared for as long as this lives.
        unsafe { self.line.as_ref() }
    }

    /// Says whether peers may [page](Line::page) the thread.
    #[inline(always)]
    pub fn set_on_call(&self, is_on_call: bool) {
        self.line().is_on_call.store(is_on_call, Ordering::Relaxed);
    }

    /// Ends the thread's present wait, or else its next.
    pub fn wake(&self) {
        self.line().call(WOKEN);
    }

    /// Sleeps until it is woken or paged, and says whether it was paged. It may return early.
    pub fn wait(&self, at_most: Option<Duration>) -> bool {
        let limit = at_most.and_then(|time| time.try_into().ok());
        // Each of its errors is only a reason for having returned.
        let _ = futex::wait(&self.line().calls, Flags::empty(), 0, limit.as_ref());
        // Pairs with `Line::call`.
        self.line().calls.swap(0, Ordering::Acquire) & PAGED != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_thread_that_is_on_call_is_paged_and_only_once() {
        let pager = Pager::default();
        let is_paged = || {
            pager.line().page();
            pager.wait(Some(Duration::ZERO))
        };
        assert!(!is_paged());
        pager.set_on_call(true);
        assert!(is_paged());
        assert!(!is_paged());
    }

    #[test]
    fn a_caller_that_died_halfway_does_not_keep_the_thread_asleep() {
        let (pager, (done, finished)) = (Pager::default(), std::sync::mpsc::channel());
        let sleeper = pager.clone();
        std::thread::spawn(move || done.send(sleeper.wait(None)));
        std::thread::sleep(Duration::from_millis(20));
        pager.line().calls.store(PAGED, Ordering::Release);
        pager.wake();
        assert_eq!(finished.recv_timeout(Duration::from_secs(30)), Ok(true));
    }
}
