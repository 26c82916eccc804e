//! Many short copies, with the choice of instructions made once for all of them.

use std::mem::MaybeUninit;
use std::ops::Range;

use methane_hw::cache::{LINE, prepare_read};
use methane_hw::copy::{copy_ends, copy_raw};

/// Runs this far apart have a line each, but several share a page. A processor then fetches too
/// few lines at once by itself.
const SPARSE: Range<usize> = LINE..2048;

/// How many such runs ahead their lines are fetched.
const AHEAD: usize = 32;

/// Copies `len` bytes to and from each of `count` pairs of places.
///
/// # Safety
/// Each place is valid for `len` bytes.
#[inline(always)]
pub(super) unsafe fn copy_each(
    count: usize,
    len: usize,
    places: impl Fn(usize) -> (*mut u8, *mut u8),
) {
    macro_rules! each {
        ($copy:expr) => {
            for index in 0..count {
                let (to, from) = places(index);
                // SAFETY: the arm's lengths are those that its copy handles.
                unsafe { $copy(to, from, len) }
            }
        };
    }
    match len {
        1 => each!(copy_exact::<1>),
        2 => each!(copy_exact::<2>),
        3 => each!(copy_ends::<u16>),
        4 => each!(copy_exact::<4>),
        5..8 => each!(copy_ends::<u32>),
        8 => each!(copy_exact::<8>),
        9..16 => each!(copy_ends::<u64>),
        16 => each!(copy_exact::<16>),
        17..=32 => each!(copy_ends::<u128>),
        33..=64 => each!(copy_ends::<[u128; 2]>),
        _ => each!(copy_raw),
    }
}

#[inline(always)]
unsafe fn copy_exact<const LEN: usize>(to: *mut u8, from: *const u8, _len: usize) {
    // SAFETY: both are valid for `LEN` bytes, and an array of bytes needs no alignment.
    unsafe {
        to.cast::<MaybeUninit<[u8; LEN]>>()
            .write(from.cast::<MaybeUninit<[u8; LEN]>>().read())
    }
}

/// Evenly spaced places.
#[derive(Clone, Copy)]
pub(super) struct Strided(pub(super) *mut u8, pub(super) isize);

impl Strided {
    #[inline(always)]
    pub(super) fn at(self, index: usize) -> *mut u8 {
        self.0
            .wrapping_offset((index as isize).wrapping_mul(self.1))
    }
}

/// Copies `count` runs of `len` bytes.
///
/// # Safety
/// The first `count` places of each side are valid for `len` bytes.
pub(super) unsafe fn copy_strided((to, from): (Strided, Strided), count: usize, len: usize) {
    let wider = std::cmp::max_by_key(to, from, |side| side.1.unsigned_abs());
    let places = |index| (to.at(index), from.at(index));
    // SAFETY: the contract is the same.
    unsafe {
        if count > AHEAD && len <= LINE && SPARSE.contains(&wider.1.unsigned_abs()) {
            copy_each(count, len, |index| {
                prepare_read(wider.at(index + AHEAD));
                places(index)
            });
        } else {
            copy_each(count, len, places);
        }
    }
}

/// Copies runs of differing lengths, each given as its two places and its length. If none is
/// under 4 bytes, the short ones cost no branch on their length, which would often be mispredicted.
///
/// # Safety
/// Each place is valid for its length, which is at least `shortest`.
#[inline(always)]
pub(super) unsafe fn copy_uneven(
    shortest: usize,
    runs: impl Iterator<Item = ((*mut u8, *mut u8), usize)>,
) {
    macro_rules! each {
        ($copy:expr) => {
            for ((to, from), len) in runs {
                // SAFETY: no run is too short for the arm's copy.
                unsafe { $copy(to, from, len) }
            }
        };
    }
    match shortest {
        ..4 => each!(copy_raw),
        4..8 => each!(copy_in_four::<4>),
        8..16 => each!(copy_in_four::<8>),
        _ => each!(copy_in_four::<16>),
    }
}

/// # Safety
/// Both places are valid for `len` bytes, which is at least `UNIT`.
#[inline(always)]
unsafe fn copy_in_four<const UNIT: usize>(to: *mut u8, from: *const u8, len: usize) {
    let last = len - UNIT;
    // SAFETY: no unit starts after the last.
    unsafe {
        if len > 4 * UNIT {
            return copy_raw(to, from, len);
        }
        // A load that followed a store would have to be checked against it.
        let starts = [0, last.min(UNIT), last.min(2 * UNIT), last];
        let units = starts.map(|at| from.add(at).cast::<MaybeUninit<[u8; UNIT]>>().read());
        for (at, unit) in starts.into_iter().zip(units) {
            to.add(at).cast::<MaybeUninit<[u8; UNIT]>>().write(unit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uneven_run_is_copied_whole_and_alone() {
        let source: Vec<u8> = (1..=80).collect();
        for (shortest, len) in (1..=17).flat_map(|it| (it..=70).map(move |len| (it, len))) {
            let (mut bytes, mut expected) = ([0; 80], [0; 80]);
            expected[3..][..len].copy_from_slice(&source[5..][..len]);
            let places = (bytes[3..].as_mut_ptr(), source[5..].as_ptr());
            // SAFETY: both have that many bytes left, and the source is only read.
            unsafe {
                copy_uneven(
                    shortest,
                    [((places.0, places.1.cast_mut()), len)].into_iter(),
                )
            };
            assert_eq!(
                bytes, expected,
                "{len} bytes among runs of {shortest} or more"
            );
        }
    }
}
