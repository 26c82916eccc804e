//! Cartesian topologies. Every process can work one out alone, so making one takes no message.

use smallvec::SmallVec;

use super::placement::Nodes;
use super::{Edge, Topology};
use crate::{Comm, Result, ensure, error};

/// One dimension of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// How many processes lie along it.
    pub size: usize,
    /// Whether its ends are joined.
    pub periodic: bool,
}

/// A grid, whose ranks run in row-major order. With no axes it has one process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    axes: SmallVec<[Axis; 4]>,
    size: usize,
}

impl Axis {
    /// A coordinate brought into range, unless it is beyond an open end.
    fn wrap(self, coordinate: i128) -> Option<usize> {
        let size = self.size as i128;
        if (0..size).contains(&coordinate) {
            return Some(coordinate as usize);
        }
        self.periodic.then(|| coordinate.rem_euclid(size) as usize)
    }
}

impl Grid {
    /// A grid with these axes.
    pub fn new(axes: impl IntoIterator<Item = Axis>) -> Result<Self> {
        let axes: SmallVec<[Axis; 4]> = axes.into_iter().collect();
        let mut size = 1_usize;
        for (index, axis) in axes.iter().enumerate() {
            // A negative size from C arrives wrapped round.
            let given = axis.size as isize;
            ensure!(given > 0, Dims, "dimension {index} has a size of {given}");
            let product = size.checked_mul(axis.size);
            size = product.ok_or_else(|| error!(Arg, "the grid's size overflows"))?;
        }
        Ok(Self { axes, size })
    }

    /// Its axes.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// How many processes it has.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The coordinates of a rank.
    pub fn coordinates(&self, rank: usize) -> Result<Vec<usize>> {
        self.check_rank(rank)?;
        Ok(self
            .strides()
            .map(|(axis, stride)| rank / stride % axis.size)
            .collect())
    }

    /// The rank at these coordinates, which wrap round on periodic axes.
    pub fn rank(&self, coordinates: &[isize]) -> Result<usize> {
        self.check_one_for_each_axis(coordinates.len())?;
        let term = |(index, ((axis, stride), &given)): (usize, ((Axis, usize), &isize))| {
            let size = axis.size;
            let outside = || {
                error!(
                    Arg,
                    "coordinate {index} is {given}, on an open axis of {size}"
                )
            };
            Ok(axis.wrap(given as i128).ok_or_else(outside)? * stride)
        };
        self.strides().zip(coordinates).enumerate().map(term).sum()
    }

    /// The ranks `distance` before and after `rank` along an axis: a shift's source and destination.
    pub fn shift(&self, rank: usize, axis: usize, distance: isize) -> Result<[Option<usize>; 2]> {
        self.check_rank(rank)?;
        let count = self.axes.len();
        let none = || error!(Arg, "there is no direction {axis} in {count} dimensions");
        let along = self.strides().nth(axis).ok_or_else(none)?;
        Ok([-1, 1].map(|sign| step(rank, along, sign * distance as i128)))
    }

    /// The lower and the upper neighbour along each axis.
    pub(super) fn around(&self, rank: usize) -> impl Iterator<Item = Option<usize>> + Clone {
        self.strides()
            .flat_map(move |along| [-1, 1].map(|distance| step(rank, along, distance)))
    }

    /// Each axis, with the difference in rank between neighbours along it.
    fn strides(&self) -> impl Iterator<Item = (Axis, usize)> + Clone {
        self.axes.iter().scan(self.size, |stride, &axis| {
            *stride /= axis.size;
            Some((axis, *stride))
        })
    }

    fn check_rank(&self, rank: usize) -> Result<()> {
        let (given, size) = (rank as isize, self.size);
        ensure!(
            rank < size,
            Rank,
            "there is no rank {given} in a grid of {size}"
        );
        Ok(())
    }

    fn check_one_for_each_axis(&self, given: usize) -> Result<()> {
        let count = self.axes.len();
        ensure!(
            given == count,
            Dims,
            "{given} values were given for {count} dimensions"
        );
        Ok(())
    }

