//! Many copies of one length, with the choice of instructions made once for all of them.

use std::mem::MaybeUninit;

use methane_hw::copy::{copy_ends, copy_raw};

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
    // SAFETY: the contract is the same.
    unsafe { copy_each(count, len, |index| (to.at(index), from.at(index))) }
}
