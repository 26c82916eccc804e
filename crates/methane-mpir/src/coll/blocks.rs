//! Buffers that hold one block for each rank.

use std::ops::Range;

use methane_datatype::{Buffer, BufferMut};

use super::Team;
use crate::{Result, ensure};

/// One block for each rank, to read or to write.
#[derive(Clone, Copy)]
pub(super) enum Blocks<'a, B> {
    /// Blocks of this many elements, end to end.
    Equal(B, usize),
    Listed(&'a [B]),
}

pub(super) type Sources<'a> = Blocks<'a, Buffer<'a>>;
pub(super) type Rooms<'a> = Blocks<'a, BufferMut<'a>>;

impl<B> Blocks<'_, B> {
    /// The least that a block for `room` must hold. Programs give the v forms room to spare.
    #[inline(always)]
    pub fn least(&self, room: BufferMut<'_>) -> usize {
        match self {
            Self::Equal(..) => room.len(),
            Self::Listed(_) => 0,
        }
    }
}

impl Sources<'_> {
    /// Which elements a block has, if all lie end to end.
    pub fn elements_of(&self, rank: usize) -> Range<usize> {
        let start = match self {
            Self::Equal(_, count) => rank * count,
            Self::Listed(blocks) => blocks[..rank].iter().map(Buffer::count).sum(),
        };
        start..start + self.of(rank).count()
    }
}

/// A buffer whose elements can be dealt out as [`share`] says.
pub(super) trait Divisible: Sized {
    fn share(&self, blocks: usize, index: usize) -> Self;

    fn shares(&self, blocks: usize) -> Vec<Self> {
        (0..blocks).map(|index| self.share(blocks, index)).collect()
    }
}

macro_rules! blocks_of {
    ($($buffer:ident),*) => {$(
        impl Divisible for $buffer<'_> {
            fn share(&self, blocks: usize, index: usize) -> Self {
                let elements = share(self.count(), blocks, index);
                self.slice(elements.start, elements.len())
            }
        }

        impl<'a> Blocks<'a, $buffer<'a>> {
            /// `whole`, cut into `ranks` blocks.
            #[inline(always)]
            pub fn cut(whole: $buffer<'a>, ranks: usize) -> Self {
                Self::Equal(whole.anew(), whole.count().checked_div(ranks).unwrap_or(0))
            }

            /// All of them as one, for an algorithm that is never chosen for a v form.
            pub fn whole(&self) -> $buffer<'a> {
                match *self {
                    Self::Equal(whole, _) => whole,
                    Self::Listed(_) => unreachable!("listed blocks do not lie end to end"),
                }
            }

            #[inline(always)]
            pub fn of(&self, rank: usize) -> $buffer<'a> {
                // Both are sliced, since to copy a block whole would stall on its fresh fields.
                let (buffer, first, count) = match self {
                    Self::Equal(whole, count) => (whole, rank * count, *count),
                    Self::Listed(blocks) => (&blocks[rank], 0, blocks[rank].count()),
                };
                buffer.slice(first, count)
            }
        }
    )*};
}

blocks_of!(Buffer, BufferMut);

/// The elements of block `index`, when `count` are dealt into `blocks` as evenly as can be.
pub(super) fn share(count: usize, blocks: usize, index: usize) -> Range<usize> {
    let start = |index: usize| count / blocks * index + index.min(count % blocks);
    start(index)..start(index + 1)
}

/// Where each of a row of blocks starts, and then where the last ends.
pub(super) fn starts(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(0, |end: &mut usize, length| {
        *end = end.saturating_add(length);
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

#[inline(always)]
pub(super) fn check_equal(count: usize, ranks: usize) -> Result<()> {
    ensure!(
        count.is_multiple_of(ranks),
        Count,
        "{count} elements do not make {ranks} equal blocks"
    );
    Ok(())
}

#[inline(always)]
pub(super) fn check_listed(blocks: usize, ranks: usize) -> Result<()> {
    ensure!(
        blocks == ranks,
        Count,
        "there are {blocks} blocks for {ranks} ranks"
    );
    Ok(())
}

impl Team<'_> {
    /// Checks that a call is in place only within one group, and otherwise has two buffers.
    #[inline(always)]
    pub(super) fn check_apart(&self, data: Option<Buffer<'_>>, room: BufferMut<'_>) -> Result<()> {
        let Some(data) = data else {
            return self.check_in_place();
        };
        let first = |of: Buffer<'_>| of.base().wrapping_offset(of.datatype().true_lower_bound());
        ensure!(
            first(data) != first(room.as_buffer()) || data.is_empty() || room.is_empty(),
            Buffer,
            "the send and receive buffers are the same memory; use MPI_IN_PLACE"
        );
        Ok(())
    }

    /// As [`check_apart`](Self::check_apart), for a rank's own block of several.
    #[inline(always)]
    pub(super) fn check_own(&self, data: Option<Buffer<'_>>, rooms: Rooms<'_>) -> Result<()> {
        match self.is_inter() {
            true => self.check_apart(data, BufferMut::empty()),
            false => self.check_apart(data, rooms.of(self.rank())),
        }
    }

    #[inline(always)]
    pub(super) fn check_in_place(&self) -> Result<()> {
        ensure!(
            !self.is_inter(),
            Buffer,
            "MPI_IN_PLACE has no meaning on an intercommunicator"
        );
        Ok(())
    }
}
