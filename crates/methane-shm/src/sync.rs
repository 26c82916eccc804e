//! The primitives under the lock-free modules. The tests compile those modules against loom's.

pub use std::sync::atomic::{AtomicU64, Ordering, fence};

use rustix::thread::{MembarrierCommand, membarrier};

/// Shared data that an atomic guards, with the interface of loom's cell.
#[repr(transparent)]
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    #[inline(always)]
    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Subjects this process to other processes' [`heavy_barrier`]s, if the kernel allows it.
pub fn enable_barriers() -> bool {
    membarrier(MembarrierCommand::RegisterGlobalExpedited).is_ok()
}

/// Costs nothing, yet acts as a full fence towards a process that calls [`heavy_barrier`].
#[inline(always)]
pub fn light_barrier() {
    std::sync::atomic::compiler_fence(Ordering::SeqCst);
}

/// Makes every running process that enabled barriers execute a fence, which takes microseconds.
/// Returns `false` if a sandbox has forbidden that since.
#[must_use]
pub fn heavy_barrier() -> bool {
    membarrier(MembarrierCommand::GlobalExpedited).is_ok()
}
