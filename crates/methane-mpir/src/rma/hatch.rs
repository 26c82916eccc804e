//! A cache line that an origin and a target of one node both write, and pass to and fro.
//!
//! A message and its reply use a line each, and each line moves twice: to its writer, then to its
//! reader. Here a reader asks for the only copy, so that it can answer in place. That makes a round
//! trip two moves rather than four.

use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI8, AtomicU8, AtomicU32};

use bytemuck::{Pod, Zeroable};
use methane_device::{Region, cache};

use super::porch::Door;
use super::wire::Header;

/// The bytes of operands and results that fit in the line.
pub(super) const SHELF: usize = 32;

/// Longer ones go on a tray of this many bytes.
pub(super) const TRAY: usize = 4096;

/// How many trays an origin has. It gets one ready while another is in use.
pub(super) const TRAYS: usize = 2;

// The states of a hatch. It is the origin's in the first two.
const DONE: u8 = 0;
const REFUSED: u8 = 1;
const LEFT: u8 = 2;
const TAKEN: u8 = 3;

/// What an origin asks for.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Note {
    pub offset: isize,
    /// As in a request.
    pub tag: u32,
    pub count: u16,
    /// The bytes of the operands, which the results follow.
    pub len: u16,
}

impl Note {
    /// The note for an access with `len` bytes of operands, if its numbers are small enough.
    #[inline(always)]
    pub fn of(header: Header, len: usize) -> Option<Self> {
        Some(Self {
            offset: header.offset,
            tag: header.tag(),
            count: header.count.try_into().ok()?,
            len: len.try_into().ok()?,
        })
    }

    #[inline(always)]
    pub fn header(self) -> Option<Header> {
        Header::of(self.tag, [self.offset as usize, self.count.into(), 0])
    }
}

/// What a target finds in a hatch.
pub(super) enum Found {
    Nothing,
    /// Another of its threads is at work there.
    Busy,
    /// A note, and the tray that goes with it if any does.
    Note(Note, Option<usize>),
}

/// It is aligned to a pair of lines, which the processor fetches together. Zeros are a valid one.
#[repr(C, align(128))]
pub(super) struct Hatch {
    state: AtomicU8,
    /// Whether the target will look without being asked.
    is_watched: AtomicBool,
    /// The number of the tray, or one that is out of range.
    tray: AtomicU8,
    pub signals: [Semaphore; 3],
    /// How many requests the origin had sent when it last completed an epoch, wrapped round.
    pub sent: AtomicU32,
    pub door: Door,
    note: UnsafeCell<Note>,
    shelf: UnsafeCell<[u8; SHELF]>,
}

const _: () = assert!(std::mem::offset_of!(Hatch, shelf) + SHELF == cache::LINE);

// SAFETY: the state says who may touch the cells.
unsafe impl Sync for Hatch {}

impl Hatch {
    /// Asks for the only copy of the line, ahead of a look that may lead to a store.
    #[inline(always)]
    pub fn draw(&self) {
        cache::prepare_write(self);
    }

    #[inline(always)]
    pub fn shelf(&self) -> Region {
        let (start, len) = (self.shelf.get().cast(), SHELF);
        Region { start, len }
    }

    /// Hands the hatch to the target, and says whether it will look. Each side makes its mark and
    /// then looks for the other's, so a note is not lost as the watch ends.
    ///
    /// # Safety
    /// The caller is the origin, and the last note has had its [answer](Self::answer).
    #[inline(always)]
    pub unsafe fn leave(&self, note: Note, tray: Option<usize>) -> bool {
        // SAFETY: the caller's promise.
        unsafe { self.note.get().write(note) };
        self.tray.store(tray.unwrap_or(TRAYS) as u8, Relaxed);
        self.state.store(LEFT, SeqCst);
        self.is_watched.load(SeqCst)
    }

    /// Whether the target did as the last note asked, once it has dealt with it.
    #[inline(always)]
    pub fn answer(&self) -> Option<bool> {
        self.draw();
        let state = self.state.load(Acquire);
        (state < LEFT).then_some(state == DONE)
    }

    /// Takes the hatch back for the origin, unless the target has taken the note.
    pub fn withdraw(&self) -> bool {
        (self.state.compare_exchange(LEFT, DONE, Acquire, Relaxed)).is_ok()
    }

