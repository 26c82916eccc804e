//! Parts of multidimensional arrays: subarrays, and the share of one process in a distributed array.

use crate::shape::{Shape, scale};
use crate::{Datatype, Error, Result};

/// Which index of an array varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last: row-major.
    C,
    /// The first: column-major.
    Fortran,
}

/// One dimension of a subarray.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// The elements of the whole array.
    pub size: usize,
    /// The elements of the subarray.
    pub subsize: usize,
    /// Where the subarray begins, from zero.
    pub start: usize,
}

/// How one dimension of an array is dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// One block each.
    Block,
    /// Blocks in turn.
    Cyclic,
    /// Not at all.
    None,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distributed {
    /// The elements of the whole array.
    pub size: usize,
    /// How they are dealt out.
    pub distribution: Distribution,
    /// The elements in a block, or `None` for the default. [`Distribution::None`] ignores it.
    pub block: Option<isize>,
    /// The processes along this dimension of the grid.
    pub processes: usize,
}

pub(crate) fn subarray(dimensions: &[Section], order: Order, child: &Datatype) -> Result<Shape> {
    nest(dimensions.len(), order, child, &|axis, row, step| {
        let Section {
            size,
            subsize,
            start,
        } = dimensions[axis];
        if start.saturating_add(subsize) > size {
            return Err(Error::Argument(format!(
                "{subsize} elements from index {start} do not fit in dimension {axis}, of size {size}"
            )));
        }
        Ok((
            row.repeated(subsize, step)?.shifted(scale(start, step)?)?,
            size,
        ))
    })
}

pub(crate) fn darray(
    size: usize,
    rank: usize,
    dimensions: &[Distributed],
    order: Order,
    child: &Datatype,
) -> Result<Shape> {
    let grid = |dimensions: &[Distributed]| {
        dimensions.iter().fold(1_usize, |product, next| {
            product.saturating_mul(next.processes)
        })
    };
    if grid(dimensions) != size {
        let grid = grid(dimensions);
        return Err(Error::Argument(format!(
            "the grid has {grid} processes, but size is {size}"
        )));
    }
    if rank >= size {
        return Err(Error::Argument(format!(
            "rank {rank} is not among {size} processes"
        )));
    }
    nest(dimensions.len(), order, child, &|axis, row, step| {
        let dimension = dimensions[axis];
        // The grid of processes is row-major whatever the order of the array.
        let coordinate = rank / grid(&dimensions[axis + 1..]) % dimension.processes;
        Ok((
            dimension.share(dimension.block_length(axis)?, coordinate, row, step)?,
            dimension.size,
        ))
    })
}

/// Takes an axis, and the shape and extent of one entry along it; gives the entries that are
/// selected, and how many there are in all.
type Select<'a> = dyn Fn(usize, &Shape, isize) -> Result<(Shape, usize)> + 'a;

/// Selects along each axis, fastest first. The result has the extent of the whole array.
fn nest(axes: usize, order: Order, child: &Datatype, select: &Select<'_>) -> Result<Shape> {
    const MAX_AXES: usize = 64;
    if !(1..=MAX_AXES).contains(&axes) {
        return Err(Error::Argument(format!(
            "an array has 1 to {MAX_AXES} dimensions, not {axes}"
        )));
    }
    let (mut shape, mut step) = (child.shape().clone(), child.extent());
    for turn in 0..axes {
        let axis = if order == Order::C {
            axes - 1 - turn
        } else {
            turn
        };
        let (selected, size) = select(axis, &shape, step)?;
        (shape, step) = (selected, scale(size, step)?);
    }
    shape.resized(0, step)
}

impl Distributed {
    /// Every distribution is cyclic, with blocks of this length.
    fn block_length(&self, axis: usize) -> Result<usize> {
        let Self {
            size, processes, ..
        } = *self;
        let length = match (self.distribution, self.block) {
            (Distribution::None, _) => size,
            (Distribution::Block, None) => size.div_ceil(processes),
            (Distribution::Cyclic, None) => 1,
            (_, Some(block @ ..=0)) => {
                return Err(Error::Argument(format!(
                    "the block of dimension {axis} is {block}, but must be positive"
                )));
            }
            (Distribution::Block, Some(block))
                if processes.saturating_mul(block as usize) < size =>
            {
                return Err(Error::Argument(format!(
                    "{processes} blocks of {block} do not cover dimension {axis}, of size {size}"
                )));
            }
            (_, Some(block)) => block as usize,
        };
        Ok(length.min(size).max(1))
    }

    /// The blocks of one process: one in each whole round, then what is left.
    fn share(&self, block: usize, coordinate: usize, row: &Shape, step: isize) -> Result<Shape> {
        let first = coordinate.saturating_mul(block).min(self.size);
        let period = block.saturating_mul(self.processes).min(self.size).max(1);
        let (rounds, rest) = ((self.size - first) / period, (self.size - first) % period);
        let whole = row
            .repeated(block, step)?
            .repeated(rounds, scale(period, step)?)?;
        let last = row
            .repeated(rest.min(block), step)?
            .shifted(scale(rounds * period, step)?);
        Shape::joined(&mut [Ok(whole), last].into_iter())?.shifted(scale(first, step)?)
    }
}
