//! What lies in a board's shared memory. All zeros is a new board.
//!
//! A processor remembers the pages of only a few processes, so among many ranks each turn starts
//! with none. What is read together therefore shares pages, whichever ranks wrote it.

use std::cell::UnsafeCell;
use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use methane_device::{Mark, Segment};
use methane_hw::streaming::{Gauge, Transit};

use super::ballot::Ballot;
use super::space::SPACE;

/// The most ranks, since a word has a bit for each.
pub const MOST_RANKS: usize = u64::BITS as usize;

/// How many calls a rank may be ahead of the slowest.
pub const NOTES: u64 = 1024;

/// The most data that fits in a note itself.
pub const INLINE: usize = 32;

/// Each rank has this many slots for short data, which calls take in turn.
pub const SLOTS: u64 = 64;
pub const SLOT: usize = PAGE;

/// A rank's notes lie together in rows of this many, and then come the next rank's. So the notes of
/// one call take few pages, and so do those of one rank.
const ROW: u64 = 8;

/// Successive calls take this many rows in turn. Side by side, a reader's processor would fetch the
/// next call's note with this one's, and the writer would have to get it back first.
const INTERLEAVED: u64 = 4;

/// CPUs whose numbers differ by a multiple of this are taken for one.
const CPUS: usize = 256;

const PAGE: usize = 4096;

/// Large buffers start at or just after the start of a page, and a processor copies slowly to a
/// place that lies just after the source's within its page. So the spaces start half way.
const STAGGER: usize = PAGE / 2;

/// Whom a note is for, if not for one rank.
pub mod to {
    pub const NOBODY: u8 = u8::MAX;
    pub const ALL: u8 = NOBODY - 1;
    /// The data starts with an [`Offset`](super::Offset) for each rank's block, and one for the end.
    pub const EACH: u8 = NOBODY - 2;
    /// The data is a block for each rank, all of one length.
    pub const EQUAL: u8 = NOBODY - 3;
}

/// A place in a note's data.
pub type Offset = u32;

/// What a rank has to say in one call.
#[repr(C, align(64))]
pub struct Note {
    /// Twice the number of calls up to this one, once the rest is written. A sequel adds one.
    stamp: AtomicU64,
    /// A bit for each rank that wants a message when that happens.
    pub waiters: AtomicU64,
    pub label: UnsafeCell<Label>,
    inline: UnsafeCell<[u8; INLINE]>,
}

impl Note {
    /// Whether its rank has written it for this call, and so has finished those before.
    #[inline(always)]
    pub fn is_written(&self, call: u64) -> bool {
        // Pairs with `stamp`.
        self.stamp.load(Ordering::Acquire) >= 2 * (call + 1)
    }

    #[inline(always)]
    pub fn has_sequel(&self, call: u64) -> bool {
        // Pairs with `stamp`.
        self.stamp.load(Ordering::Acquire) == 2 * (call + 1) + 1
    }

