//! Hints that start moving a cache line before it is needed. They never fault.

/// The size of a cache line.
pub const LINE: usize = 64;

macro_rules! hint {
    ($address:expr, $x86:literal, $arm:literal) => {{
        let _address = $address;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch has no effect that a program can see, whatever the address.
        unsafe {
            std::arch::asm!($x86, in(reg) _address, options(nostack, readonly, preserves_flags));
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        unsafe {
            std::arch::asm!($arm, in(reg) _address, options(nostack, readonly, preserves_flags));
        }
    }};
}

/// Asks for a copy of the line at `address`.
#[inline(always)]
pub fn prepare_read<T>(address: *const T) {
    hint!(address, "prefetcht0 [{}]", "prfm pldl1keep, [{}]");
}

/// Asks for the only copy of the line at `address`.
#[inline(always)]
pub fn prepare_write<T>(address: *const T) {
    hint!(address, "prefetchw [{}]", "prfm pstl1keep, [{}]");
}

/// Asks for the line at `address`, for a write that is some way off, and leaves the nearest cache alone.
#[inline(always)]
pub fn prepare_later_write<T>(address: *const T) {
    hint!(address, "prefetcht1 [{}]", "prfm pstl2keep, [{}]");
}

/// Keeps later loads from starting on a guess that a polling loop has ended. They would take lines
/// away from a peer that is still writing them.
#[inline(always)]
pub fn stop_guessing() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it only waits, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_lfence();
    }
}
