//! Copies that a plain call to `memcpy` serves badly: of a few bytes, and of many on AMD's
//! processors.

/// A copy of this many bytes fits in a core's own cache.
const STRETCH: usize = 256 << 10;

/// glibc uses no string move for a copy of this many bytes.
const PIECE: usize = 2 << 10;

/// The own cache of a Zen 4 core, which is twice that of a Zen 3.
const OWN_CACHE: usize = 1 << 20;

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

/// Copies `src` to the end of `dst`.
#[inline]
pub fn append(dst: &mut Vec<u8>, src: &[u8]) {
    dst.reserve(src.len());
    // SAFETY: the vector has room for the bytes, which are then initialised.
    unsafe {
        copy_raw(dst.as_mut_ptr().add(dst.len()), src.as_ptr(), src.len());
        dst.set_len(dst.len() + src.len());
    }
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
            if len > PIECE {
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

/// Whether a copy by the kernel is much slower between these addresses than between two that are
/// equally far into their cache lines. They may be in different processes.
pub fn kernel_stumbles(dst: usize, src: usize, len: usize) -> bool {
    len > PIECE && Processor::this_one().stumbles(dst, src)
}

/// The processors whose string moves glibc misjudges, and the rest.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum Processor {
    Zen5,
    EarlierAmd,
    Other,
}

impl Processor {
    fn this_one() -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("sse4a") && is_x86_feature_detected!("ermsb") {
            return match is_x86_feature_detected!("avx512vp2intersect") {
                true => Self::Zen5,
                false => Self::EarlierAmd,
            };
        }
        Self::Other
    }

    /// How much of a copy between these addresses to give `memcpy` at a time.
    fn step(self, dst: usize, src: usize, len: usize) -> usize {
        match self {
            _ if dst.abs_diff(src) < len => len,
            // glibc gives up string moves once a copy outgrows the core's own cache, but here they
            // are still a fifth quicker.
            Self::Zen5 => STRETCH,
            _ if self.stumbles(dst, src) && len <= OWN_CACHE => PIECE,
            _ => len,
        }
    }

    /// Whether a string move is over ten times slower, since it writes just ahead of the place in a
    /// page where it reads (glibc's bug 30994), as from a page to a block of `malloc`.
    fn stumbles(self, dst: usize, src: usize) -> bool {
        matches!(self, Self::EarlierAmd) && (1..32).contains(&(dst.wrapping_sub(src) % 4096))
    }
}

/// # Safety
/// As for [`copy_raw`].
#[inline(never)]
unsafe fn copy_long(dst: *mut u8, src: *const u8, len: usize) {
    let step = Processor::this_one().step(dst.addr(), src.addr(), len);
    let mut at = 0;
    while at < len {
        // SAFETY: each step stays within `len` bytes.
        unsafe { dst.add(at).copy_from(src.add(at), step.min(len - at)) };
        at += step;
    }
}

/// Copies the first and the last `T` of a range, which is all of it if it holds at most two.
///
/// # Safety
/// As for [`copy_raw`], and `len` is at least the size of `T`.
#[inline(always)]
pub unsafe fn copy_ends<T>(dst: *mut u8, src: *const u8, len: usize) {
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

    #[test]
    fn appended_bytes_follow_those_before() {
        let pieces = [0, 3, 2 * STRETCH + 5, 0, 70].map(|len| (0..len).map(|at| at as u8));
        let pieces = pieces.map(Vec::from_iter);
        let mut whole = Vec::new();
        for piece in &pieces {
            append(&mut whole, piece);
        }
        assert!(whole == pieces.concat());
    }

    #[test]
    fn only_copies_that_would_be_slow_are_cut_up() {
        let (page, far, len) = (1 << 30, 1 << 31, 100_000);
        let step = |dst, src| Processor::EarlierAmd.step(dst, src, len);
        assert_eq!(step(far + 16, page), PIECE);
        assert_eq!(step(page + 1, far), PIECE);
        assert_eq!(step(far, page + 4096 - 31), PIECE);
        for (dst, src) in [(far, page), (far + 32, page), (far, page + 16)] {
            assert_eq!(step(dst, src), len);
        }
        assert_eq!(Processor::Zen5.step(far + 16, page, len), STRETCH);
        assert_eq!(Processor::Other.step(far + 16, page, len), len);
    }

    #[test]
    fn overlapping_copies_are_never_cut_up() {
        let (start, len) = (1 << 30, OWN_CACHE);
        for processor in [Processor::Zen5, Processor::EarlierAmd] {
            assert_eq!(processor.step(start + 16, start, len), len);
            assert_eq!(processor.step(start + 16, start + 4096, len), len);
        }
    }
}
