//! The blocks of other processes that windows have mapped. Many windows may lie in one block, and a
//! process has only so many mappings.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, Weak};

use methane_device::{NodeMemory, Segment};
use parking_lot::Mutex;

/// By ticket. No other block can have one while its block is mapped.
#[derive(Default)]
pub(super) struct Mappings(Mutex<BTreeMap<Vec<u8>, Weak<dyn Segment>>>);

impl Mappings {
    pub fn map(
        &self,
        node_memory: &dyn NodeMemory,
        ticket: &[u8],
    ) -> Result<Arc<dyn Segment>, impl Error + use<>> {
        let mut known = self.0.lock();
        if let Some(segment) = known.get(ticket).and_then(Weak::upgrade) {
            return Ok(segment);
        }
        node_memory.map(ticket).map(Arc::from).inspect(|segment| {
            known.retain(|_, it| it.strong_count() > 0);
            known.insert(ticket.to_vec(), Arc::downgrade(segment));
        })
    }
}

#[cfg(all(test, feature = "shm"))]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_mapped_once_and_forgotten_after_its_last_use() {
        let (node_memory, mappings) = (
            methane_device::shared_segments().unwrap(),
            Mappings::default(),
        );
        for _ in 0..100 {
            let block = node_memory.create(1).unwrap();
            let [first, second] = [(); 2].map(|()| mappings.map(&*node_memory, &block.ticket()));
            assert!(Arc::ptr_eq(&first.unwrap(), &second.unwrap()));
        }
        assert_eq!(mappings.0.lock().len(), 1);
    }
}
