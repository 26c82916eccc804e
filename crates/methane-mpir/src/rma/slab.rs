//! The short blocks of the [allocator](super::allocator), which are all cut from one shareable one.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use methane_device::{NodeMemory, Segment};

/// Its bytes. Only the pages that are touched take up memory.
const LEN: usize = 4 << 20;

/// A block's length is a power of two, at which it is aligned. It keeps that length for good.
#[derive(Default)]
pub(super) struct Slab {
    segment: Option<Box<dyn Segment>>,
    /// The bytes that have been cut.
    used: usize,
    /// The length of each block that is in use, by address.
    in_use: BTreeMap<usize, usize>,
    /// The offsets of the others, by length.
    free: BTreeMap<usize, Vec<usize>>,
}

impl Slab {
    /// A block of at least `len` bytes, aligned to that many or to a page.
    pub fn take(&mut self, node_memory: &dyn NodeMemory, len: usize) -> Option<NonNull<u8>> {
        if self.segment.is_none() {
            self.segment = node_memory.create(LEN).ok();
        }
        let (start, len) = (self.start()?, len.next_power_of_two());
        let spare = self.free.get_mut(&len).and_then(Vec::pop);
        let block = NonNull::new(start.wrapping_add(spare.or_else(|| self.cut(len))?))?;
        self.in_use.insert(block.addr().get(), len);
        Some(block)
    }

    /// Says whether a block started at `address`.
    pub fn give_back(&mut self, address: usize) -> bool {
        let Some((start, len)) = self.start().zip(self.in_use.remove(&address)) else {
            return false;
        };
        self.free
            .entry(len)
            .or_default()
            .push(address - start.addr());
        true
    }

    fn start(&self) -> Option<*mut u8> {
        Some(self.segment.as_ref()?.region().start)
    }

    fn cut(&mut self, len: usize) -> Option<usize> {
        let offset = self.used.next_multiple_of(len);
        self.used = Some(offset + len).filter(|&end| end <= LEN)?;
        Some(offset)
    }
}

#[cfg(all(test, feature = "shm"))]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_shareable_and_apart_until_it_is_full() {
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
        let (from, to) = live[0];
        assert!(slab.give_back(from));
        let again = slab.take(&*node_memory, to - from).unwrap();
        assert_eq!(again.addr().get(), from);
    }
}
