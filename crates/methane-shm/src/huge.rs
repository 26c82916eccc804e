//! Moves buffers that keep carrying large messages onto huge pages.
//!
//! The kernel pins each page that it copies between processes, which takes twice as long as the
//! copy. A huge page is pinned as one. To ask for one changes nothing that a program can see, but it
//! takes time, so a block waits until it has carried about as many bytes as would repay that.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use methane_transport::Region;

/// The least traffic through a block between tries. They go on, since the memory may be mapped anew.
const GAP: u64 = 16 << 20;

/// While each try finds work to do, the last one was in vain, and the gap grows up to this.
const LONGEST_GAP: u64 = 1 << 30;

/// A try that is over this soon found the block huge already, or not all in one mapping.
const NO_WORK: Duration = Duration::from_micros(20);

/// Tries are paid for out of the traffic, at about the rate at which it moves. So however slow they
/// are, as where memory is fragmented, they take no longer than the transfers themselves.
const BYTES_PER_SECOND: f64 = 24e9;

/// A try is never expected to take longer than this, or one delay would put an end to them.
const DEAREST: Duration = Duration::from_millis(8);

/// No more is saved up than this, which bounds the delay to one message.
const MOST_SAVED: Duration = Duration::from_millis(20);

/// The tallies start afresh when this many blocks have one.
const MOST_BLOCKS: usize = 1 << 16;

/// The same on every architecture. The `libc` crate has it only for glibc.
const MADV_COLLAPSE: libc::c_int = 25;

/// The size of a huge page, unless the system's owner has turned them off.
static SIZE: LazyLock<Option<usize>> = LazyLock::new(|| {
    let read =
        |name| std::fs::read_to_string(format!("/sys/kernel/mm/transparent_hugepage/{name}"));
    let allowed = !read("enabled").ok()?.contains("[never]");
    let size: usize = read("hpage_pmd_size").ok()?.trim().parse().ok()?;
    // On systems with larger base pages, one is hundreds of megabytes.
    (allowed && size == 2 << 20).then_some(size)
});

struct Tally {
    /// The bytes since the last try, and how many call for the next.
    moved: u64,
    gap: u64,
}

impl Tally {
    const NEW: Self = Self { moved: 0, gap: GAP };
}

/// Counts the traffic through each block of this process's memory.
#[derive(Default)]
pub struct HugePages {
    tallies: BTreeMap<usize, Tally>,
    /// The seconds that tries may take. It is negative after one that took longer.
    savings: f64,
    /// What the latest tries that found work have taken. A virtual machine that has to get the pages
    /// from its host takes ten times as long as others.
    price: Duration,
}

impl HugePages {
    /// Counts a message from or to `buffer`. Returns whether some of it has just been promoted.
    pub fn note(&mut self, buffer: Region) -> bool {
        SIZE.is_some_and(|size| {
            self.count(buffer, size, Instant::now, |block| collapse(block, size))
        })
    }

    /// `promote` is given a block's address, and says whether it succeeded.
    fn count(
        &mut self,
        buffer: Region,
        size: usize,
        now: impl Fn() -> Instant,
        mut promote: impl FnMut(usize) -> bool,
    ) -> bool {
        if self.tallies.len() >= MOST_BLOCKS {
            self.tallies.clear();
        }
        let earned = buffer.len as f64 / BYTES_PER_SECOND;
        self.savings = (self.savings + earned).min(MOST_SAVED.as_secs_f64());
        let (start, end) = (buffer.start.addr(), buffer.start.addr() + buffer.len);
        let mut promoted = false;
        for block in (start - start % size..end).step_by(size) {
            let bytes = (end.min(block + size) - start.max(block)) as u64;
            let tally = (self.tallies.entry(block)).or_insert(Tally::NEW);
            tally.moved += bytes;
            let has_earned = tally.moved as f64 >= self.price.as_secs_f64() * BYTES_PER_SECOND;
            if tally.moved >= tally.gap && has_earned && self.savings > 0.0 {
                let began = now();
                let (is_huge, took) = (promote(block), now() - began);
                self.savings -= took.as_secs_f64();
                promoted |= is_huge && took > NO_WORK;
                let gap = std::mem::replace(tally, Tally::NEW).gap;
                if took > NO_WORK {
                    tally.gap = LONGEST_GAP.min(4 * gap);
                    self.price = DEAREST.min((self.price + took) / 2);
                }
            }
        }
        promoted
    }
}

/// Fails for a block that is not all in one mapping, is pinned, or that the program has opted out.
fn collapse(block: usize, size: usize) -> bool {
    // SAFETY: this keeps the contents and the protection of whatever is mapped there.
    let status = unsafe { libc::madvise(block as *mut libc::c_void, size, MADV_COLLAPSE) };
    tracing::trace!(block, status, "huge page");
    status == 0
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    const MIB: usize = 1 << 20;

    /// The turns at which tries that take `time` are made, and their blocks in MiB.
    fn tries(buffer: std::ops::Range<usize>, turns: usize, time: Duration) -> Vec<(usize, usize)> {
        let region = Region {
            start: std::ptr::without_provenance_mut(buffer.start),
            len: buffer.len(),
        };
        let (mut pages, mut tries) = (HugePages::default(), Vec::new());
        let clock = Cell::new(Instant::now());
        for turn in 1..=turns {
            let promote = |block| {
                tries.push((turn, block / MIB));
                clock.update(|now| now + time);
                true
            };
            pages.count(region, 2 * MIB, || clock.get(), promote);
        }
        tries
    }

    #[test]
    fn a_block_is_tried_each_time_that_it_has_earned_it() {
        let expected = [(8, 4), (16, 2), (16, 4), (24, 4)];
        assert_eq!(tries(3 * MIB..6 * MIB, 30, Duration::ZERO), expected);
    }

    #[test]
    fn tries_that_keep_finding_work_become_rare() {
        let tries = tries(0..2 * MIB, 200, Duration::from_micros(500));
        assert_eq!(tries, [(8, 0), (40, 0), (168, 0)]);
    }

    #[test]
    fn slow_tries_take_no_longer_than_the_traffic() {
        // A turn earns 4.4 ms, and a block earns the dearest price in 92.
        let tries = tries(0..100 * MIB, 105, Duration::from_millis(50));
        assert_eq!(tries, [(8, 0), (92, 2), (99, 4)]);
    }

    #[test]
    fn a_block_waits_for_longer_where_tries_are_dear() {
        // The price is then 2 ms, which a block earns in 23 turns.
        let tries = tries(0..4 * MIB, 30, Duration::from_millis(4));
        assert_eq!(tries, [(8, 0), (23, 2)]);
    }

    #[test]
    fn promotion_keeps_every_byte_in_and_around_the_buffer() {
        let mut memory: Vec<u32> = (0..2 * MIB as u32).collect();
        let buffer = Region {
            start: memory[MIB..].as_mut_ptr().cast(),
            len: MIB,
        };
        let mut pages = HugePages::default();
        (0..100).for_each(|_| _ = pages.note(buffer));
        assert!(memory.iter().copied().eq(0..2 * MIB as u32));
    }
}
