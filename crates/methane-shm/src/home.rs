//! The memory that a process shares with all its peers: its bell, pager, ledgers, pool and shuttles.

use std::os::fd::OwnedFd;
use std::ptr::NonNull;

use methane_transport::{Error, Line};

use crate::attach::Direction;
use crate::bell::Bell;
use crate::ledger::Ledger;
use crate::memfd::Mapping;
use crate::views::Signpost;
use crate::{pool, shuttle};

/// How many direct transfers a process can offer at once.
pub const LEDGERS: usize = 255;

#[repr(C, align(4096))]
struct Front {
    bell: Bell,
    pager: Line,
    ledgers: [Ledger; LEDGERS],
    signposts: [[Signpost; 2]; LEDGERS],
}

/// Large buffers start at or just after the start of a page, and a processor copies slowly to a
/// place that lies just after the source's within its page. So the shuttles start half way.
const STAGGER: usize = 2048;

const SIZE: usize = size_of::<Front>() + pool::SIZE + STAGGER + shuttle::SIZE;

/// This process's home, or a view of a peer's.
pub struct Home(Mapping);

impl Home {
    pub fn create() -> Result<(Self, OwnedFd), Error> {
        let (mapping, file) = Mapping::create("methane-home", SIZE)?;
        Ok((Self(mapping), file))
    }

    pub fn open(file: &OwnedFd) -> Result<Self, Error> {
        Mapping::open(file, SIZE).map(Self)
    }

    #[inline(always)]
    fn front(&self) -> &Front {
        // SAFETY: it is mapped, aligned, and made of atomics, for which any bits are valid.
        unsafe { self.0.at(0).as_ref() }
    }

    #[inline(always)]
    pub fn bell(&self) -> &Bell {
        &self.front().bell
    }

    pub fn pager(&self) -> &Line {
        &self.front().pager
    }

    pub fn ledger(&self, index: usize) -> &Ledger {
        &self.front().ledgers[index]
    }

    /// The signpost to the buffer that is read, or written, in a ledger's transfer.
    pub fn signpost(&self, index: usize, buffer: Direction) -> &Signpost {
        &self.front().signposts[index][buffer as usize]
    }

    /// The first of the pool's [`pool::SIZE`] bytes.
    #[inline(always)]
    pub fn pool(&self) -> NonNull<u8> {
        self.0.at(size_of::<Front>())
    }

    /// The first of the shuttles' [`shuttle::SIZE`] bytes.
    pub fn shuttles(&self) -> NonNull<u8> {
        self.0.at(size_of::<Front>() + pool::SIZE + STAGGER)
    }
}
