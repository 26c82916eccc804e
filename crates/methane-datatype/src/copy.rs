//! Copies that a plain call to `memcpy` serves badly: of a few bytes, and of very many.

/// A copy of this many bytes fits in a core's own cache.
const STRETCH: usize = 256 << 10;

/// Copies `src` to `dst`: inline up to 32 bytes, by `memcpy` beyond.
///
/// # Panics
/// If the lengths differ.
#[inline(always)]
pub fn copy_bytes(dst: &mut [u8], src: &[u8]) {
    assert!(
        dst.len() == src.len(),
        "copy between slices of different lengths"
    );
    // SAFETY: both slices have this length.
    unsafe { copy_raw(dst.as_mut_ptr(), src.as_ptr(), src.len()) }
}

/// Copies `len` bytes between ranges that may overlap.
///
/// # Safety
/// Unless `len` is zero, `src` is readable and `dst` writable for `len` bytes.
#[inline(always)]
pub unsafe fn copy_raw(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each branch stays within `len` bytes.
    unsafe {
        if len > 16 {
            if len > STRETCH {
                copy_long(dst, src, len);
            } else if len > 32 {
                dst.copy_from(src, len);
            } else {
                copy_ends::<u128>(dst, src, len);
            }
        } else if len >= 8 {
            copy_ends::<u64>(dst, src, len);
        } else if len >= 4 {
            copy_ends::<u32>(dst, src, len);
        } else if len >= 2 {
            copy_ends::<u16>(dst, src, len);
        } else if len == 1 {
            dst.write(src.read());
        }
    }
}

/// On AMD's processors glibc gives up string moves for a copy that outgrows a core's own cache. On
/// Zen 5 they are still a fifth quicker, so there it is given a stretch at a time.
///
/// # Safety
/// As for [`copy_raw`].
#[inline(never)]
unsafe fn copy_long(dst: *mut u8, src: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    let is_zen_5 =
        is_x86_feature_detected!("sse4a") && is_x86_feature_detected!("avx512vp2intersect");
    #[cfg(not(target_arch = "x86_64"))]
    let is_zen_5 = false;
    let overlaps = dst.addr().abs_diff(src.addr()) < len;
    let step = if is_zen_5 && !overlaps { STRETCH } else { len };
    for at in (0..len).step_by(step) {
        // SAFETY: each step stays within `len` bytes.
        unsafe { dst.add(at).copy_from(src.add(at), step.min(len - at)) };
    }
}

/// Copies the first and the last `T` of a range, which is all of it if it holds at most two.
///
/// # Safety
/// As for [`copy_raw`], and `len` is at least the size of `T`.
#[inline(always)]
pub(crate) unsafe fn copy_ends<T>(dst: *mut u8, src: *const u8, len: usize) {
    use std::mem::MaybeUninit;
    let last = len - size_of::<T>();
    // SAFETY: both values lie within `len` bytes. They may hold padding, hence `MaybeUninit`.
    unsafe {
        let head = src.cast::<MaybeUninit<T>>().read_unaligned();
        let tail = src.add(last).cast::<MaybeUninit<T>>().read_unaligned();
        dst.cast::<MaybeUninit<T>>().write_unaligned(head);
        dst.add(last).cast::<MaybeUninit<T>>().write_unaligned(tail);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_copies_are_whole_whether_or_not_they_overlap() {
        let len = 2 * STRETCH + 5;
        let before: Vec<u8> = (0..2 * len + 9).map(|at| (at % 251) as u8).collect();
        for (from, to) in [(1, len + 3), (0, 7), (7, 0)] {
            let (mut bytes, mut expected) = (before.clone(), before.clone());
            expected.copy_within(from..from + len, to);
            let start = bytes.as_mut_ptr();
            // SAFETY: both ranges lie in the vector.
            unsafe { copy_raw(start.add(to), start.add(from), len) };
            assert!(bytes == expected, "from {from} to {to}");
        }
    }
}
