//! Devices on a simulated network: many ranks in one thread, under a seeded scheduler.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

pub use methane_netmod_sim::{Network, Options, Stuck, Traffic};
use methane_netmod_sim::{Rank, Step};
use methane_transport::{Error, ProcessId, Transport, WorldId};

#[cfg(feature = "shm")]
pub use crate::neighbours::neighbours;
use crate::{Card, Device, Directory, Node, Parts};

/// A rank's program, which the scheduler polls.
pub type Program<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

struct Placed {
    transport: &'static str,
    nodes: Arc<[Node]>,
    only_node: Option<Node>,
}

impl Directory for Placed {
    fn card(&self, index: u32) -> Result<Card, Error> {
        Ok(Card {
            node: self.node(index),
            addresses: vec![(self.transport.to_owned(), Vec::new())],
        })
    }

    fn node(&self, index: u32) -> Node {
        self.nodes[index as usize]
    }

    fn only_node(&self) -> Option<Node> {
        self.only_node
    }
}

/// The devices of a new world, whose ranks are on the given nodes.
///
/// # Safety
/// As for [`Device::new`].
pub unsafe fn world(network: &Network, world: WorldId, nodes: &[Node]) -> Vec<Arc<Device>> {
    let only_node = nodes
        .first()
        .copied()
        .filter(|first| nodes.iter().all(|node| node == first));
    let shared: Arc<[Node]> = nodes.into();
    let device = |(index, &node)| {
        let me = ProcessId { world, index };
        let netmod = network.attach(me);
        let parts = Parts {
            me,
            world_size: nodes.len() as u32,
            directory: Box::new(Placed {
                transport: netmod.name(),
                nodes: shared.clone(),
                only_node,
            }),
            node,
            shm: None,
            netmod: Some(Box::new(netmod)),
            helper_thread: false,
            place: Default::default(),
        };
        // SAFETY: the caller's promise.
        unsafe { Device::new(parts) }
    };
    (0..).zip(nodes).map(device).collect()
}

/// While it is capped, a device refuses more requests at once than it has ever had, as at its limit.
pub fn cap_requests(device: &Device, is_capped: bool) {
    device.with(|engine| engine.cap_requests(is_capped));
}

/// Runs one program on each device until nothing can move. A rank that was killed gives `None`.
pub fn run<'a, T>(
    network: &Network,
    programs: impl IntoIterator<Item = (&'a Device, Program<'a, T>)>,
) -> Result<Vec<Option<T>>, Stuck> {
    let mut states: Vec<_> = programs.into_iter().map(|(d, p)| (d, p, None)).collect();
    let ranks = states.iter_mut().map(|(device, program, output)| -> Rank {
        (device.me(), Box::new(move || step(device, program, output)))
    });
    let outcome = network.run(ranks.collect());
    let outputs = states.into_iter().map(|(_, program, output)| {
        if output.is_none() {
            // To drop it would be to wait for its transfers, and its device is never polled again.
            std::mem::forget(program);
        }
        output
    });
    let outputs = outputs.collect();
    outcome.map(|()| outputs)
}

fn step<T>(device: &Device, program: &mut Program<T>, output: &mut Option<T>) -> Step {
    let mut moved = device.progress();
    let events = device.with(|engine| engine.events());
    if output.is_none()
        && let Poll::Ready(result) = program
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
    {
        *output = Some(result);
    }
    if !moved {
        device.with(|engine| engine.watch_sources(true));
    }
    moved |= device.progress() || device.with(|engine| engine.events()) != events;
    match (moved, &output) {
        (true, _) => Step::Moved,
        (false, Some(_)) => Step::Finished,
        (false, None) => Step::Idle,
    }
}
