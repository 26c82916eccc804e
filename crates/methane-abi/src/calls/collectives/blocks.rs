//! The three ways in which C describes one block for each rank.

use smallvec::SmallVec;

use crate::prelude::*;

/// One buffer for each rank. Room on the stack costs nothing until it is used.
pub type List<B> = SmallVec<[B; 64]>;

/// Equal blocks, end to end.
#[inline(always)]
pub fn whole<'a>(block: Data, ranks: usize) -> Result<BufferMut<'a>> {
    let count = block.count()?.saturating_mul(ranks);
    Ok(block.address.buffer_mut(count, block.datatype()?)?)
}

/// The same blocks, one by one.
#[inline(always)]
pub fn for_each_equal<'a>(
    block: Data,
    ranks: usize,
    take: impl FnMut(BufferMut<'a>),
) -> Result<()> {
    let (all, count) = (whole(block, ranks)?, block.count()?);
    (0..ranks)
        .map(|rank| all.slice(rank * count, count))
        .for_each(take);
    Ok(())
}

/// The arguments of one side of a v or w form.
pub struct Varying<'a> {
    pub address: Address,
    pub counts: Array,
    pub displacements: Array,
    pub types: Types<'a>,
}

pub enum Types<'a> {
    /// One for all blocks, whose displacements are in its extents.
    Same(&'a Datatype),
    /// One for each, with displacements in bytes.
    Each(Array),
}

impl<'a> Varying<'a> {
    /// A side of a v form.
    #[inline(always)]
    pub fn v(address: Address, counts: Array, displacements: Array, of: &'a Datatype) -> Self {
        let types = Types::Same(of);
        Self {
            address,
            counts,
            displacements,
            types,
        }
    }

    /// A side of a w form.
    #[inline(always)]
    pub fn w(address: Address, counts: Array, displacements: Array, types: Array) -> Self {
        let types = Types::Each(types);
        Self {
            address,
            counts,
            displacements,
            types,
        }
    }

    #[inline]
    pub fn rooms(&self, ranks: usize, list: &mut List<BufferMut<'a>>) -> Result<()> {
        self.for_each(ranks, |block| list.push(block))
    }

    #[inline]
    pub fn blocks(&self, ranks: usize, list: &mut List<Buffer<'a>>) -> Result<()> {
        self.for_each(ranks, |block| list.push(block.as_buffer()))
    }

    #[inline(always)]
    fn for_each(&self, ranks: usize, mut take: impl FnMut(BufferMut<'a>)) -> Result<()> {
        let places = (self.counts.elements(ranks)?).zip(self.displacements.elements(ranks)?);
        match self.types {
            Types::Same(datatype) => {
                let mut longest = 0;
                for (count, displacement) in places {
                    let (Count(count), extents) = (count.get()?, displacement.get::<isize>()?);
                    longest = count.max(longest);
                    let bytes = extents.checked_mul(datatype.extent()).ok_or_else(|| {
                        error!(Arg, "a displacement of {extents} extents is too large")
                    })?;
                    take(self.address.displaced(bytes, count, datatype)?);
                }
                // Here a null address is `MPI_BOTTOM` only if the datatype holds addresses.
                self.address.buffer(longest, datatype)?;
            }
            Types::Each(types) => {
                ensure!(
                    !self.address.is_in_place(),
                    Buffer,
                    "the buffer of the blocks cannot be MPI_IN_PLACE here"
                );
                for ((count, displacement), datatype) in places.zip(types.elements(ranks)?) {
                    let bytes = displacement.get()?;
                    take(match count.get()? {
                        // Programs pass the null datatype for a block of nothing.
                        Count(0) => BufferMut::empty(),
                        Count(count) => self.address.displaced(bytes, count, datatype.get()?)?,
                    });
                }
            }
        }
        Ok(())
    }
}
