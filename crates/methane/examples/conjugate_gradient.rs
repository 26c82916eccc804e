//! Solves Poisson's equation on a square by conjugate gradients, with a tile on each rank of a grid.
//!
//! Run it as `mpiexec -n 4 conjugate_gradient [POINTS]`, for so many points along each side.

use methane::reduction::{Max, Sum};
use methane::topology::{Axis, Grid, balance_dims};
use methane::{Comm, Layout, Order, Partition, Result, pack};

/// One rank's part of the square. A field on it has a halo of one point all round.
struct Tile {
    grid: Comm,
    /// Along each axis, the indices of its points in the whole square.
    points: [std::ops::Range<usize>; 2],
}

impl Tile {
    fn new(world: &Comm, side: usize) -> Result<Self> {
        let (mut sizes, periodic) = ([0; 2], false);
        balance_dims(world.size(), &mut sizes)?;
        let grid = Grid::new(sizes.map(|size| Axis { size, periodic }))?;
        let grid = world
            .create_cartesian(grid, true)?
            .expect("every rank has a place");
        let place = grid.coordinates()?;
        let points =
            [0, 1].map(|axis| Partition::even(side, sizes[axis]).ranges()[place[axis]].clone());
        Ok(Self { grid, points })
    }

    /// The rows and columns of a field, with its halo.
    fn shape(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.points[axis].len() + 2)
    }

    /// Where each point is in a field, and its row and column in the whole square.
    fn interior(&self) -> impl Iterator<Item = (usize, [usize; 2])> {
        let ([rows, columns], width) = (&self.points, self.shape()[1]);
        rows.clone().enumerate().flat_map(move |(i, row)| {
            let point = move |(j, column)| ((i + 1) * width + j + 1, [row, column]);
            columns.clone().enumerate().map(point)
        })
    }

    fn field(&self, value: impl Fn([usize; 2]) -> f64) -> Vec<f64> {
        let mut field = vec![0.0; self.shape().iter().product()];
        self.interior()
            .for_each(|(at, point)| field[at] = value(point));
        field
    }

    /// The lines at `indices` along each axis: above, below, left and right, as neighbours come.
    fn lines(&self, indices: impl Fn(usize) -> [usize; 2]) -> Result<Vec<Layout<f64>>> {
        let shape = self.shape();
        let line = |axis: usize, index| {
            let (mut lengths, mut starts) = (shape, [0; 2]);
            (lengths[axis], starts[axis]) = (1, index);
            Layout::element().subarray(&shape, &lengths, &starts, Order::C)
        };
        (0..2)
            .flat_map(|axis| indices(shape[axis]).map(|index| line(axis, index)))
            .collect()
    }

    fn dot(&self, a: &[f64], b: &[f64]) -> Result<f64> {
        let own: f64 = self.interior().map(|(at, _)| a[at] * b[at]).sum();
        self.grid.allreduce_value(own, Sum)
    }
}

/// The five-point Laplacian, with zeros beyond the square.
struct Laplacian<'a> {
    tile: &'a Tile,
    edges: Vec<Layout<f64>>,
    halos: Vec<Layout<f64>>,
}

impl<'a> Laplacian<'a> {
    fn new(tile: &'a Tile) -> Result<Self> {
        let (edges, halos) = (
            tile.lines(|len| [1, len - 2])?,
            tile.lines(|len| [0, len - 1])?,
        );
        Ok(Self { tile, edges, halos })
    }

    fn apply(&self, u: &mut [f64], result: &mut [f64]) -> Result<()> {
        let Self { tile, edges, halos } = self;
        let neighbours = tile.grid.neighbours()?.sources.as_slice();
        for side in 0..4 {
            // One field cannot be lent for both reading and writing, so the edge is packed first.
            let (edge, halo) = (pack(edges[side].of(&*u))?, halos[side ^ 1].of(&mut *u));
            let (to, from) = (neighbours[side], neighbours[side ^ 1]);
            tile.grid.scope(|scope| {
                scope.ireceive(halo, from, 0)?;
                scope.isend(&edge, to, 0).map(drop)
            })?;
        }
        let width = tile.shape()[1];
        for (at, _) in tile.interior() {
            result[at] = 4.0 * u[at] - u[at - 1] - u[at + 1] - u[at - width] - u[at + width];
        }
        Ok(())
    }

    /// The solution for a right-hand side, and the iterations that it took.
    fn solve(&self, mut residual: Vec<f64>) -> Result<(Vec<f64>, usize)> {
        let tile = self.tile;
        let (mut solution, mut image) = (tile.field(|_| 0.0), tile.field(|_| 0.0));
        let (mut direction, mut iterations) = (residual.clone(), 0);
        let mut norm = tile.dot(&residual, &residual)?;
        let goal = 1e-20 * norm;
        while norm > goal {
            self.apply(&mut direction, &mut image)?;
            let step = norm / tile.dot(&direction, &image)?;
            for (at, _) in tile.interior() {
                solution[at] += step * direction[at];
                residual[at] -= step * image[at];
            }
            let last = std::mem::replace(&mut norm, tile.dot(&residual, &residual)?);
            for (at, _) in tile.interior() {
                direction[at] = residual[at] + norm / last * direction[at];
            }
            iterations += 1;
        }
        Ok((solution, iterations))
    }
}

fn solve(world: &Comm, side: usize) -> Result<()> {
    assert!(
        side >= world.size(),
        "{side} points are too few for {} ranks",
        world.size()
    );
    let tile = Tile::new(world, side)?;
    let spacing = 1.0 / (side + 1) as f64;
    let position = |point: [usize; 2]| point.map(|index| (index + 1) as f64 * spacing);
    // The stencil is exact for u = x(1 - x) y(1 - y), so only the solver's error is left.
    let bumps = |point| position(point).map(|x| x * (1.0 - x));
    let source = tile.field(|point| 2.0 * spacing * spacing * bumps(point).iter().sum::<f64>());
    let (solution, iterations) = Laplacian::new(&tile)?.solve(source)?;

    let error = |(at, point)| f64::abs(solution[at] - bumps(point).iter().product::<f64>());
    let error = world.allreduce_value(tile.interior().map(error).fold(0.0, f64::max), Max)?;
    if world.rank() == 0 {
        println!("{side} x {side} points: {iterations} iterations, largest error {error:.1e}");
    }
    assert!(error < 1e-9);
    Ok(())
}

fn main() -> Result<()> {
    let side = std::env::args().nth(1).map_or(Ok(256), |side| side.parse());
    methane::run(|world| solve(world, side.expect("the argument is a number of points")))
}

#[methane::test(ranks = [1, 6])]
fn it_finds_the_known_solution(world: &Comm) -> Result<()> {
    solve(world, 13)
}
