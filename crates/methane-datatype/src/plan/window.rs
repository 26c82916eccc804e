//! Moving all the runs in 64 bytes of memory at once, with AVX-512.
//!
//! Packing a window is a masked load, a compression and a masked store; unpacking expands instead.
//! Bytes outside the mask are neither read nor written, so holes may be unmapped or in use by
//! another thread. The cost does not depend on the runs, and no branch does either.

use super::strided::Strided;
use super::{Transfer, seek};

/// The bytes in a window.
pub(super) const WIDTH: usize = 64;
/// Longer runs go to `memcpy`, which also keeps the number of windows in step with that of runs.
const LONG_RUN: usize = 4 * WIDTH;

#[derive(Clone, Copy)]
struct Window {
    displacement: isize,
    /// Which bytes from there are data, or zero for a long run.
    mask: u64,
}

/// A sequence of runs as windows. One exists only if the processor has the instructions.
pub(super) struct Windows {
    windows: Vec<Window>,
    /// The packed offset of each window, and then the size.
    starts: Vec<usize>,
}

#[cfg(test)]
thread_local! {
    /// Lets tests reach the kernels of other processors.
    pub(crate) static DISABLED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// The lowest `count` bits, up to all 64.
#[inline(always)]
fn low_bits(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

impl Windows {
    pub(super) fn new(runs: &mut dyn Iterator<Item = (isize, usize)>) -> Option<Self> {
        #[cfg(test)]
        if DISABLED.get() {
            return None;
        }
        processor::is_capable().then(|| {
            let mut all = Self {
                windows: Vec::new(),
                starts: vec![0],
            };
            runs.for_each(|(at, len)| all.push(at, len));
            all
        })
    }

    fn push(&mut self, at: isize, len: usize) {
        let size = self.starts[self.windows.len()];
        // A run joins the last window if it fits there, above the bytes already in it.
        if let Some(last) = self.windows.last_mut()
            && last.mask != 0
            && let Ok(gap @ ..WIDTH) = usize::try_from(at - last.displacement)
            && gap + len <= WIDTH
            && last.mask >> gap == 0
        {
            last.mask |= low_bits(len) << gap;
            self.starts[self.windows.len()] += len;
        } else if len > LONG_RUN {
            self.windows.push(Window {
                displacement: at,
                mask: 0,
            });
            self.starts.push(size + len);
        } else {
            for done in (0..len).step_by(WIDTH) {
                let step = WIDTH.min(len - done);
                self.windows.push(Window {
                    displacement: at + done as isize,
                    mask: low_bits(step),
                });
                self.starts.push(size + done + step);
            }
        }
    }

    /// Whether these are faster than `runs` copies of a length known in advance.
    pub(super) fn beat(&self, runs: usize) -> bool {
        2 * self.windows.len() <= runs
    }

    /// # Safety
    /// See [`Transfer`].
    pub(super) unsafe fn transfer<const PACK: bool>(&self, transfer: Transfer) {
        // SAFETY: `new` checked the processor.
        unsafe { self.transfer_wide::<PACK>(transfer) }
    }

    /// Moves all the windows, at each of `count` places.
    ///
    /// # Safety
    /// As for a [`Transfer`] of the whole at each place.
    pub(super) unsafe fn repeat<const PACK: bool>(
        &self,
        memory: Strided,
        packed: *mut u8,
        count: usize,
    ) {
        // SAFETY: `new` checked the processor.
        unsafe { self.repeat_wide::<PACK>(memory, packed, count) }
    }

    #[cfg_attr(
        target_arch = "x86_64",
        target_feature(enable = "avx512bw,avx512vbmi2,bmi2,popcnt")
    )]
    unsafe fn transfer_wide<const PACK: bool>(&self, mut transfer: Transfer) {
        let first = seek(&self.starts, transfer.offset);
        let end = transfer.offset + transfer.len;
        let last = if Some(&end) == self.starts.last() {
            self.windows.len()
        } else {
            seek(&self.starts, end)
        };
        // SAFETY: the transfer is cut into a partial window, whole ones and another partial one.
        unsafe {
            let mut whole = first..last;
            if transfer.offset > self.starts[first] {
                self.part::<PACK>(first, &mut transfer);
                whole.start += 1;
            }
            if !whole.is_empty() {
                let Transfer { memory, packed, .. } = transfer.take(0, self.starts[last]);
                self.whole::<PACK>(whole, memory, packed);
            }
            if transfer.len > 0 {
                self.part::<PACK>(last, &mut transfer);
            }
        }
    }

    #[cfg_attr(
        target_arch = "x86_64",
        target_feature(enable = "avx512bw,avx512vbmi2,bmi2,popcnt")
    )]
    unsafe fn repeat_wide<const PACK: bool>(&self, memory: Strided, packed: *mut u8, count: usize) {
        let packed = Strided(packed, self.starts[self.windows.len()] as isize);
        // SAFETY: the caller vouches for each place.
        unsafe {
            if let [
                Window {
                    displacement,
                    mask: mask @ 1..,
                },
            ] = self.windows[..]
            {
                for index in 0..count {
                    processor::shuffle::<PACK>(
                        memory.at(index).wrapping_offset(displacement),
                        packed.at(index),
                        mask,
                    );
                }
            } else {
                for index in 0..count {
                    self.whole::<PACK>(0..self.windows.len(), memory.at(index), packed.at(index));
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn whole<const PACK: bool>(
        &self,
        range: std::ops::Range<usize>,
        memory: *mut u8,
        mut packed: *mut u8,
    ) {
        for (window, index) in self.windows[range.clone()].iter().zip(range) {
            let memory = memory.wrapping_offset(window.displacement);
            // SAFETY: the caller vouches for the windows in the range, and for the processor.
            unsafe {
                let mut len = window.mask.count_ones() as usize;
                if len == 0 {
                    len = self.starts[index + 1] - self.starts[index];
                    Transfer {
                        memory,
                        packed,
                        offset: 0,
                        len,
                    }
                    .run::<PACK>();
                } else {
                    processor::shuffle::<PACK>(memory, packed, window.mask);
                }
                packed = packed.add(len);
            }
        }
    }

    /// Does the front of a transfer, which starts in window `index`.
    #[inline(always)]
    unsafe fn part<const PACK: bool>(&self, index: usize, transfer: &mut Transfer) {
        let Window { displacement, mask } = self.windows[index];
        let front = transfer
            .take(self.starts[index], self.starts[index + 1])
            .shifted(displacement);
        // SAFETY: the front lies within the window, and the caller vouches for the processor.
        unsafe {
            if mask == 0 {
                return front.run::<PACK>();
            }
            let mask = processor::deposit(low_bits(front.len) << front.offset, mask);
            processor::shuffle::<PACK>(front.memory, front.packed, mask);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod processor {
    pub(super) use std::arch::x86_64::_pdep_u64 as deposit;
    use std::arch::x86_64::*;

    pub(super) fn is_capable() -> bool {
        is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
    }

    /// Moves the bytes of `memory` that `mask` picks to or from the start of `packed`.
    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi2,bmi2,popcnt")]
    pub(super) unsafe fn shuffle<const PACK: bool>(memory: *mut u8, packed: *mut u8, mask: u64) {
        let dense = _bzhi_u64(u64::MAX, mask.count_ones());
        // SAFETY: only the masked bytes are accessed, and the caller vouches for those. The forms
        // that compress straight to memory are microcoded on Zen 4, hence the separate steps.
        unsafe {
            if PACK {
                let bytes = _mm512_maskz_loadu_epi8(mask, memory.cast());
                _mm512_mask_storeu_epi8(
                    packed.cast(),
                    dense,
                    _mm512_mask_compress_epi8(bytes, mask, bytes),
                );
            } else {
                let bytes = _mm512_maskz_loadu_epi8(dense, packed.cast());
                _mm512_mask_storeu_epi8(
                    memory.cast(),
                    mask,
                    _mm512_mask_expand_epi8(bytes, mask, bytes),
                );
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod processor {
    pub(super) fn is_capable() -> bool {
        false
    }

    pub(super) unsafe fn deposit(_bits: u64, _mask: u64) -> u64 {
        unreachable!("this processor makes no windows")
    }

    pub(super) unsafe fn shuffle<const PACK: bool>(_memory: *mut u8, _packed: *mut u8, _mask: u64) {
        unreachable!("this processor makes no windows")
    }
}
