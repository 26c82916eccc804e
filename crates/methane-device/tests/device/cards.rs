//! What a process tells other worlds of itself.

use methane_device::{Card, Device, Directory, Node, Parts, ProcessId, WorldId};
use methane_transport::Error;

const ROOMY: Node = Node {
    id: 1,
    crowded_cpus: 0,
};

/// A world whose first rank found its node roomy.
struct Roomy;

impl Directory for Roomy {
    fn card(&self, _: u32) -> Result<Card, Error> {
        Ok(Card::default())
    }

    fn node(&self, _: u32) -> Node {
        ROOMY
    }

    fn only_node(&self) -> Option<Node> {
        Some(ROOMY)
    }
}

#[test]
fn strangers_hear_of_the_node_as_its_own_world_sees_it() {
    let node = Node {
        crowded_cpus: 1,
        ..ROOMY
    };
    let parts = Parts {
        me: ProcessId {
            world: WorldId(1),
            index: 1,
        },
        world_size: 2,
        directory: Box::new(Roomy),
        node,
        place: Default::default(),
        shm: None,
        netmod: None,
        helper_thread: false,
    };
    // SAFETY: nothing is sent.
    let device = unsafe { Device::new(parts) };
    assert_eq!(device.card().node, node);
    assert_eq!(device.card_for_strangers().node, ROOMY);
}
