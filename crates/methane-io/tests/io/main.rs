//! Simulated ranks on real files.

mod failures;
mod file_systems;
mod patterns;
mod representations;

use std::path::Path;

use methane_datatype::{Datatype, Predefined};
use methane_io::{At, Coordination, Data, Displacement, File, Mode, Representation};
use methane_mpir::simulation::Simulation;
use methane_mpir::{Comm, Info, Result};

const BYTE: &Datatype = Datatype::of(Predefined::Byte);

/// A simulated machine.
fn machine(seed: u64) -> Simulation {
    // SAFETY: the tests leak no future, and share no buffer.
    unsafe { Simulation::new(seed) }
}

async fn open(world: &Comm, path: &Path, info: &Info) -> Result<File> {
    File::open(world, path, Mode::CREATE | Mode::READ_WRITE, info).await
}

async fn view_bytes(file: &File, displacement: usize, filetype: &Datatype) -> Result<()> {
    let start = Displacement::Bytes(displacement as u64);
    file.set_view(start, BYTE, filetype, Representation::Native, &Info::new())
        .await
}

/// Gives each rank every so-manyth byte.
async fn view_in_turn(file: &File, world: &Comm) -> Result<()> {
    view_bytes(file, world.rank(), &BYTE.resized(0, world.size() as isize)?).await
}

async fn together(file: &File, offset: usize, data: Data<'_>) -> Result<usize> {
    file.access(At::Offset(offset as u64), Coordination::Collective, data)?
        .await
}
