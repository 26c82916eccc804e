//! The upper layer, on simulated machines.

mod communicators;
mod shortage;

use methane_mpir::simulation::Simulation;

/// A simulated machine.
fn machine(seed: u64) -> Simulation {
    // SAFETY: the tests leak no future, and share no buffer.
    unsafe { Simulation::new(seed) }
}
