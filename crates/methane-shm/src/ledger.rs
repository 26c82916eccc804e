//! The shared record of one direct transfer, from which both processes claim pages to copy.
//!
//! One starts at the front and the other at the back. Each has half to itself while the other keeps
//! up, and either can do it all, as a receiver does that is sending too.

use std::ops::Range;

use super::sync::AtomicU64;
use super::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// The unit of a claim.
pub const PAGE: usize = 4096;

/// The longest transfer whose pages a ledger can count.
pub const LONGEST: u64 = u32::MAX as u64 * PAGE as u64;

/// The most pages in a claim, which bounds the time that one poll takes.
const LARGEST_CLAIM: u64 = 1024;

/// The same for pages that the peer may be about to claim.
const LARGEST_HELP: u64 = 128;

/// Fewer pages than this are not worth another system call.
const SMALLEST_CLAIM: u64 = 8;

/// The low bits of a failure hold an error number, and the rest the serial of its transfer.
const ERRNO_BITS: u32 = 12;

const SPLIT: u64 = u64::MAX;

/// An empty range of pages that no claim from the front can leave behind.
const CANCELLED: u64 = 0;

/// The end from which a process copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Front,
    Back,
}

/// How far a claim may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    OwnHalf,
    /// Into the peer's half too, a little at a time.
    Anywhere,
    /// Anywhere, and as far as so many pages.
    Pages(usize),
}

/// It lies in the sender's memory, but the receiver fills it in, so an offer costs no cache miss.
/// A serial, which is never zero, tells successive transfers apart.
#[repr(C, align(128))]
#[derive(Default)]
pub struct Ledger {
    opened: AtomicU64,
    target: AtomicU64,
    len: AtomicU64,
    /// The range of pages that nobody has claimed: its start above its end.
    unclaimed: AtomicU64,
    /// How many pages are unclaimed or still being copied.
    unfinished: AtomicU64,
    /// How many bytes have been sent as parcels, or [`SPLIT`] if none are wanted.
    relayed: AtomicU64,
    failure: AtomicU64,
    released: AtomicU64,
}

fn pages(len: usize) -> u64 {
    len.div_ceil(PAGE) as u64
}

fn unpack(word: u64) -> Range<u64> {
    word >> 32..word & u64::from(u32::MAX)
}

impl Ledger {
    /// The receiver starts the transfer.
    pub fn open(&self, serial: u64, target: usize, len: usize, relay: bool) {
        self.relayed.store(if relay { 0 } else { SPLIT }, Relaxed);
        self.target.store(target as u64, Relaxed);
        self.len.store(len as u64, Relaxed);
        self.unclaimed.store(pages(len), Relaxed);
        self.unfinished.store(pages(len), Relaxed);
        // Pairs with `target`.
        self.opened.store(serial, Release);
    }

    /// The address and length of the receiver's buffer, once it has started the transfer.
    pub fn target(&self, serial: u64) -> Option<(usize, usize)> {
        let field = |word: &AtomicU64| word.load(Relaxed) as usize;
        // Pairs with `open`.
        (self.opened.load(Acquire) == serial).then(|| (field(&self.target), field(&self.len)))
    }

    /// How many bytes have been sent as parcels, if the receiver asked for them.
    pub fn relayed(&self) -> Option<usize> {
        let bytes = self.relayed.load(Relaxed);
        (bytes != SPLIT).then_some(bytes as usize)
    }

    /// The sender has sent a claim of `len` bytes as a parcel, and is about to finish it.
    pub fn count_relayed(&self, len: usize) {
        self.relayed
            .store(self.relayed.load(Relaxed) + len as u64, Relaxed);
    }

    pub fn has_unclaimed(&self) -> bool {
        !unpack(self.unclaimed.load(Relaxed)).is_empty()
    }

    /// Claims some of the `len` bytes. The caller copies them and calls [`finish`](Self::finish).
    pub fn claim(&self, len: usize, end: End, reach: Reach) -> Option<Range<usize>> {
        let mut word = self.unclaimed.load(Relaxed);
        loop {
            let free = unpack(word);
            let count = portion(&free, pages(len), end, reach)?;
            let (first, rest) = match end {
                End::Front => (free.start, word + (count << 32)),
                End::Back => (free.end - count, word - count),
            };
            match (self.unclaimed).compare_exchange(word, rest, Relaxed, Relaxed) {
                Ok(_) => {
                    let byte = |page: u64| len.min(page as usize * PAGE);
                    return Some(byte(first)..byte(first + count));
                }
                Err(newer) => word = newer,
            }
        }
    }

    /// Gives back the last `len` bytes of the latest claim from the front. That fails if the rest
    /// has been cancelled, and the caller must then finish them too.
    pub fn unclaim(&self, len: usize) -> bool {
        let restored = |word: u64| (word != CANCELLED).then(|| word - (pages(len) << 32));
        len == 0
            || self
                .unclaimed
                .fetch_update(Relaxed, Relaxed, restored)
                .is_ok()
    }

    /// Ends a claim of `len` bytes. Returns whether it was the last.
    pub fn finish(&self, len: usize) -> bool {
        // Pairs with `is_over`.
        self.unfinished.fetch_sub(pages(len), AcqRel) == pages(len)
    }

    /// Makes the outcome an error, whether or not the transfer has started.
    pub fn fail(&self, serial: u64, errno: i32) {
        (self.failure).store(serial << ERRNO_BITS | errno as u64, Release);
    }

    /// Cancels what nobody has claimed of a transfer that has started and failed.
    pub fn cancel_rest(&self) {
        let rest = unpack(self.unclaimed.swap(CANCELLED, Relaxed));
        (self.unfinished).fetch_sub(rest.end.saturating_sub(rest.start), AcqRel);
    }

    /// Whether neither process will touch the other's buffer again, given that the transfer has started.
    pub fn is_over(&self) -> bool {
        // Pairs with `finish`.
        self.unfinished.load(Acquire) == 0
    }

    /// The error number with which the transfer failed, if it did.
    pub fn failure(&self, serial: u64) -> Option<i32> {
        let errno = self.failure.load(Acquire) ^ serial << ERRNO_BITS;
        (errno < 1 << ERRNO_BITS).then_some(errno as i32)
    }

    /// The receiver has read the outcome, so the sender may use the ledger again.
    pub fn release(&self, serial: u64) {
        // Pairs with `is_released`.
        self.released.store(serial, Release);
    }

    pub fn is_released(&self, serial: u64) -> bool {
        // Pairs with `release`.
        self.released.load(Acquire) == serial
    }
}

/// How many of the `free` pages, out of `total`, to claim next.
fn portion(free: &Range<u64>, total: u64, end: End, reach: Reach) -> Option<u64> {
    let left = free.end.saturating_sub(free.start);
    let (own, helped) = match end {
        End::Front => ((total / 2).saturating_sub(free.start), free.end < total),
        End::Back => (free.end.saturating_sub(total / 2), free.start > 0),
    };
    let wanted = match reach {
        Reach::OwnHalf => own,
        // Leave some to a peer that is at work, so that both finish together.
        Reach::Anywhere if helped => (left / 2).clamp(SMALLEST_CLAIM, LARGEST_HELP),
        Reach::Anywhere => LARGEST_HELP,
        Reach::Pages(count) => count as u64,
    };
    Some(wanted.min(left).min(LARGEST_CLAIM)).filter(|&count| count > 0)
}
