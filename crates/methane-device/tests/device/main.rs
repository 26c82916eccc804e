//! The device's protocols on the simulator, and its waiting on real threads.

mod cards;
mod holding;
mod protocols;
mod threads;
mod traffic;

use std::sync::Arc;

use methane_device::simulation::{self, Network, Program};
use methane_device::{Context, Device, Envelope, Member, Node, WorldId};

fn world(network: &Network, id: u64, size: usize) -> Vec<Arc<Device>> {
    // SAFETY: the tests leak no transfer, and share no buffer.
    unsafe { simulation::world(network, WorldId(id), &vec![Node::default(); size]) }
}

fn run<T>(
    network: &Network,
    devices: &[Arc<Device>],
    program: impl AsyncFn(&Device) -> T,
) -> Vec<Option<T>> {
    let programs = devices
        .iter()
        .map(|device| (&**device, Box::pin(program(device)) as Program<T>));
    simulation::run(network, programs).unwrap()
}

fn member(device: &Device, index: u32) -> Member<'_> {
    let table = device.world();
    Member { table, index }
}

fn envelope(source: u32, tag: u32) -> Envelope {
    Envelope {
        context: Context::UNIVERSAL,
        source,
        tag,
    }
}

/// Bytes that differ with `salt` and do not repeat at any power of two.
fn pattern(salt: usize, len: usize) -> Vec<u8> {
    (0..len).map(|at| ((at + salt) % 251) as u8).collect()
}