    /// Cuts `cells` across their longest axis, so that the parts stay close to cubes. Gives how many
    /// of the nodes with these sizes get the first part.
    fn bisect(&self, cells: &mut [usize], nodes: &[usize]) -> usize {
        let position = |cell: usize, (axis, stride): (Axis, usize)| cell / stride % axis.size;
        let extent = |along: &(Axis, usize)| {
            let positions = cells.iter().map(|&cell| position(cell, *along));
            positions
                .clone()
                .max()
                .zip(positions.min())
                .map(|(high, low)| high - low)
        };
        let along = self
            .strides()
            .max_by_key(extent)
            .expect("several cells need an axis");
        cells.sort_unstable_by_key(|&cell| (position(cell, along), cell));

        // A flat cut is shorter than a stepped one, and worth some imbalance.
        let ends = nodes[..nodes.len() - 1].iter().scan(0, |end, size| {
            *end += size;
            Some(*end)
        });
        let is_flat = |end: usize| position(cells[end - 1], along) != position(cells[end], along);
        let imbalance = |count: usize| (2 * count).abs_diff(nodes.len());
        let flat = (1..)
            .zip(ends)
            .filter(|&(_, end)| is_flat(end))
            .map(|(count, _)| count);
        let best = flat.min_by_key(|&count| imbalance(count));
        best.filter(|&count| 2 * imbalance(count) <= nodes.len())
            .unwrap_or(nodes.len() / 2)
    }
}

fn step(rank: usize, (axis, stride): (Axis, usize), distance: i128) -> Option<usize> {
    let here = rank / stride % axis.size;
    Some(rank - here * stride + axis.wrap(here as i128 + distance)? * stride)
}

impl Comm {
    /// A communicator of its first ranks, laid out as `grid`. The others get none. With `reorder`,
    /// they are renumbered if that puts more neighbours on one node.
    pub fn create_cartesian(&self, grid: Grid, reorder: bool) -> Result<Option<Self>> {
        let (sequence, len) = (self.next_sequence(), grid.size);
        if !self.is_among_first(len)? {
            return self.check_not_revoked().map(|()| None);
        }
        let order = reorder.then(|| self.order_for_grid(&grid)).flatten();
        self.arranged(sequence, len, order, Topology::Cartesian(grid))
            .map(Some)
    }

    /// The rank that reordering would give this process in `grid`.
    pub fn map_cartesian(&self, grid: &Grid) -> Result<Option<usize>> {
        Ok(self
            .is_among_first(grid.size)?
            .then(|| self.rank_in(self.order_for_grid(grid))))
    }

    /// The slice of its grid through this process along the axes to `keep`.
    pub fn subgrid(&self, keep: &[bool]) -> Result<Self> {
        let (sequence, grid) = (self.next_sequence(), self.grid()?);
        grid.check_one_for_each_axis(keep.len())?;
        let kept = grid
            .strides()
            .zip(keep)
            .filter_map(|(along, &keep)| keep.then_some(along));
        let slice = Grid::new(kept.clone().map(|(axis, _)| axis))?;

        let offset = |(axis, stride): (Axis, usize)| self.rank() / stride % axis.size * stride;
        let corner = self.rank() - kept.clone().map(offset).sum::<usize>();
        let old_rank = |rank: usize| {
            let strides = kept.clone().zip(slice.strides());
            let offsets = strides.map(|((axis, old), (_, new))| rank / new % axis.size * old);
            corner + offsets.sum::<usize>()
        };
        let group = self.group().pick((0..slice.size).map(old_rank));
        self.child(sequence, group, Topology::Cartesian(slice).attach())
    }

    fn order_for_grid(&self, grid: &Grid) -> Option<Vec<usize>> {
        let edges = (0..grid.size).flat_map(|source| {
            let others = grid.around(source).flatten();
            others.map(move |destination| Edge {
                source,
                destination,
                weight: 1,
            })
        });
        Nodes::of(self.group(), grid.size)?
            .improve(edges, &mut |cells, nodes| grid.bisect(cells, nodes))
    }
}
