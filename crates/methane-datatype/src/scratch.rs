//! Temporary memory laid out like elements of a datatype.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::{RefCell, UnsafeCell};
use std::ops::Range;
use std::ptr::NonNull;

use crate::{BufferMut, Datatype, Error, Result};

/// The strictest alignment of any predefined type.
const ALIGNMENT: usize = 16;
const INLINE: usize = 128;
/// The most room beyond the data at each end. Bounds that are further out belong to no structure.
const PADDING: isize = 1 << 20;
/// What a thread keeps of the blocks that it has finished with.
const SPARE_BLOCKS: usize = 8;
const SPARE_BYTES: usize = 64 << 20;

/// Owned room for `count` elements of a datatype. Its contents start out arbitrary.
#[derive(Debug)]
pub struct Scratch {
    inline: UnsafeCell<[u128; INLINE / 16]>,
    block: Option<Block>,
    /// The distance from the start of the memory to the elements' base address.
    origin: isize,
    count: usize,
    datatype: Datatype,
}

// SAFETY: the memory is reached only through `BufferMut`, whose writers promise not to race.
unsafe impl Sync for Scratch {}

impl Scratch {
    /// Makes room, without allocating if the elements span at most 128 bytes.
    #[inline]
    pub fn new(count: usize, datatype: &Datatype) -> Result<Self> {
        let span = padded_span(count, datatype)?;
        // The base is aligned, so that each field is as aligned as in the user's own array.
        let start = span.start & !(ALIGNMENT as isize - 1);
        let len = span.end.abs_diff(start);
        Ok(Self {
            block: if len > INLINE {
                Some(Block::take(len)?)
            } else {
                None
            },
            inline: UnsafeCell::default(),
            origin: start.wrapping_neg(),
            count,
            datatype: datatype.clone(),
        })
    }

    /// The elements. Small ones move with the `Scratch`.
    #[inline]
    pub fn buffer(&self) -> BufferMut<'_> {
        let start = match &self.block {
            Some(block) => block.start.as_ptr(),
            None => self.inline.get().cast(),
        };
        // SAFETY: `new` made room for the span of the elements, and the borrow keeps it.
        unsafe {
            BufferMut::new(
                start.wrapping_offset(self.origin),
                self.count,
                &self.datatype,
            )
        }
    }
}

/// A program's operation may assign whole structures, and so touch all that lies within their bounds.
#[inline]
fn padded_span(count: usize, datatype: &Datatype) -> Result<Range<isize>> {
    let data = datatype.span(count)?;
    if data.is_empty() {
        return Ok(data);
    }
    let lower = datatype.lower_bound();
    let upper = lower.saturating_add((count as isize).saturating_mul(datatype.extent()));
    let start = lower.clamp(data.start.saturating_sub(PADDING), data.start);
    Ok(start..upper.clamp(data.end, data.end.saturating_add(PADDING)))
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            block.give_back();
        }
    }
}

/// Initialised heap memory.
#[derive(Debug)]
struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a block owns its memory.
unsafe impl Send for Block {}

thread_local! {
    /// `malloc` returns large blocks to the kernel, and faulting them in again costs more than
    /// the reduction that uses them. The oldest block comes first.
    static SPARES: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

impl Block {
    fn take(len: usize) -> Result<Self> {
        let spare = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            let fits = |block: &Self| (len..=len.saturating_mul(4)).contains(&block.layout.size());
            spares
                .iter()
                .rposition(fits)
                .map(|index| spares.remove(index))
        });
        spare
            .ok()
            .flatten()
            .or_else(|| Self::allocate(len))
            .ok_or(Error::OutOfMemory(len))
    }

    fn allocate(len: usize) -> Option<Self> {
        let layout = Layout::from_size_align(len, ALIGNMENT).ok()?;
        // SAFETY: `len` exceeds `INLINE`, so it is not zero.
        NonNull::new(unsafe { alloc_zeroed(layout) }).map(|start| Self { start, layout })
    }

    fn give_back(self) {
        if self.layout.size() > SPARE_BYTES {
            return;
        }
        // This fails only while the thread exits, and the block is then freed.
        let _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            spares.push(self);
            while spares.len() > SPARE_BLOCKS
                || spares
                    .iter()
                    .map(|block| block.layout.size())
                    .sum::<usize>()
                    > SPARE_BYTES
            {
                spares.remove(0);
            }
        });
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `allocate` got this memory with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Predefined;

    #[test]
    fn there_is_room_for_whole_structures_but_not_for_distant_bounds() {
        let int = Datatype::of(Predefined::Int32);
        let span = |lower, extent, count| {
            padded_span(count, &Datatype::resized(int, lower, extent).unwrap()).unwrap()
        };
        assert_eq!(span(0, 32, 8), 0..256);
        assert_eq!(span(-24, 32, 8), -24..232);
        assert_eq!(span(0, -8, 3), -16..4);
        assert_eq!(span(0, 32, 0), 0..0);
        assert_eq!(span(-1 << 40, 1 << 41, 1), -PADDING..PADDING + 4);
    }
}
