//! The memory that carries frames one way between two processes: a ring, and a spare block for
//! payloads that the sender's pool has no room for.

use std::os::fd::OwnedFd;
use std::ptr::NonNull;

use methane_transport::Error;

use crate::memfd::Mapping;
use crate::pool::{self, BLOCK};
use crate::ring::{Control, Ring, Slot};

/// Payloads are named by an offset. From here on it is into the spare block, not the pool.
pub const SPARE: usize = pool::SIZE;

/// The slots of a process's first few rings.
pub const LONG: usize = 1024;

/// The slots of its other rings, of which a node may hold the square of its processes.
pub const SHORT: usize = 256;

/// The spare block comes first, so that it is made of whole pages of any size.
const CONTROL: usize = BLOCK;
const SLOTS: usize = CONTROL + size_of::<Control>();

pub struct Channel {
    mapping: Mapping,
    slots: usize,
}

impl Channel {
    pub fn create(slots: usize) -> Result<(Self, OwnedFd), Error> {
        let (mapping, file) = Mapping::create("methane-channel", size(slots))?;
        // Every fourth of a ring's first frames would have to wait for a new page. Only the few long
        // rings are worth their memory before it is needed.
        if slots == LONG {
            mapping.populate(CONTROL, size(slots) - CONTROL);
        }
        Ok((Self { mapping, slots }, file))
    }

    pub fn open(file: &OwnedFd, slots: usize) -> Result<Self, Error> {
        if ![LONG, SHORT].contains(&slots) {
            return Err(Error::Malformed("ring size"));
        }
        let mapping = Mapping::open(file, size(slots))?;
        Ok(Self { mapping, slots })
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// # Safety
    /// The ring gets one end in this process, which does not outlive the channel.
    pub unsafe fn ring(&self) -> Ring {
        // SAFETY: both parts are mapped and aligned, and the file began as zeros.
        unsafe { Ring::new(self.mapping.at(CONTROL), self.mapping.at(SLOTS), self.slots) }
    }

    /// The first of the spare block's bytes.
    #[inline(always)]
    pub fn spare(&self) -> NonNull<u8> {
        self.mapping.at(0)
    }

    /// Gives the spare block's pages back to the system.
    ///
    /// # Safety
    /// The reader has finished with every payload in it.
    pub unsafe fn discard_spare(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.mapping.discard(0, BLOCK) }
    }
}

fn size(slots: usize) -> usize {
    SLOTS + slots * size_of::<Slot>()
}
