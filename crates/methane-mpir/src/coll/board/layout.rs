//! What lies in a board's shared memory. All zeros is a new board.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};

use methane_device::{Mark, Segment};

use super::space::SPACE;

/// The most ranks, since a word has a bit for each.
pub const MOST_RANKS: usize = u64::BITS as usize;

/// How many calls a rank may be ahead of the slowest.
pub const NOTES: u64 = 256;

/// The most data that fits in a note itself.
pub const INLINE: usize = 32;

/// Large buffers start at or just after the start of a page, and a processor copies slowly to a
/// place that lies just after the source's within its page. So the spaces start half way.
const STAGGER: usize = 2048;

/// Whom a note is for, if not for one rank.
pub mod to {
    pub const NOBODY: u8 = u8::MAX;
    pub const ALL: u8 = NOBODY - 1;
    /// The data starts with a [`Block`](super::Block) for each rank.
    pub const EACH: u8 = NOBODY - 2;
    /// The data is a block for each rank, all of one length.
    pub const EQUAL: u8 = NOBODY - 3;
}

/// The start and the length of one rank's part of the data.
pub type Block = [u32; 2];

/// What a rank has to say in one call.
#[repr(C, align(64))]
pub struct Note {
    /// One more than the number of the call, once the rest is written.
    pub stamp: AtomicU64,
    /// A bit for each rank that wants a message when that happens.
    pub waiters: AtomicU64,
    pub label: UnsafeCell<Label>,
    pub inline: UnsafeCell<[u8; INLINE]>,
}

impl Note {
    /// Whether its rank has written it for this call, and so has finished those before.
    #[inline(always)]
    pub fn is_written(&self, call: u64) -> bool {
        // Pairs with `Board::publish`.
        self.stamp.load(Ordering::Acquire) > call
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Label {
    pub tag: u32,
    pub len: u32,
    /// Where in the space data that is not inline starts.
    pub start: u32,
    pub to: u8,
    pub mark: Mark,
}

const _: () = assert!(size_of::<Note>() == 64);

/// One rank's part, besides its space.
#[repr(C, align(128))]
pub struct Desk {
    pub notes: [Note; NOTES as usize],
    /// How many calls it has finished, and so will read no more of.
    pub finished: AtomicU64,
    /// The tag of the message that it waits for, as one of a note's waiters.
    pub awaited_tag: AtomicU32,
}

/// How the ranks agree on whether to use the board.
#[repr(C, align(128))]
pub struct Ballot {
    pub mapped: AtomicUsize,
    /// What `mapped` was when the first rank counted.
    pub counted: AtomicUsize,
}

/// The memory of a board: a ballot, a desk for each rank, and then a space for each.
pub struct Memory {
    start: *mut u8,
    spaces: *mut u8,
    ranks: usize,
    pub segment: Box<dyn Segment>,
}

// SAFETY: the pointers are into the segment, which no thread owns.
unsafe impl Send for Memory {}

impl Memory {
    pub fn len(ranks: usize) -> usize {
        Self::first_space(ranks) + ranks * SPACE
    }

    fn first_space(ranks: usize) -> usize {
        (size_of::<Ballot>() + ranks * size_of::<Desk>()).next_multiple_of(2 * STAGGER) + STAGGER
    }

    pub fn new(segment: Box<dyn Segment>, ranks: usize) -> Option<Self> {
        let region = segment.region();
        (region.len == Self::len(ranks)).then_some(Self {
            start: region.start,
            spaces: region.start.wrapping_add(Self::first_space(ranks)),
            ranks,
            segment,
        })
    }

    pub fn ballot(&self) -> &Ballot {
        // SAFETY: it is mapped and aligned, and any bits are valid for atomics.
        unsafe { &*self.start.cast() }
    }

    #[inline(always)]
    pub fn desks(&self) -> &[Desk] {
        // SAFETY: they are mapped and aligned, and hold only atomics and cells of plain numbers.
        unsafe {
            std::slice::from_raw_parts(self.start.add(size_of::<Ballot>()).cast(), self.ranks)
        }
    }

    #[inline(always)]
    pub fn note(&self, rank: usize, call: u64) -> &Note {
        &self.desks()[rank].notes[(call % NOTES) as usize]
    }

    /// Where the data of a note of `rank` lies, if all of it is within that rank's memory.
    #[inline(always)]
    pub fn data(&self, rank: usize, note: &Note, start: u32, len: u32) -> Option<*mut [u8]> {
        let (start, len) = (start as usize, len as usize);
        let start = match len {
            ..=INLINE => note.inline.get().cast(),
            _ if start + len > SPACE => return None,
            _ => self.spaces.wrapping_add(rank * SPACE + start),
        };
        Some(std::ptr::slice_from_raw_parts_mut(start, len))
    }
}