    #[inline(always)]
    pub fn stamp(&self, call: u64, has_sequel: bool) {
        (self.stamp).store(2 * (call + 1) + u64::from(has_sequel), Ordering::Release);
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Label {
    pub tag: u32,
    /// The length of a reader's part, unless that is listed.
    pub len: u32,
    /// Where in the board's memory the data starts.
    pub start: u32,
    pub to: u8,
    pub mark: Mark,
    /// How many ranks' operands the data combines, if it is a running sum. Otherwise zero.
    pub covers: u8,
    /// How the parts for the ranks on other CPUs were written.
    pub transit: Transit,
}

const _: () = assert!(size_of::<Note>() == 64);

/// What a rank shows of its state.
#[repr(C, align(64))]
pub struct Desk {
    /// How many calls it has finished, and so will read no more of.
    pub finished: AtomicU64,
    /// The tag of the message that it waits for, as one of a note's waiters.
    pub awaited_tag: AtomicU32,
}

#[repr(C)]
struct Head {
    ballot: Ballot,
    gauge: Gauge,
    /// How many calls there had been when a note was last judged for the gauge.
    judged: AtomicU64,
    /// For each CPU, a bit for each rank that last waited there.
    seats: [AtomicU64; CPUS],
    desks: [Desk; MOST_RANKS],
}

/// The memory of a board: its head, the notes, the slots, and then a space for each rank.
pub struct Memory {
    start: *mut u8,
    ranks: usize,
    pub segment: Box<dyn Segment>,
}

// SAFETY: the pointer is into the segment, which no thread owns.
unsafe impl Send for Memory {}

const FIRST_NOTE: usize = size_of::<Head>().next_multiple_of(PAGE);

#[inline(always)]
const fn first_slot(ranks: usize) -> usize {
    FIRST_NOTE + ranks * NOTES as usize * size_of::<Note>()
}

#[inline(always)]
const fn space_of(rank: usize, ranks: usize) -> usize {
    first_slot(ranks) + ranks * SLOTS as usize * SLOT + STAGGER + rank * SPACE
}

const _: () = assert!(Memory::len(MOST_RANKS) <= u32::MAX as usize);

impl Memory {
    #[inline(always)]
    pub const fn len(ranks: usize) -> usize {
        space_of(ranks, ranks)
    }

    pub fn new(segment: Box<dyn Segment>, ranks: usize) -> Option<Self> {
        let region = segment.region();
        (region.len == Self::len(ranks)).then_some(Self {
            start: region.start,
            ranks,
            segment,
        })
    }

    #[inline(always)]
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    #[inline(always)]
    fn head(&self) -> &Head {
        // SAFETY: it is mapped and aligned, and any bits are valid for atomics.
        unsafe { &*self.start.cast() }
    }

    pub fn ballot(&self) -> &Ballot {
        &self.head().ballot
    }

    pub fn gauge(&self) -> &Gauge {
        &self.head().gauge
    }

    pub fn judged(&self) -> &AtomicU64 {
        &self.head().judged
    }

    #[inline(always)]
    pub fn seats(&self, cpu: usize) -> &AtomicU64 {
        &self.head().seats[cpu % CPUS]
    }

    #[inline(always)]
    pub fn desk(&self, rank: usize) -> &Desk {
        &self.head().desks[rank]
    }

    #[inline(always)]
    pub fn sheet(&self, call: u64) -> Sheet {
        let (turn, first_row) = (
            call / INTERLEAVED,
            call % NOTES / (INTERLEAVED * ROW) * INTERLEAVED,
        );
        let row = (first_row + call % INTERLEAVED) as usize * self.ranks;
        let index = row * ROW as usize + (turn % ROW) as usize;
        Sheet {
            start: self.start,
            len: Self::len(self.ranks),
            first_note: FIRST_NOTE + index * size_of::<Note>(),
            call,
        }
    }

    #[inline(always)]
    pub fn note(&self, rank: usize, call: u64) -> &Note {
        // SAFETY: it is mapped for as long as this lives.
        unsafe { &*self.sheet(call).note(rank) }
    }

    /// Where a rank's slot for a call starts.
    #[inline(always)]
    pub fn slot(&self, rank: usize, call: u64) -> u32 {
        (first_slot(self.ranks) + ((call % SLOTS) as usize * self.ranks + rank) * SLOT) as u32
    }

    /// Where a rank's space starts.
    #[inline(always)]
    pub fn space(&self, rank: usize) -> u32 {
        space_of(rank, self.ranks) as u32
    }
}

/// The notes of one call. It is not kept beyond that call.
#[derive(Clone, Copy)]
pub struct Sheet {
    start: *mut u8,
    len: usize,
    first_note: usize,
    call: u64,
}

impl Sheet {
    /// Whatever the rank, it lies in the mapping, is aligned, and may hold any bits.
    #[inline(always)]
    pub fn note(self, rank: usize) -> *const Note {
        self.start.wrapping_add(self.place_of(rank)).cast()
    }

    #[inline(always)]
    fn place_of(self, rank: usize) -> usize {
        self.first_note + rank % MOST_RANKS * ROW as usize * size_of::<Note>()
    }

    /// Where the room for data in a rank's note starts.
    #[inline(always)]
    pub fn inline(self, rank: usize) -> u32 {
        (self.place_of(rank) + offset_of!(Note, inline)) as u32
    }

    #[inline(always)]
    pub fn is_written(self, rank: usize) -> bool {
        // SAFETY: see `note`.
        unsafe { &*self.note(rank) }.is_written(self.call)
    }

    /// The label of a rank's note, if that is written.
    #[inline(always)]
    pub fn label(self, rank: usize) -> Option<Label> {
        // SAFETY: see `note`. Its writer leaves it until this rank has finished the call.
        self.is_written(rank)
            .then(|| unsafe { *(*self.note(rank)).label.get() })
    }

    /// Some bytes of the board, if all are within it.
    #[inline(always)]
    pub fn bytes(self, start: usize, len: usize) -> Option<*mut [u8]> {
        (start + len <= self.len)
            .then(|| std::ptr::slice_from_raw_parts_mut(self.start.wrapping_add(start), len))
    }
}
