//! Devices that talk through real shared memory within one process, for tests that block.

use std::sync::{Arc, OnceLock};

use methane_shm::SharedMemory;
use methane_transport::{Error, ProcessId, Shm, WorldId};

use crate::{Card, Device, Directory, Node, Parts};

struct Cards(Arc<OnceLock<Vec<Card>>>, Node);

impl Directory for Cards {
    fn card(&self, index: u32) -> Result<Card, Error> {
        Ok(self.0.wait()[index as usize].clone())
    }

    fn node(&self, _: u32) -> Node {
        self.1
    }

    fn only_node(&self) -> Option<Node> {
        Some(self.1)
    }
}

/// The devices of a new world on one node, each over what `wrap` makes of its transport.
///
/// # Safety
/// As for [`Device::new`].
pub unsafe fn neighbours(
    world: WorldId,
    world_size: u32,
    node: Node,
    wrap: fn(SharedMemory) -> Box<dyn Shm>,
) -> Result<Vec<Arc<Device>>, Error> {
    let cards = Arc::new(OnceLock::new());
    let open = |index| {
        let me = ProcessId { world, index };
        let parts = Parts {
            me,
            world_size,
            directory: Box::new(Cards(cards.clone(), node)),
            node,
            shm: Some(wrap(SharedMemory::open(me, Default::default())?)),
            netmod: None,
            helper_thread: true,
            place: Default::default(),
        };
        // SAFETY: the caller's promise.
        Ok(unsafe { Device::new(parts) })
    };
    let devices = (0..world_size)
        .map(open)
        .collect::<Result<Vec<_>, Error>>()?;
    cards.get_or_init(|| devices.iter().map(|device| device.card()).collect());
    Ok(devices)
}
