//! The short blocks of the [allocator](super::allocator), which are all cut from one shareable one.

use std::num::NonZeroU8;
use std::ptr::NonNull;

use methane_device::cache::LINE;
use methane_device::{NodeMemory, Region, Segment};

/// Its bytes. Only the pages that are touched take up memory.
const LEN: usize = 4 << 20;

const CLASSES: usize = LEN.ilog2() as usize + 1;

/// A buddy system: a block's length is a power of two, and its offset is a multiple of that. Freed
/// blocks are joined only when none is long enough, since most are soon wanted again.
#[derive(Default)]
pub(super) struct Slab {
    pub segment: Option<Box<dyn Segment>>,
    /// By cache line, the logarithm of the length of the block in use that starts there.
    in_use: Vec<Option<NonZeroU8>>,
    /// The offsets of the others, by that logarithm.
    free: [Vec<usize>; CLASSES],
    /// How many blocks have been freed or refused since they were last joined.
    arrears: usize,
}

impl Slab {
    /// A block of at least `len` bytes, aligned to that many or to a page.
    pub fn take(&mut self, node_memory: &dyn NodeMemory, len: usize) -> Option<NonNull<u8>> {
        if self.segment.is_none() {
            self.segment = Some(node_memory.create(LEN).ok()?);
            self.in_use = vec![None; LEN / LINE];
            self.free[CLASSES - 1].push(0);
        }
        let class = len.max(LINE).next_power_of_two().ilog2() as usize;
        let offset = self.cut(class).or_else(|| {
            self.join();
            self.cut(class)
        })?;
        self.in_use[offset / LINE] = NonZeroU8::new(class as u8);
        NonNull::new(self.start()?.wrapping_add(offset))
    }

    /// Says whether a block started at `address`.
    pub fn give_back(&mut self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.start().map_or(0, |start| start.addr()));
        let line = (self.in_use.get_mut(offset / LINE)).filter(|_| offset.is_multiple_of(LINE));
        let Some(class) = line.and_then(Option::take) else {
            return false;
        };
        self.free[usize::from(class.get())].push(offset);
        self.arrears += 1;
        true
    }

    /// The blocks that are in use.
    pub fn blocks(&self) -> impl Iterator<Item = Region> {
        self.in_use.iter().enumerate().filter_map(|(line, &class)| {
            let (len, start) = (1 << class?.get(), self.start()?.wrapping_add(line * LINE));
            Some(Region { start, len })
        })
    }

    /// Halves the shortest free block that is long enough, until it is of this class.
    fn cut(&mut self, class: usize) -> Option<usize> {
        let (found, offset) = (class..CLASSES).find_map(|it| Some((it, self.free[it].pop()?)))?;
        (class..found).for_each(|half| self.free[half].push(offset + (1 << half)));
        Some(offset)
    }

    /// It sorts every free block, so it waits until the calls since the last time have paid for that.
    fn join(&mut self) {
        self.arrears += 1;
        if 8 * self.arrears < self.free.iter().map(Vec::len).sum() {
            return;
        }
        self.arrears = 0;
        for class in 0..CLASSES - 1 {
            let mut offsets = std::mem::take(&mut self.free[class]);
            offsets.sort_unstable();
            for buddies in offsets.chunk_by(|left, right| left ^ right == 1 << class) {
                self.free[class + buddies.len() - 1].push(buddies[0]);
            }
        }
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
            assert!((node_memory.find(Region { start, len })).is_some());
            assert!((live.iter()).all(|&(from, to)| to <= address || address + len <= from));
            live.push((address, address + len));
            if random.bool() {
                let (address, _) = live.swap_remove(random.usize(..live.len()));
                assert!(!slab.give_back(address + 1));
                assert!(slab.give_back(address) && !slab.give_back(address));
            }
            len = random.usize(1..32 << 10).div_ceil(1 << random.u32(..8));
        }
        assert!(live.iter().map(|(from, to)| to - from).sum::<usize>() > LEN / 4);
        assert!(live.iter().all(|&(address, _)| slab.give_back(address)));
        assert!(slab.take(&*node_memory, LEN).is_some());
    }
}
