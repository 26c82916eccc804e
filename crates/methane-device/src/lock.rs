//! A mutex that is nearly free for the thread that keeps taking it.
//!
//! An atomic read-modify-write waits for every earlier store, including one to a cache line that a
//! peer is polling, so an ordinary mutex would halve the message rate. Here the favoured thread
//! enters with a plain store and a plain load. Any other thread takes a real mutex and withdraws
//! the favour, paying for both sides' ordering with `membarrier`.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering, compiler_fence};

use parking_lot::Mutex;
use parking_lot::lock_api::RawMutex;

use rustix::thread::{MembarrierCommand, membarrier};

use crate::seat::{Seat, current_thread};

/// Uncontested turns after which a thread is favoured: about the cost of one withdrawal.
const TURNS_TO_FAVOUR: u32 = 256;

/// The favoured seat while no thread is favoured.
static NOBODY: Seat = Seat::vacant();

const fn nobody() -> *mut Seat {
    ptr::from_ref(&NOBODY).cast_mut()
}

struct Queue {
    /// Each thread has its own, since it may take it just after losing the favour. They are kept as
    /// long as the lock, so that a stale pointer to one stays valid.
    seats: Vec<Arc<Seat>>,
    last_thread: usize,
    turns: u32,
}

/// A mutex biased towards one thread. It is not re-entrant.
pub struct BiasedLock<T> {
    favoured: AtomicPtr<Seat>,
    queue: Mutex<Queue>,
    value: UnsafeCell<T>,
}

// SAFETY: guards give access to the value to one thread at a time.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

impl<T> BiasedLock<T> {
    /// A lock around `value`.
    pub const fn new(value: T) -> Self {
        Self {
            favoured: AtomicPtr::new(nobody()),
            queue: Mutex::new(Queue {
                seats: Vec::new(),
                last_thread: 0,
                turns: 0,
            }),
            value: UnsafeCell::new(value),
        }
    }

    /// Waits for the lock.
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        match self.lock_if_favoured() {
            Some(guard) => guard,
            None => self.guard(self.lock_in_turn()),
        }
    }

    /// Takes the lock only if that is free of cost.
    #[inline(always)]
    pub fn lock_if_favoured(&self) -> Option<Guard<'_, T>> {
        let favoured = self.favoured.load(Ordering::Acquire);
        // SAFETY: seats live as long as the lock.
        let seat = unsafe { &*favoured };
        if seat.try_enter() {
            // The processor's half of this fence is the `membarrier` in `withdraw_favour`.
            compiler_fence(Ordering::SeqCst);
            if self.favoured.load(Ordering::Relaxed) == favoured {
                return Some(self.guard(Some(seat)));
            }
            seat.leave();
        }
        std::hint::cold_path();
        None
    }

    #[inline(always)]
    fn guard<'a>(&'a self, seat: Option<&'a Seat>) -> Guard<'a, T> {
        Guard {
            lock: self,
            seat,
            _unshared: PhantomData,
        }
    }

    /// Gives the seat if this thread has won the favour. Otherwise it leaves the queue locked.
    #[cold]
    fn lock_in_turn(&self) -> Option<&Seat> {
        let mut queue = self.queue.lock();
        self.withdraw_favour();

        let thread = current_thread();
        // The count starts again, so a kernel that refuses is not asked at every turn.
        let same = queue.last_thread == thread;
        queue.turns = if same {
            queue.turns % TURNS_TO_FAVOUR + 1
        } else {
            0
        };
        queue.last_thread = thread;
        if queue.turns < TURNS_TO_FAVOUR || !allow_favours() {
            std::mem::forget(queue);
            return None;
        }

        let seat = queue.own_seat();
        self.favoured.store(seat.cast_mut(), Ordering::Release);
        // SAFETY: seats live as long as the lock.
        let seat = unsafe { &*seat };
        seat.enter();
        Some(seat)
    }

    /// # Safety
    /// This thread left the queue locked.
    #[cold]
    unsafe fn end_turn(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.queue.force_unlock() };
    }

    /// Called with the queue held. On return no thread is inside by favour.
    fn withdraw_favour(&self) {
        // SAFETY: seats live as long as the lock.
        let seat = unsafe { &*self.favoured.load(Ordering::Relaxed) };
        if ptr::eq(seat, &NOBODY) {
            return;
        }
        self.favoured.store(nobody(), Ordering::SeqCst);
        membarrier(MembarrierCommand::PrivateExpedited).expect("the process is registered");
        while seat.is_inside() {
            std::thread::yield_now();
        }
    }
}

/// Has the kernel get ready to withdraw favours, and says whether it can. The first call takes
/// milliseconds once the process has a second thread.
pub(crate) fn allow_favours() -> bool {
    membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
}

impl<T: Default> Default for BiasedLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl Queue {
    fn own_seat(&mut self) -> *const Seat {
        let known = self.seats.iter().position(|seat| seat.is_own());
        let index = known.unwrap_or_else(|| {
            self.seats.push(Arc::new(Seat::own()));
            self.seats.len() - 1
        });
        Arc::as_ptr(&self.seats[index])
    }
}

/// Access to what a [`BiasedLock`] protects.
///
/// It stays with its thread, since the value need not be fit to share:
///
/// ```compile_fail,E0277
/// fn share(_: &impl Sync) {}
/// share(&methane_device::BiasedLock::new(std::cell::Cell::new(0)).lock());
/// ```
pub struct Guard<'a, T> {
    lock: &'a BiasedLock<T>,
    /// `None` if it holds the queue.
    seat: Option<&'a Seat>,
    _unshared: PhantomData<*mut T>,
}

impl<T> Guard<'_, T> {
    /// Whether no other thread has wanted the lock for a good while.
    #[inline(always)]
    pub fn is_uncontested(&self) -> bool {
        self.seat.is_some()
    }

    /// Frees the lock in a forked child. To drop the guard could hand it to a thread of the parent.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn release_in_child(self) {
        // SAFETY: the raw mutex is one atomic byte, and nothing else is using it.
        unsafe {
            ptr::from_ref(self.lock.queue.raw())
                .cast_mut()
                .write(RawMutex::INIT)
        };
        if let Some(seat) = self.seat {
            seat.leave();
        }
        std::mem::forget(self);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the lock is held.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the lock is held, and the guard is borrowed uniquely.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        match self.seat {
            Some(seat) => seat.leave(),
            // SAFETY: a guard with no seat holds the queue.
            None => unsafe { self.lock.end_turn() },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_update_is_lost_as_the_favour_changes_hands() {
        let lock = BiasedLock::new(0_u64);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for turn in 0..100_000 {
                        let mut count = lock.lock();
                        let before = *count;
                        if turn % 10_000 == 0 {
                            std::thread::yield_now();
                        }
                        *count = before + 1;
                    }
                });
            }
        });
        assert_eq!(*lock.lock(), 400_000);
    }
}
