//! The memory that a window makes for itself: control blocks, hatches, porches, then the parts that
//! it allocates.
//!
//! The ranks of a node share one arena. A rank that cannot has a private one with a single seat.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

use methane_device::Segment;

use super::control::Control;
use super::hatch::Hatches;
use super::porch::Porches;
use crate::{Result, error};

/// The least that the start of a shared segment is aligned to.
pub(super) const PAGE: usize = 4096;

/// Parts that need not touch are kept this far apart, so that they share no cache line.
pub(super) const SPACING: usize = 128;

/// Memory that is zeroed, or that each seat has [cleared](Plan::clear).
pub(super) enum Arena {
    Shared(Box<dyn Segment>),
    Private(Private),
}

impl Arena {
    /// The address of a byte.
    pub fn at(&self, offset: usize) -> NonNull<u8> {
        let start = match self {
            Self::Shared(segment) => segment.region().start,
            Self::Private(private) => private.start().as_ptr(),
        };
        NonNull::new(start.wrapping_add(offset)).expect("no memory lies at address zero")
    }
}

/// Zeroed memory from the heap.
pub(super) struct Private {
    allocation: NonNull<u8>,
    layout: Layout,
    alignment: usize,
}

// SAFETY: it owns plain bytes.
unsafe impl Send for Private {}
// SAFETY: as for `Send`.
unsafe impl Sync for Private {}

impl Private {
    /// `alignment` is a power of two. It is met by padding, since the heap would touch every page
    /// to zero a block that it had to align.
    pub fn new(len: usize, alignment: usize) -> Result<Self> {
        let refused = || error!(NoMem, "cannot allocate {len} bytes aligned to {alignment}");
        let layout = Layout::array::<u8>(len.saturating_add(alignment)).map_err(|_| refused())?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        Ok(Self {
            allocation: allocation.ok_or_else(refused)?,
            layout,
            alignment,
        })
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: the padding is longer than any offset to the alignment.
        unsafe { (self.allocation).add(self.allocation.align_offset(self.alignment)) }
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) }
    }
}

/// Whether the system could back `len` bytes. It refuses no shared segment for its size, but ends the
/// process that fills one, so the heap is asked instead. It maps a block this large without touching it.
pub(super) fn could_back(len: usize) -> bool {
    // The compiler is allowed to leave out an allocation that is not used, and take it to work.
    len < 64 << 20 || std::hint::black_box(Private::new(len, 1)).is_ok()
}

/// What one seat needs of an arena.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub len: usize,
    /// A power of two, which is one if the part has to start where the last one ends.
    pub alignment: usize,
}

/// Where everything lies in an arena. Sizes saturate, and no such arena can be allocated.
pub(super) struct Plan {
    ranks: usize,
    /// By seat, the offset of its part. An owner meets an alignment beyond a page by moving its
    /// part up from there, since each process maps the arena at another address.
    pub parts: Vec<usize>,
    pub len: usize,
}

impl Plan {
    /// The plan for some of the `ranks` of a window.
    pub fn new(ranks: usize, needs: &[Need]) -> Self {
        let mut len = first_porch(ranks, needs.len()) + Porches::len(needs.len());
        let place = |need: &Need| {
            let start = len.checked_next_multiple_of(need.alignment.min(PAGE));
            let start = start.unwrap_or(usize::MAX);
            let slack = need.alignment.saturating_sub(PAGE);
            len = start.saturating_add(need.len).saturating_add(slack);
            start
        };
        let parts = needs.iter().map(place).collect();
        Self { ranks, parts, len }
    }

    /// Zeroes what has to start so for a seat: its control block, the hatches to it, and its `part`.
    ///
    /// # Safety
    /// The arena is long enough for this plan, and nothing is using those bytes.
    pub unsafe fn clear(&self, arena: &Arena, seat: usize, part: Range<usize>) {
        let seats = self.parts.len();
        let (ranks, row) = (self.ranks, Hatches::row_len(seats));
        let control = (control_of(ranks, seats, seat), Control::len(ranks, seats));
        let hatches = (first_hatch(ranks, seats) + seat * row, row);
        for (offset, len) in [control, hatches, (part.start, part.len())] {
            // SAFETY: the caller's promise.
            unsafe { arena.at(offset).write_bytes(0, len) };
        }
    }

    /// The control block of a seat.
    ///
    /// # Safety
    /// The arena suits this plan, and outlives the result.
    pub unsafe fn control(&self, arena: &Arena, seat: usize) -> Control {
        let seats = self.parts.len();
        let start = arena.at(control_of(self.ranks, seats, seat));
        // SAFETY: the plan sets these bytes aside, and the caller vouches for the rest.
        unsafe { Control::at(start, self.ranks, seats) }
    }

    /// # Safety
    /// As for [`control`](Self::control).
    pub unsafe fn hatches(&self, arena: &Arena) -> Hatches {
        let seats = self.parts.len();
        let start = arena.at(first_hatch(self.ranks, seats));
        // SAFETY: as above. The control blocks are whole pairs of lines, so it is aligned.
        unsafe { Hatches::at(start, seats) }
    }

    /// # Safety
    /// As for [`control`](Self::control).
    pub unsafe fn porches(&self, arena: &Arena) -> Porches {
        let seats = self.parts.len();
        // SAFETY: as above.
        unsafe { Porches::at(arena.at(first_porch(self.ranks, seats)), seats) }
    }
}

fn control_of(ranks: usize, seats: usize, seat: usize) -> usize {
    seat * Control::len(ranks, seats)
}

fn first_hatch(ranks: usize, seats: usize) -> usize {
    control_of(ranks, seats, seats)
}

fn first_porch(ranks: usize, seats: usize) -> usize {
    (first_hatch(ranks, seats) + Hatches::len(seats)).next_multiple_of(PAGE)
}
