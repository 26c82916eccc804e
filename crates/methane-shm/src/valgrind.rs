//! Valgrind's client requests: instructions that do nothing on a real processor.

use methane_transport::Region;

const RUNNING_ON_VALGRIND: usize = 0x1001;
const MAKE_MEM_DEFINED_IF_ADDRESSABLE: usize = 0x4d43_000b;

pub fn is_running() -> bool {
    request([RUNNING_ON_VALGRIND, 0, 0, 0, 0, 0]) != 0
}

/// Tells memcheck that `region` has been written, which it cannot see another process do.
pub fn mark_written(region: Region) {
    let start = region.start.addr();
    request([MAKE_MEM_DEFINED_IF_ADDRESSABLE, start, region.len, 0, 0, 0]);
}

#[cfg(target_arch = "x86_64")]
fn request(words: [usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to two whole turns, and the exchange changes nothing.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), inout("rdx") answer, options(nostack),
        );
    }
    answer
}

#[cfg(target_arch = "aarch64")]
fn request(words: [usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to two whole turns, and the last instruction changes nothing.
    unsafe {
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") words.as_ptr(), inout("x3") answer, options(nostack),
        );
    }
    answer
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn request(_words: [usize; 6]) -> usize {
    0
}
