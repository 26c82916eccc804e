//! A clock that is cheap enough for a polling loop.

use rustix::time::{ClockId, clock_gettime};

/// A number that changes at each tick of the kernel's clock, every 1 to 10 ms. Reading it takes a
/// few nanoseconds and no system call.
#[inline]
pub fn tick() -> u64 {
    let now = clock_gettime(ClockId::MonotonicCoarse);
    (now.tv_sec as u64) << 32 | now.tv_nsec as u64
}
