//! Memory for the program, which the ranks of its node can map if it is a window or a long message.

use std::collections::{BTreeMap, VecDeque};
use std::ptr::NonNull;
use std::sync::Arc;

use methane_device::{BiasedLock, Device, NodeMemory, Segment, cache};

use super::arena::{PAGE, Private, could_back};
use super::mappings::Mappings;
use super::slab::Slab;
use super::vacancies::Vacancies;
use crate::{Info, Result, ensure};

/// A shareable block costs several system calls and a descriptor, so shorter ones share one.
const SHAREABLE: usize = 32 << 10;

/// Each shareable block holds a descriptor, and the program needs most of those itself.
const MOST_SHAREABLE: usize = 32;

/// Freed blocks are kept up to this many bytes, since new pages cost twenty times what a message does.
const MOST_SPARE: usize = 64 << 20;

/// What is behind `MPI_Alloc_mem`.
pub struct Allocator {
    node_memory: Option<Arc<dyn NodeMemory>>,
    pub(super) shareable: BiasedLock<Shareable>,
    pub(super) slab: BiasedLock<Slab>,
    pub(super) private: BiasedLock<BTreeMap<usize, Private>>,
    pub(super) mappings: Mappings,
    pub(super) vacancies: Vacancies,
}

#[derive(Default)]
pub(super) struct Shareable {
    in_use: BTreeMap<usize, Box<dyn Segment>>,
    /// The oldest first.
    spare: VecDeque<Box<dyn Segment>>,
}

/// The alignment that the program asks for, or one.
pub(super) fn alignment_hint(info: &Info) -> usize {
    let wanted = info.parse::<usize>("mpi_minimum_memory_alignment");
    wanted.filter(|it| it.is_power_of_two()).unwrap_or(1)
}

impl Allocator {
    pub(crate) fn new(device: &Device) -> Self {
        Self {
            node_memory: device.node_memory().cloned(),
            shareable: BiasedLock::default(),
            slab: BiasedLock::default(),
            private: BiasedLock::default(),
            mappings: Mappings::default(),
            vacancies: Vacancies::default(),
        }
    }

    /// `len` bytes, aligned to a cache line or as `mpi_minimum_memory_alignment` says.
    pub fn allocate(&self, len: usize, info: &Info) -> Result<NonNull<u8>> {
        let alignment = alignment_hint(info).max(cache::LINE);
        if alignment <= PAGE
            && let Some(start) = self.share(len.max(alignment))
        {
            return Ok(start);
        }
        let private = Private::new(len, alignment)?;
        let start = private.start();
        self.private.lock().insert(start.addr().get(), private);
        Ok(start)
    }

    fn share(&self, len: usize) -> Option<NonNull<u8>> {
        let node_memory = self.node_memory.as_deref()?;
        match len < SHAREABLE {
            true => self.slab.lock().take(node_memory, len),
            false => could_back(len).then(|| self.shareable.lock().take(node_memory, len))?,
        }
    }

    /// Gives back what [`allocate`](Self::allocate) gave. Any other address is an error.
    ///
    /// # Safety
    /// Nothing uses the memory afterwards.
    pub unsafe fn free(&self, start: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        let was_shareable = || unsafe { self.shareable.lock().give_back(start.addr()) };
        let was_short = self.slab.lock().give_back(start.addr());
        ensure!(
            was_short || was_shareable() || self.private.lock().remove(&start.addr()).is_some(),
            Base,
            "base is {start:p}, which MPI_Alloc_mem did not give, or is already freed"
        );
        Ok(())
    }
}

impl Shareable {
    fn take(&mut self, node_memory: &dyn NodeMemory, len: usize) -> Option<NonNull<u8>> {
        // So that a spare block suits many lengths. Pages that are not touched take up no memory.
        let len = if len <= MOST_SPARE {
            len.next_power_of_two()
        } else {
            len
        };
        let segment = match self.spare.iter().rposition(|it| it.region().len == len) {
            Some(place) => self.spare.remove(place)?,
            None => {
                let room = MOST_SHAREABLE.checked_sub(self.in_use.len() + 1)?;
                self.trim(room);
                node_memory.create(len).ok()?
            }
        };
        let start = NonNull::new(segment.region().start)?;
        self.in_use.insert(start.addr().get(), segment);
        Some(start)
    }

    /// Says whether a block started at `address`.
    ///
    /// # Safety
    /// Nothing uses that block afterwards.
    unsafe fn give_back(&mut self, address: usize) -> bool {
        let Some(segment) = self.in_use.remove(&address) else {
            return false;
        };
        self.spare.push_back(segment);
        self.trim(MOST_SHAREABLE);
        true
    }

    /// Those in use, and the spare ones.
    pub fn segments(&mut self) -> impl Iterator<Item = &mut Box<dyn Segment>> {
        self.in_use.values_mut().chain(&mut self.spare)
    }

    /// Discards the oldest spare blocks, until at most `count` are left and they are within bounds.
    fn trim(&mut self, count: usize) {
        let mut bytes: usize = self.spare.iter().map(|it| it.region().len).sum();
        while (self.spare.len() > count || bytes > MOST_SPARE)
            && let Some(oldest) = self.spare.pop_front()
        {
            bytes -= oldest.region().len;
            // SAFETY: it has been given back.
            unsafe { oldest.discard() };
        }
    }
}

#[cfg(all(test, feature = "shm"))]
mod tests {
    use super::*;

    #[test]
    fn freed_blocks_are_used_again_and_kept_within_bounds() {
        let node_memory = methane_device::shared_segments().unwrap();
        let mut blocks = Shareable::default();
        let mut use_once = |len| {
            let start = blocks.take(&*node_memory, len).unwrap();
            // SAFETY: the block is this long, and is not used again.
            unsafe {
                start.add(len - 1).write(1);
                assert!(blocks.give_back(start.addr().get()));
            }
            let lens = blocks.spare.iter().map(|it| it.region().len);
            lens.map(|len| len >> 20).collect::<Vec<_>>()
        };
        assert_eq!(use_once(3 << 20), [4]);
        assert_eq!(use_once(20 << 20), [4, 32]);
        assert_eq!(use_once((4 << 20) - 5), [32, 4]);
        assert_eq!(use_once(60 << 20), [64]);
        assert_eq!(use_once(65 << 20), []);
    }

    #[test]
    fn spare_blocks_give_way_to_those_in_use() {
        let node_memory = methane_device::shared_segments().unwrap();
        let mut blocks = Shareable::default();
        for len in [SHAREABLE, 2 * SHAREABLE] {
            let taken: Vec<_> = std::iter::from_fn(|| blocks.take(&*node_memory, len)).collect();
            assert_eq!((taken.len(), blocks.spare.len()), (MOST_SHAREABLE, 0));
            for start in taken {
                // SAFETY: it is not used.
                assert!(unsafe { blocks.give_back(start.addr().get()) });
            }
        }
    }
}
