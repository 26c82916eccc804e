//! Saves a matrix whose columns are dealt out to the ranks, and restarts from it on fewer ranks.
//!
//! The file holds the whole matrix row by row, so it does not depend on how many ranks wrote it.
//! Run it as `mpiexec -n 4 checkpoint [FILE]`.

use std::ops::Range;
use std::path::Path;

use methane::file::{At, Displacement, File, Mode, Representation};
use methane::{Comm, Layout, Order, Partition, Result};

/// The step, and the numbers of rows and columns.
type Header = [u64; 3];

#[derive(Debug, PartialEq)]
struct State {
    step: u64,
    shape: [usize; 2],
    /// This rank's columns, row by row.
    values: Vec<f64>,
}

fn own_columns(comm: &Comm, columns: usize) -> Range<usize> {
    Partition::even(columns, comm.size()).ranges()[comm.rank()].clone()
}

/// Shows each rank only its own columns of the matrix, which follows the header.
fn view_columns(file: &File, comm: &Comm, shape: [usize; 2]) -> Result<()> {
    let own = own_columns(comm, shape[1]);
    let (lengths, starts) = ([shape[0], own.len()], [0, own.start]);
    let layout = Layout::<f64>::element().subarray(&shape, &lengths, &starts, Order::C)?;
    let start = Displacement::Bytes(size_of::<Header>() as u64);
    file.set_view(start, &layout, Representation::Native)
}

impl State {
    /// Stands in for a simulation that has reached `step`.
    fn at(step: u64, comm: &Comm, shape: [usize; 2]) -> Self {
        let own = own_columns(comm, shape[1]);
        let row = |row: usize| {
            own.clone()
                .map(move |column| (row * shape[1] + column) as f64)
        };
        let values = (0..shape[0])
            .flat_map(row)
            .map(|index| (index + step as f64).sqrt());
        let values = values.collect();
        Self {
            step,
            shape,
            values,
        }
    }

    fn save(&self, comm: &Comm, path: &Path) -> Result<()> {
        let file = File::open(
            comm,
            path,
            Mode::CREATE | Mode::EXCLUSIVE | Mode::WRITE_ONLY,
        )?;
        if comm.rank() == 0 {
            let header: Header = [self.step, self.shape[0] as u64, self.shape[1] as u64];
            file.write(&header, At::Offset(0))?;
        }
        view_columns(&file, comm, self.shape)?;
        file.write_all(&self.values, At::Offset(0))?;
        file.sync()?;
        file.close()
    }

    /// Reads a checkpoint, and deletes it.
    fn restore(comm: &Comm, path: &Path) -> Result<Self> {
        let file = File::open(comm, path, Mode::READ_ONLY | Mode::DELETE_ON_CLOSE)?;
        let mut header = Header::default();
        file.read_all(&mut header, At::Offset(0))?;
        let (step, shape) = (header[0], [header[1] as usize, header[2] as usize]);
        view_columns(&file, comm, shape)?;
        let mut values = vec![0.0; shape[0] * own_columns(comm, shape[1]).len()];
        file.read_all(&mut values, At::Offset(0))?;
        file.close().map(|()| Self {
            step,
            shape,
            values,
        })
    }
}

fn save_and_restart(world: &Comm, path: &Path, shape: [usize; 2]) -> Result<()> {
    State::at(40, world, shape).save(world, path)?;
    let stays = world.rank().is_multiple_of(2);
    if let Some(half) = world.split(stays.then_some(0), 0)? {
        assert!(State::restore(&half, path)? == State::at(40, &half, shape));
        if half.rank() == 0 {
            println!(
                "saved on {} ranks and restored on {}",
                world.size(),
                half.size()
            );
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let path = std::env::args_os()
        .nth(1)
        .unwrap_or("checkpoint.bin".into());
    methane::run(|world| save_and_restart(world, path.as_ref(), [2000, 2000]))
}

#[methane::test(ranks = [1, 5])]
fn it_restarts_on_fewer_ranks(world: &Comm) -> Result<()> {
    let name = format!(
        "methane-checkpoint-{}",
        world.broadcast_value(std::process::id(), 0)?
    );
    save_and_restart(world, &std::env::temp_dir().join(name), [7, 11])
}
