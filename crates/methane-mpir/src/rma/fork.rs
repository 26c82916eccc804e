//! What a forked child gets of the [allocator](super::allocator)'s blocks, which lie in shared memory.
//!
//! The child maps them all privately, so nothing that it does reaches its parent. It would still see
//! the parent's later stores, so the short ones are also copied across the fork. The long ones may
//! be too long for that, when most children only run another program.

use std::collections::BTreeMap;

use methane_device::Guard;

use super::allocator::{Allocator, Shareable};
use super::arena::Private;
use super::slab::Slab;

/// Keeps other threads out of an allocator while this one forks. The parent only drops it.
pub struct Fork<'a> {
    shareable: Guard<'a, Shareable>,
    slab: Guard<'a, Slab>,
    private: Guard<'a, BTreeMap<usize, Private>>,
    /// The bytes of the short blocks, end to end.
    saved: Vec<u8>,
}

impl Allocator {
    /// To be called just before a fork.
    pub fn prepare_fork(&self) -> Fork<'_> {
        let (shareable, slab) = (self.shareable.lock(), self.slab.lock());
        let mut saved = Vec::<u8>::with_capacity(slab.blocks().map(|block| block.len).sum());
        for block in slab.blocks() {
            // SAFETY: the block is mapped, and there is room. Others may be writing it, so no
            // reference to it is made.
            unsafe {
                (block.start)
                    .copy_to_nonoverlapping(saved.as_mut_ptr().add(saved.len()), block.len);
                saved.set_len(saved.len() + block.len);
            }
        }
        Fork {
            shareable,
            slab,
            private: self.private.lock(),
            saved,
        }
    }
}

impl Fork<'_> {
    /// Parts the child's blocks from its parent's. Any that the system refuses stay shared.
    ///
    /// # Safety
    /// This is the child, and it has done nothing else since the fork.
    pub unsafe fn finish_in_child(mut self) {
        for segment in self.shareable.segments() {
            _ = segment.unshare();
        }
        if (self.slab.segment.as_mut()).is_some_and(|segment| segment.unshare().is_ok()) {
            let mut saved = self.saved.as_ptr();
            for block in self.slab.blocks() {
                // SAFETY: these are the blocks that were saved, and no other thread exists.
                unsafe {
                    block.start.copy_from_nonoverlapping(saved, block.len);
                    saved = saved.add(block.len);
                }
            }
        }
        // SAFETY: no other thread exists.
        unsafe {
            self.shareable.release_in_child();
            self.slab.release_in_child();
            self.private.release_in_child();
        }
    }
}