    /// Says whether that is a change.
    pub fn set_watched(&self, is_watched: bool) -> bool {
        self.is_watched.swap(is_watched, SeqCst) != is_watched
    }

    /// Whether a note has no answer yet.
    #[inline(always)]
    pub fn has_note(&self) -> bool {
        self.state.load(SeqCst) >= LEFT
    }

    /// Whoever gets a note goes on to [`finish`](Self::finish) or [`put_back`](Self::put_back).
    #[inline(always)]
    pub fn take(&self) -> Found {
        match self.state.compare_exchange(LEFT, TAKEN, Acquire, Acquire) {
            Ok(_) => {
                let tray = Some(self.tray.load(Relaxed).into()).filter(|&tray| tray < TRAYS);
                // SAFETY: the hatch is now this thread's, and any bytes make a note.
                Found::Note(unsafe { self.note.get().read() }, tray)
            }
            Err(TAKEN) => Found::Busy,
            Err(_) => Found::Nothing,
        }
    }

    #[inline(always)]
    pub fn finish(&self, is_done: bool) {
        let state = if is_done { DONE } else { REFUSED };
        self.state.store(state, Release);
    }

    pub fn put_back(&self) {
        self.state.store(LEFT, Release);
    }
}

/// Counts the signals that one rank has given another. It is below zero while that one waits for a
/// message instead.
#[repr(transparent)]
pub(super) struct Semaphore(AtomicI8);

impl Semaphore {
    /// Gives a signal, unless the answer is `false`: then it has to be sent.
    #[inline(always)]
    pub fn raise(&self) -> bool {
        self.0.fetch_add(1, SeqCst) >= 0
    }

    #[inline(always)]
    pub fn is_raised(&self) -> bool {
        cache::prepare_write(self);
        self.0.load(Relaxed) > 0
    }

    /// Takes a signal, unless the answer is `false`: then the next one will be sent.
    #[inline(always)]
    pub fn lower(&self) -> bool {
        self.0.fetch_sub(1, SeqCst) > 0
    }
}

/// Where the hatches and trays of a node lie: a hatch from each seat to each, then each seat's trays.
/// Only those that are used take up memory.
pub(super) struct Hatches {
    start: NonNull<Hatch>,
    seats: usize,
}

// SAFETY: it is a shared reference to hatches, and to trays that their states guard.
unsafe impl Send for Hatches {}
// SAFETY: as for `Send`.
unsafe impl Sync for Hatches {}

impl Hatches {
    /// Their bytes, on a node of `seats`.
    pub fn len(seats: usize) -> usize {
        seats * (Self::row_len(seats) + TRAYS * TRAY)
    }

    /// The bytes of the hatches to one seat, which lie together.
    pub fn row_len(seats: usize) -> usize {
        seats * size_of::<Hatch>()
    }

    /// # Safety
    /// `start` is aligned, and leads to [`len`](Self::len) bytes that are used for nothing else,
    /// and outlive the result. The hatches began as zeros.
    pub unsafe fn at(start: NonNull<u8>, seats: usize) -> Self {
        let start = start.cast();
        Self { start, seats }
    }

    /// The hatch between two seats.
    #[inline(always)]
    pub fn between(&self, origin: u32, target: u32) -> &Hatch {
        let (origin, target) = (origin as usize, target as usize);
        assert!(origin.max(target) < self.seats);
        // SAFETY: it is among those for which the caller of `at` vouches.
        unsafe { self.start.add(target * self.seats + origin).as_ref() }
    }

    /// One of a seat's trays.
    #[inline(always)]
    pub fn tray(&self, origin: u32, index: usize) -> Region {
        assert!((origin as usize) < self.seats && index < TRAYS);
        let trays = self.start.as_ptr().wrapping_add(self.seats * self.seats);
        let offset = (origin as usize * TRAYS + index) * TRAY;
        let (start, len) = (trays.cast::<u8>().wrapping_add(offset), TRAY);
        Region { start, len }
    }

    /// Gets the first `len` bytes of the tray after this one ready for writing.
    pub fn prepare_next_tray(&self, origin: u32, index: usize, len: usize) {
        let next = self.tray(origin, (index + 1) % TRAYS).start;
        for offset in (0..len).step_by(cache::LINE) {
            cache::prepare_write(next.wrapping_add(offset));
        }
    }
}
