//! Buffers of numbers in several layouts, all with one type signature.

use std::cell::Cell;

use methane_datatype::{BufferMut, Datatype, Predefined};

/// What unwritten numbers and holes hold.
pub const UNTOUCHED: u64 = 0xdead_beef_dead_beef;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Dense,
    /// A hole follows each number.
    Holes,
    /// An element is two numbers.
    Pairs,
}

impl Layout {
    pub fn pick(seed: usize) -> Self {
        [Self::Dense, Self::Holes, Self::Pairs][seed % 3]
    }
}

pub struct Memory {
    cells: Vec<Cell<u64>>,
    layout: Layout,
    datatype: Datatype,
}

impl Memory {
    /// An even number of values.
    pub fn new(layout: Layout, values: impl IntoIterator<Item = u64>) -> Self {
        let number = Datatype::of(Predefined::Uint64);
        let datatype = match layout {
            Layout::Dense => Ok(number.clone()),
            Layout::Holes => Datatype::resized(number, 0, 16),
            Layout::Pairs => Datatype::contiguous(2, number),
        };
        let width = if layout == Layout::Holes { 2 } else { 1 };
        let cells = |value| [value, UNTOUCHED].map(Cell::new).into_iter().take(width);
        Self {
            cells: values.into_iter().flat_map(cells).collect(),
            layout,
            datatype: datatype.unwrap(),
        }
    }

    pub fn blank(layout: Layout, numbers: usize) -> Self {
        Self::new(layout, vec![UNTOUCHED; numbers])
    }

    pub fn elements(&self, numbers: usize) -> usize {
        numbers * 8 / self.datatype.size()
    }

    pub fn whole(&self) -> BufferMut<'_> {
        let count = self.cells.len() * 8 / self.datatype.extent() as usize;
        // SAFETY: the cells hold that many elements, and may be written through a shared borrow.
        unsafe { BufferMut::new(self.cells.as_ptr().cast_mut().cast(), count, &self.datatype) }
    }

    /// Consecutive blocks, as long as the given ones.
    pub fn blocks(&self, like: &[Vec<u64>]) -> Vec<BufferMut<'_>> {
        let mut start = 0;
        let next = |block: &Vec<u64>| {
            let count = self.elements(block.len());
            start += count;
            self.whole().slice(start - count, count)
        };
        like.iter().map(next).collect()
    }

    /// The numbers, after a check that no hole was written.
    pub fn values(&self) -> Vec<u64> {
        let cells = self.cells.iter().map(Cell::get);
        if self.layout != Layout::Holes {
            return cells.collect();
        }
        assert!(
            cells
                .clone()
                .skip(1)
                .step_by(2)
                .all(|hole| hole == UNTOUCHED)
        );
        cells.step_by(2).collect()
    }
}
