//! The counts and displacements of vector collectives.

use std::ops::Range;

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::{ensure, error};
use smallvec::SmallVec;

use crate::Result;

/// A block for each rank, on the stack for a small communicator.
type Blocks<B> = SmallVec<[B; 8]>;

/// Which elements of a buffer belong to each rank. A call checks that they lie within it.
///
/// ```
/// let partition = methane::Partition::even(7, 3);
/// assert_eq!(partition.ranges(), [0..3, 3..5, 5..7]);
/// assert_eq!(partition.split(b"abcdefg").last().unwrap(), b"fg");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partition {
    ranges: Vec<Range<usize>>,
    end: usize,
    /// An element that is in two blocks, which makes the partition unfit to receive into.
    overlap: Option<usize>,
}

impl Partition {
    /// Blocks of these lengths, end to end.
    pub fn from_counts(counts: impl IntoIterator<Item = usize>) -> Self {
        let mut end = 0_usize;
        let next = |count| {
            let start = end;
            end = end.saturating_add(count);
            start..end
        };
        Self {
            ranges: counts.into_iter().map(next).collect(),
            end,
            overlap: None,
        }
    }

    /// Blocks anywhere, in any order. Only those that are sent may overlap.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let forwards = |range: Range<usize>| range.start.min(range.end)..range.end;
        let ranges: Vec<_> = ranges.into_iter().map(forwards).collect();
        let mut sorted: Vec<_> = ranges.iter().filter(|range| !range.is_empty()).collect();
        sorted.sort_unstable_by_key(|range| range.start);
        let overlap = sorted.windows(2).find(|pair| pair[1].start < pair[0].end);
        Self {
            end: ranges.iter().map(|range| range.end).max().unwrap_or(0),
            overlap: overlap.map(|pair| pair[1].start),
            ranges,
        }
    }

    /// `count` elements dealt out as evenly as can be, with the longer blocks first.
    pub fn even(count: usize, ranks: usize) -> Self {
        Self::from_counts((0..ranks).map(|rank| count / ranks + usize::from(rank < count % ranks)))
    }

    /// Each rank's block.
    pub fn ranges(&self) -> &[Range<usize>] {
        &self.ranges
    }

    /// The length of each rank's block.
    pub fn counts(&self) -> Vec<usize> {
        self.ranges.iter().map(Range::len).collect()
    }

    /// How many elements a buffer needs.
    pub fn end(&self) -> usize {
        self.end
    }

    /// Each rank's block of `whole`.
    ///
    /// # Panics
    /// If a block lies beyond `whole`.
    pub fn split<'a, T>(&self, whole: &'a [T]) -> impl ExactSizeIterator<Item = &'a [T]> {
        self.ranges.iter().map(|range| &whole[range.clone()])
    }

    pub(crate) fn cut<'a>(&self, whole: Buffer<'a>) -> Result<Blocks<Buffer<'a>>> {
        let (end, len) = (self.end, whole.count());
        ensure!(
            end <= len,
            Count,
            "the partition needs {end} elements, but the buffer has {len}"
        );
        let block = |range: &Range<usize>| whole.slice(range.start, range.len());
        Ok(self.ranges.iter().map(block).collect())
    }

    pub(crate) fn cut_mut<'a>(&self, whole: BufferMut<'a>) -> Result<Blocks<BufferMut<'a>>> {
        if let Some(element) = self.overlap {
            return Err(error!(
                Arg,
                "two ranks' blocks would both fill element {element}"
            ));
        }
        let blocks = self.cut(whole.as_buffer())?.into_iter();
        // SAFETY: each is a part of writable memory.
        Ok(blocks.map(|block| unsafe { writable(block) }).collect())
    }
}

/// # Safety
/// `part` was taken from a [`BufferMut`] of the same lifetime.
#[inline(always)]
pub(super) unsafe fn writable(part: Buffer<'_>) -> BufferMut<'_> {
    // SAFETY: the caller's promise.
    unsafe { BufferMut::new(part.base().cast_mut(), part.count(), part.datatype()) }
}
