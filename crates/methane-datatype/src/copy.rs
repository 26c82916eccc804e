//! Copies of a few bytes, which a call to `memcpy` would dominate.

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
pub(crate) unsafe fn copy_raw(dst: *mut u8, src: *const u8, len: usize) {
    // SAFETY: each branch stays within `len` bytes.
    unsafe {
        if len > 16 {
            if len > 32 {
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
