//! Where the elements of an array section lie, read from gfortran's descriptor.

use std::ops::Range;
use std::{iter, slice};

use crate::frame::{Reference, Word, pointer};
use crate::sentinels;

/// The start of a descriptor, as it has been since gfortran 8. One [`Bounds`] a dimension follows.
#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    base: Word,
    offset: isize,
    element_size: usize,
    version: i32,
    rank: u8,
    kind: u8,
    attribute: i16,
    /// The bytes that a stride of 1 stands for.
    span: isize,
}

#[repr(C)]
struct Bounds {
    stride: isize,
    lower: isize,
    upper: isize,
}

/// A `TYPE(*), DIMENSION(..)` argument.
pub struct Descriptor<'a> {
    header: &'a Header,
    bounds: &'a [Bounds],
}

/// One dimension: how many steps it has, and the bytes from each to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub steps: usize,
    pub stride: isize,
}

/// A section as equal blocks of contiguous bytes.
pub struct Layout {
    pub base: Word,
    pub element: usize,
    pub block: usize,
    /// The fastest first.
    pub axes: Vec<Axis>,
}

impl Descriptor<'_> {
    #[inline(always)]
    pub fn of(argument: Reference) -> Self {
        let start = argument.pointer::<Header>();
        // SAFETY: the promise behind the reference.
        unsafe {
            let header = &*start;
            let bounds = slice::from_raw_parts(start.add(1).cast(), header.rank.into());
            Self { header, bounds }
        }
    }

    /// What C is given for a contiguous section.
    #[inline(always)]
    pub fn base(&self) -> Word {
        sentinels::buffer(self.header.base)
    }

    #[inline(always)]
    pub fn is_contiguous(&self) -> bool {
        // An assumed-size array, which is contiguous, has a last upper bound below the lower.
        let is_empty = || self.bounds.iter().any(|it| it.upper < it.lower);
        let mut block = self.header.element_size;
        self.axes().all(|axis| axis.extends(&mut block)) || is_empty()
    }

    /// The layout of a section that is not contiguous.
    pub fn layout(&self) -> Layout {
        let mut block = self.header.element_size;
        let axes = self.axes().skip_while(|axis| axis.extends(&mut block));
        Layout {
            axes: axes.collect(),
            base: self.header.base,
            element: self.header.element_size,
            block,
        }
    }

    #[inline(always)]
    fn axes(&self) -> impl Iterator<Item = Axis> {
        self.bounds.iter().map(|bounds| Axis {
            steps: (bounds.upper - bounds.lower + 1).max(0) as usize,
            stride: bounds.stride * self.header.span,
        })
    }
}

impl Axis {
    /// Grows `block` by this axis, if its steps leave no gaps.
    #[inline(always)]
    fn extends(self, block: &mut usize) -> bool {
        let is_dense = self.steps == 1 || self.stride == *block as isize;
        if is_dense {
            *block *= self.steps;
        }
        is_dense
    }
}

impl Layout {
    /// The bytes of all its elements.
    pub fn size(&self) -> usize {
        self.block * self.axes.iter().map(|axis| axis.steps).product::<usize>()
    }

    /// Visits each block's address, with the bytes that it has of the elements in a row.
    pub fn for_each_block(&self, visit: impl Fn(*mut u8, Range<usize>)) {
        let mut next = 0;
        rows(self.base, &self.axes, &mut |start, axis| {
            // The usual sizes are constants, to be copied inline.
            next = match self.block {
                4 => visit_row(start, axis, next, 4, &visit),
                8 => visit_row(start, axis, next, 8, &visit),
                16 => visit_row(start, axis, next, 16, &visit),
                block => visit_row(start, axis, next, block, &visit),
            };
        });
    }

    /// The same for some of those bytes.
    pub fn for_each_piece(&self, bytes: Range<usize>, visit: impl Fn(*mut u8, Range<usize>)) {
        for (offset, piece) in self.pieces(bytes) {
            visit(pointer(self.base + offset), piece);
        }
    }

    /// Cuts bytes of the elements in a row at the section's gaps, and tells where each piece lies.
    pub fn pieces(&self, mut bytes: Range<usize>) -> impl Iterator<Item = (isize, Range<usize>)> {
        iter::from_fn(move || {
            let (mut number, within) = (bytes.start / self.block, bytes.start % self.block);
            let piece = bytes.start..bytes.end.min(bytes.start - within + self.block);
            let mut offset = within as isize;
            for axis in &self.axes {
                offset += (number % axis.steps) as isize * axis.stride;
                number /= axis.steps;
            }
            bytes.start = piece.end;
            (!piece.is_empty()).then_some((offset, piece))
        })
    }
}

/// Visits the start of each run along the fastest axis.
fn rows(start: Word, axes: &[Axis], visit: &mut dyn FnMut(Word, Axis)) {
    match axes {
        [] => {}
        [only] => visit(start, *only),
        [inner @ .., outer] => {
            for step in 0..outer.steps as isize {
                rows(start + step * outer.stride, inner, visit);
            }
        }
    }
}

/// Gives the end of the run's bytes, which begin at `next`.
#[inline(always)]
fn visit_row(
    start: Word,
    axis: Axis,
    mut next: usize,
    block: usize,
    visit: &impl Fn(*mut u8, Range<usize>),
) -> usize {
    for step in 0..axis.steps as isize {
        visit(pointer(start + step * axis.stride), next..next + block);
        next += block;
    }
    next
}
