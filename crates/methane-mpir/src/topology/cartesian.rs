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
    #[inline]
    fn wrap(self, coordinate: isize) -> Option<usize> {
        let size = self.size as isize;
        if (0..size).contains(&coordinate) {
            return Some(coordinate as usize);
        }
        self.periodic.then(|| coordinate.rem_euclid(size) as usize)
    }

    /// The coordinates `distance` before and after `here`, unless they are beyond an open end.
    #[inline(always)]
    fn around(self, here: usize, distance: isize) -> [Option<usize>; 2] {
        let (size, mut steps) = (self.size, distance.unsigned_abs());
        if steps > size && self.periodic {
            steps %= size;
        }
        let below = here.checked_sub(steps);
        let above = Some(here + steps).filter(|&above| above < size);
        let below = below.or_else(|| self.periodic.then(|| here + size - steps));
        let above = above.or_else(|| self.periodic.then(|| here + steps - size));
        if distance < 0 {
            [above, below]
        } else {
            [below, above]
        }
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
    #[inline]
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// How many processes it has.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The coordinates of a rank.
    #[inline]
    pub fn coordinates(&self, rank: usize) -> Result<impl ExactSizeIterator<Item = usize>> {
        self.check_rank(rank)?;
        let coordinate = move |(axis, stride): (Axis, usize)| rank / stride % axis.size;
        Ok(self.strides().map(coordinate))
    }

    /// The rank at these coordinates, which wrap round on periodic axes.
    #[inline]
    pub fn rank(&self, coordinates: impl ExactSizeIterator<Item = isize>) -> Result<usize> {
        self.check_one_for_each_axis(coordinates.len())?;
        let mut rank = 0;
        for (index, (axis, given)) in self.axes.iter().zip(coordinates).enumerate() {
            let size = axis.size;
            let outside = move || {
                error!(
                    Arg,
                    "coordinate {index} is {given}, on an open axis of {size}"
                )
            };
            rank = rank * size + axis.wrap(given).ok_or_else(outside)?;
        }
        Ok(rank)
    }

    /// The ranks `distance` before and after `rank` along an axis: a shift's source and destination.
    #[inline(always)]
    pub fn shift(&self, rank: usize, axis: usize, distance: isize) -> Result<[Option<usize>; 2]> {
        self.check_rank(rank)?;
        let count = self.axes.len();
        let none = || error!(Arg, "there is no direction {axis} in {count} dimensions");
        let (&axis, inner) = self.axes[axis.min(count)..]
            .split_first()
            .ok_or_else(none)?;
        let stride = inner.iter().map(|axis| axis.size).product();
        Ok(steps(rank, (axis, stride), distance))
    }

    /// The lower and the upper neighbour along each axis.
    pub(super) fn around(&self, rank: usize) -> impl Iterator<Item = Option<usize>> + Clone {
        self.strides().flat_map(move |along| steps(rank, along, 1))
    }

    /// Each axis, with the difference in rank between neighbours along it.
    #[inline]
    fn strides(&self) -> impl ExactSizeIterator<Item = (Axis, usize)> + Clone {
        let mut stride = self.size;
        self.axes.iter().map(move |&axis| {
            stride /= axis.size;
            (axis, stride)
        })
    }

    #[inline(always)]
    fn check_rank(&self, rank: usize) -> Result<()> {
        let (given, size) = (rank as isize, self.size);
        ensure!(
            rank < size,
            Rank,
            "there is no rank {given} in a grid of {size}"
        );
        Ok(())
    }

    #[inline]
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

/// The ranks `distance` before and after `rank` along an axis.
#[inline(always)]
fn steps(rank: usize, (axis, stride): (Axis, usize), distance: isize) -> [Option<usize>; 2] {
    let here = rank / stride % axis.size;
    let [before, after] = axis.around(here, distance);
    let rank_at = |there| rank - here * stride + there * stride;
    [before.map(rank_at), after.map(rank_at)]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_of_any_distance_wraps_round_or_leaves_the_grid() {
        for periodic in [false, true] {
            let grid = Grid::new([2, 5, 3].map(|size| Axis { size, periodic })).unwrap();
            let rank_at = |y: i128| {
                let is_inside = periodic || (0..5).contains(&y);
                is_inside.then(|| 15 + 3 * y.rem_euclid(5) as usize + 2)
            };
            for distance in (-11..=11).chain([isize::MIN, isize::MAX]) {
                for y in 0..5 {
                    let expected = [y - distance as i128, y + distance as i128].map(rank_at);
                    assert_eq!(
                        grid.shift(rank_at(y).unwrap(), 1, distance).unwrap(),
                        expected
                    );
                }
            }
            assert!(grid.shift(0, 3, 1).is_err());
        }
    }
}
