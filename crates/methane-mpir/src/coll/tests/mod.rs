//! The collectives in the simulator.

#[cfg(feature = "shm")]
mod boards;
mod cases;
mod costs;
mod failures;
mod memory;
mod results;

use methane_device::Context;
use methane_settings::{Setting, Settings};

use crate::simulation::Simulation;
use crate::{Comm, Group};

/// A machine on which `setting` forces `algorithm`.
fn forcing(mut simulation: Simulation, setting: &Setting, algorithm: &str) -> Simulation {
    simulation.settings = Settings::parse([(setting.name, algorithm)]).unwrap();
    simulation
}

/// An intercommunicator between the first `left` ranks of a world and the rest.
fn halves(world: &Comm, left: usize) -> Comm {
    let part = |first, len| Group::new(world.group().map().strided(first, 1, len));
    let mut groups = [part(0, left), part(left, world.size() - left)];
    groups.rotate_left(usize::from(world.rank() >= left));
    let ([local, remote], context) = (groups, Context::derive(world.context(), left));
    Comm::inter(world.process(), context, local, remote).unwrap()
}
