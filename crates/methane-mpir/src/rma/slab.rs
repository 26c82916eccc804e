//! The short blocks of the [allocator](super::allocator), which are all cut from one shareable one.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::NonNull;

use methane_device::{NodeMemory, Segment};

/// Its bytes. Only the pages that are touched take up memory.
const LEN: usize = 4 << 20;

/// A buddy system: a block's length is a power of two, and its offset is a multiple of that.
#[derive(Default)]
pub(super) struct Slab {
    segment: Option<Box<dyn Segment>>,
    /// The length of each block that is in use, by offset.
    in_use: BTreeMap<usize, usize>,
    /// The lengths and offsets of the others.
    free: BTreeSet<(usize, usize)>,
}

impl Slab {
    /// A block of at least `len` bytes, aligned to that many or to a page.
    pub fn take(&mut self, node_memory: &dyn NodeMemory, len: usize) -> Option<NonNull<u8>> {
        if self.segment.is_none() {
            self.segment = Some(node_memory.create(LEN).ok()?);
            self.free.insert((LEN, 0));
        }
        let wanted = len.next_power_of_two();
        let (mut len, offset) = *self.free.range((wanted, 0)..).next()?;
        self.free.remove(&(len, offset));
        while len > wanted {
            len /= 2;
            self.free.insert((len, offset + len));
        }
        self.in_use.insert(offset, len);
        NonNull::new(self.start()?.wrapping_add(offset))
    }

    /// Says whether a block started at `address`.
    pub fn give_back(&mut self, address: usize) -> bool {
        let offset = self.start().map(|start| address.wrapping_sub(start.addr()));
        let Some((mut offset, mut len)) = offset.and_then(|it| self.in_use.remove_entry(&it))
        else {
            return false;
        };
        while self.free.remove(&(len, offset ^ len)) {
            (offset, len) = (offset & !len, 2 * len);
        }
        self.free.insert((len, offset))
    }

    fn start(&self) -> Option<*mut u8> {
        Some(self.segment.as_ref()?.region().start)
    }
}

#[cfg(all(test, feature = "shm"))]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_shareable_and_apart_and_join_up_again() {
        let node_memory = methane_device::shared_segments().unwrap();
        let (mut slab, mut random) = (Slab::default(), fastrand::Rng::with_seed(1));
        let mut live = Vec::<(usize, usize)>::new();
        let mut len = 1;
        while let Some(start) = slab.take(&*node_memory, len) {
            let (start, address) = (start.as_ptr(), start.addr().get());
            assert!(address.is_multiple_of(len.next_power_of_two().min(4096)));
            assert!((node_memory.find(methane_device::Region { start, len })).is_some());
            assert!((live.iter()).all(|&(from, to)| to <= address || address + len <= from));
            live.push((address, address + len));
            if random.bool() {
                let (address, _) = live.swap_remove(random.usize(..live.len()));
                assert!(slab.give_back(address) && !slab.give_back(address));
            }
            len = random.usize(1..32 << 10).div_ceil(1 << random.u32(..8));
        }
        assert!(live.iter().map(|(from, to)| to - from).sum::<usize>() > LEN / 4);
        assert!(live.iter().all(|&(address, _)| slab.give_back(address)));
        assert_eq!(slab.free, [(LEN, 0)].into());
    }
}
