//! How a thread shows others that it is inside something, with no atomic read-modify-write.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// No thread has this pointer.
const INSIDE: usize = 0;

/// One thread's way in. It passes to any later thread with the same pointer.
pub struct Seat {
    thread: usize,
    /// The thread while it is outside and [`INSIDE`] otherwise, so that one comparison shows both
    /// who may enter and that it has not.
    waiting: AtomicUsize,
}

impl Seat {
    const fn of(thread: usize) -> Self {
        let waiting = AtomicUsize::new(thread);
        Self { thread, waiting }
    }

    /// One that no thread can take.
    pub const fn vacant() -> Self {
        Self::of(usize::MAX)
    }

    /// One for this thread.
    pub fn own() -> Self {
        Self::of(current_thread())
    }

    /// Whether it is this thread's.
    pub fn is_own(&self) -> bool {
        self.thread == current_thread()
    }

    /// Enters, if it is this thread's and the thread is outside.
    #[inline(always)]
    pub fn try_enter(&self) -> bool {
        let may_enter = self.waiting.load(Relaxed) == current_thread();
        if may_enter {
            self.enter();
        }
        may_enter
    }

    #[inline(always)]
    pub(crate) fn enter(&self) {
        self.waiting.store(INSIDE, Relaxed);
    }

    /// Undoes an entry by this thread.
    #[inline(always)]
    pub fn leave(&self) {
        self.waiting.store(self.thread, Release);
    }

    /// Whether its thread is inside. If not, all that it did there has been seen.
    pub fn is_inside(&self) -> bool {
        self.waiting.load(Acquire) == INSIDE
    }
}

/// The thread pointer, which no two live threads share. A `thread_local!` in a shared library
/// would cost a call into the loader.
#[inline(always)]
pub fn current_thread() -> usize {
    let pointer: usize;
    // SAFETY: the x86-64 ABI keeps the thread pointer in the first word of the `fs` segment.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, pure, nomem, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        // SAFETY: this call has no precondition.
        pointer = unsafe { libc::pthread_self() } as usize;
    }
    pointer
}
