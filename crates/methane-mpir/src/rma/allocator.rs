//! Memory for the program, which the ranks of its node can map if it is a window or a long message.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::Arc;

use methane_device::{Device, NodeMemory, Segment};
use parking_lot::Mutex;

use super::arena::{PAGE, Private, could_back};
use crate::{Info, Result, ensure};

/// A shareable block costs several system calls, which smaller ones would not earn back.
const SHAREABLE: usize = 32 << 10;

/// Each shareable block holds a descriptor, and the program needs most of those itself.
const MOST_SHAREABLE: usize = 32;

const CACHE_LINE: usize = 64;

/// What is behind `MPI_Alloc_mem`.
pub struct Allocator {
    node_memory: Option<Arc<dyn NodeMemory>>,
    shareable: Mutex<BTreeMap<usize, Box<dyn Segment>>>,
    private: Mutex<BTreeMap<usize, Private>>,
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
            shareable: Mutex::default(),
            private: Mutex::default(),
        }
    }

    /// `len` zeroed bytes, aligned to a cache line or as `mpi_minimum_memory_alignment` says.
    pub fn allocate(&self, len: usize, info: &Info) -> Result<NonNull<u8>> {
        let alignment = alignment_hint(info).max(CACHE_LINE);
        let is_worth_sharing = len >= SHAREABLE && alignment <= PAGE && could_back(len);
        if let Some(start) = is_worth_sharing.then(|| self.share(len)).flatten() {
            return Ok(start);
        }
        let private = Private::new(len, alignment)?;
        let start = private.start();
        self.private.lock().insert(start.addr().get(), private);
        Ok(start)
    }

    fn share(&self, len: usize) -> Option<NonNull<u8>> {
        let mut shareable = self.shareable.lock();
        let has_room = shareable.len() < MOST_SHAREABLE;
        let node_memory = self.node_memory.as_ref().filter(|_| has_room)?;
        let segment = node_memory.create(len).ok()?;
        let start = NonNull::new(segment.region().start)?;
        shareable.insert(start.addr().get(), segment);
        Some(start)
    }

    /// Gives back what [`allocate`](Self::allocate) gave. Any other address is an error.
    ///
    /// # Safety
    /// Nothing uses the memory afterwards.
    pub unsafe fn free(&self, start: *mut u8) -> Result<()> {
        let segment = self.shareable.lock().remove(&start.addr());
        // SAFETY: the caller's promise.
        let was_shareable = segment.map(|it| unsafe { it.discard() }).is_some();
        ensure!(
            was_shareable || self.private.lock().remove(&start.addr()).is_some(),
            Base,
            "base is {start:p}, which MPI_Alloc_mem did not give, or is already freed"
        );
        Ok(())
    }
}
