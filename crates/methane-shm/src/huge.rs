//! Moves buffers that keep carrying large messages onto huge pages.
//!
//! The kernel pins each page that it copies between processes, which takes twice as long as the
//! copy. A huge page is pinned as one. To ask for one changes nothing that a program can see, but it
//! costs about as much as it saves on the next [`FIRST_TRY`] bytes, so it waits for that many.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Instant;

use methane_transport::Region;

/// The traffic through a block after which it is first promoted.
const FIRST_TRY: u64 = 48 << 20;

/// A try may fail, or the memory be mapped anew, so it is repeated ever more rarely, down to this.
const RAREST_TRY: u64 = 1 << 30;

/// After a try, none is made for this many times as long as it took. So however slow they are, as
/// where memory is fragmented, they take at most a third of the program's time.
const PAUSE: u32 = 2;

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
    moved: u64,
    next_try: u64,
}

/// Counts the traffic through each block of this process's memory.
#[derive(Default)]
pub struct HugePages {
    tallies: BTreeMap<usize, Tally>,
    paused_until: Option<Instant>,
}

impl HugePages {
    /// Counts a message from or to `buffer`. Returns whether some of it may just have been promoted.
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
        let (start, end) = (buffer.start.addr(), buffer.start.addr() + buffer.len);
        let mut promoted = false;
        for block in (start - start % size..end).step_by(size) {
            let bytes = (end.min(block + size) - start.max(block)) as u64;
            let tally = self.tallies.entry(block).or_insert(Tally {
                moved: 0,
                next_try: FIRST_TRY,
            });
            tally.moved += bytes;
            if tally.moved >= tally.next_try
                && let began = now()
                && self.paused_until.is_none_or(|until| until <= began)
            {
                tally.next_try = tally.moved + (3 * tally.moved).min(RAREST_TRY);
                promoted |= promote(block);
                let ended = now();
                self.paused_until = Some(ended + (ended - began) * PAUSE);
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
    use std::time::Duration;

    use super::*;

    const MIB: usize = 1 << 20;

    /// The turns, a millisecond apart, at which tries that take `time` are made, and their blocks in MiB.
    fn tries(buffer: std::ops::Range<usize>, turns: usize, time: Duration) -> Vec<(usize, usize)> {
        let region = Region {
            start: std::ptr::without_provenance_mut(buffer.start),
            len: buffer.len(),
        };
        let (mut pages, mut tries) = (HugePages::default(), Vec::new());
        let clock = Cell::new(Instant::now());
        for turn in 1..=turns {
            clock.update(|now| now + Duration::from_millis(1));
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
    fn a_block_is_tried_once_it_has_earned_it_and_then_ever_more_rarely() {
        let expected = [(24, 4), (48, 2), (96, 4), (192, 2)];
        assert_eq!(tries(3 * MIB..6 * MIB, 200, Duration::ZERO), expected);
    }

    #[test]
    fn slow_tries_are_spread_out() {
        let tries = tries(0..100 * MIB, 45, Duration::from_millis(4));
        assert_eq!(tries, [(24, 0), (32, 2), (40, 4)]);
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
