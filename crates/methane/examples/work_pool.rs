//! Measures the area of the Mandelbrot set. Rows differ greatly in cost, so rank 0 deals them out
//! one at a time to whichever worker has just finished.

use methane::{AnyBits, Comm, Element, Result, Source, Tag};

const MANAGER: usize = 0;
const WORK: u32 = 0;
const STOP: u32 = 1;

#[derive(Clone, Copy, Element, AnyBits)]
#[repr(C)]
struct Row {
    height: f64,
    points: u32,
}

impl Row {
    /// Row `index` of the square from -2 - 2i to 2 + 2i.
    fn new(index: u32, points: u32) -> Self {
        let height = coordinate(index, points);
        Self { height, points }
    }

    /// How many of its points are in the set.
    fn count(self) -> u64 {
        let stays = |&column: &u32| {
            let real = coordinate(column, self.points);
            let next =
                |&(x, y): &(f64, f64)| Some((x * x - y * y + real, 2.0 * x * y + self.height));
            let mut orbit = std::iter::successors(Some((0.0, 0.0)), next).take(1000);
            orbit.all(|(x, y)| x * x + y * y <= 4.0)
        };
        (0..self.points).filter(stays).count() as u64
    }
}

fn coordinate(index: u32, points: u32) -> f64 {
    4.0 * (f64::from(index) + 0.5) / f64::from(points) - 2.0
}

/// Answers each worker's count with another row, and adds the counts up.
fn manage(world: &Comm, points: u32) -> Result<u64> {
    let mut rows = (0..points).map(|index| Row::new(index, points));
    let (mut inside, mut workers) = (0, world.size() - 1);
    while workers > 0 {
        let (count, status) = world.receive_value::<u64>(Source::Any, WORK)?;
        inside += count;
        match rows.next() {
            Some(row) => world.send(&row, status.source(), WORK)?,
            None => {
                world.send(&[0_u8; 0], status.source(), STOP)?;
                workers -= 1;
            }
        }
    }
    // Rows are left only if there are no workers.
    Ok(inside + rows.map(Row::count).sum::<u64>())
}

fn work(world: &Comm) -> Result<()> {
    world.send(&0_u64, MANAGER, WORK)?;
    let mut row = Row::new(0, 1);
    while world.receive(&mut row, MANAGER, Tag::Any)?.tag() == WORK {
        world.send(&row.count(), MANAGER, WORK)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    const POINTS: u32 = 2000;
    methane::run(|world| {
        if world.rank() != MANAGER {
            return work(world);
        }
        let area = 16.0 * manage(world, POINTS)? as f64 / f64::from(POINTS).powi(2);
        println!("the area of the Mandelbrot set is about {area:.4}");
        Ok(())
    })
}

#[methane::test(ranks = [1, 4])]
fn it_counts_as_one_process_would(world: &Comm) -> Result<()> {
    if world.rank() != MANAGER {
        return work(world);
    }
    let alone: u64 = (0..40).map(|index| Row::new(index, 40).count()).sum();
    assert_eq!(manage(world, 40)?, alone);
    Ok(())
}
