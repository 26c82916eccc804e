//! Whether to hand bytes to another core through the caches, or to stream them through memory.
//!
//! Between dies or sockets, memory can be twice as quick as the other core's cache, both to write
//! and to read. Within a die it is the slower. A virtual machine does not tell which holds, and may
//! change it at any time. So now and then a writer sends two payloads in a row, one each way, and
//! the reader times them and advises it.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI8, AtomicU32};
use std::time::Instant;

use crate::cache::LINE;
use crate::copy::copy_bytes;

/// A shorter payload gains less by streaming than the fence after it costs.
pub const SHORTEST: usize = 4 << 10;

/// How many payloads there are to a trial, while the advice is in doubt and once it is firm. They
/// are prime, so that trials do not keep falling on the same pieces of a program's messages.
const GAPS: [u8; 2] = [7, 251];

/// The two payloads of a gap that make its trial. The very first would meet new pages.
const FIRST_TIMED: u8 = 5;
const SECOND_TIMED: u8 = FIRST_TIMED + 1;

/// The bounds of a score. From either it takes two trials to change the advice.
const FIRM: [i8; 2] = [-1, 2];

/// The most of a payload that is timed.
const SAMPLE: usize = 16 << 10;

/// How one payload is written and read. Any byte is a valid one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Manner(pub u8);

impl Manner {
    const STREAMED: u8 = 1;
    const TIMED: u8 = 2;

    /// Whether the reader is to [judge](Gauge::judge) it.
    #[inline(always)]
    pub fn is_timed(self) -> bool {
        self.0 & Self::TIMED != 0
    }

    /// Whether it goes past the caches.
    #[inline(always)]
    pub fn is_streamed(self) -> bool {
        self.0 & Self::STREAMED != 0
    }

    /// Copies a payload. Either way, a later store with release ordering publishes it.
    ///
    /// # Panics
    /// If the lengths differ.
    #[inline(always)]
    pub fn copy(self, room: &mut [u8], payload: &[u8]) {
        match self.is_streamed() {
            true => stream(room, payload),
            false => copy_bytes(room, payload),
        }
    }
}

/// The writer's side.
#[derive(Default)]
pub struct Trials {
    /// The payloads since the last trial began.
    passed: u8,
}

impl Trials {
    /// The manner of the next payload of at least [`SHORTEST`] bytes.
    #[inline]
    pub fn next(&mut self, gauge: &Gauge) -> Manner {
        let score = gauge.score.load(Relaxed);
        let advised = u8::from(score > 0) * Manner::STREAMED;
        let gap = GAPS[usize::from(FIRM.contains(&score))];
        self.passed = if self.passed >= gap {
            1
        } else {
            self.passed + 1
        };
        Manner(match self.passed {
            FIRST_TIMED => advised | Manner::TIMED,
            SECOND_TIMED => (advised ^ Manner::STREAMED) | Manner::TIMED,
            _ => advised,
        })
    }
}

/// What the readers have found. It lies in shared memory, where zeros are a new one. It holds only
/// hints, so any bits are valid and races do no harm.
#[derive(Default)]
#[repr(C, align(128))]
pub struct Gauge {
    /// The trials that streaming has lately won, less those that it has lost.
    score: AtomicI8,
    /// The picoseconds that a line took in this trial, from a cache and from memory, or else zero.
    costs: [AtomicU32; 2],
}

impl Gauge {
    /// Fetches some of a timed payload that this core has not yet touched, and notes how long it took.
    #[cold]
    pub fn judge(&self, manner: Manner, payload: &[u8]) {
        let lines = payload[..payload.len().min(SAMPLE)].iter().step_by(LINE);
        let (count, began) = (lines.len().max(1) as u128, Instant::now());
        black_box(black_box(lines).fold(0, |bits, byte| bits | byte));
        let cost = 1000 * began.elapsed().as_nanos() / count;
        self.note(manner, cost.clamp(1, u32::MAX.into()) as u32);
    }

    fn note(&self, manner: Manner, cost: u32) {
        self.costs[usize::from(manner.is_streamed())].store(cost, Relaxed);
        let [cached, streamed] = self.costs.each_ref().map(|it| it.load(Relaxed));
        if cached > 0 && streamed > 0 {
            self.costs.iter().for_each(|it| it.store(0, Relaxed));
            let vote = if streamed < cached { 1 } else { -1 };
            let score = self.score.load(Relaxed).saturating_add(vote);
            self.score.store(score.clamp(FIRM[0], FIRM[1]), Relaxed);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn stream(room: &mut [u8], payload: &[u8]) {
    use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};

    #[repr(C, align(64))]
    struct Line([__m128i; 4]);

    assert_eq!(room.len(), payload.len());
    // SAFETY: any bytes make a line.
    let (head, lines, tail) = unsafe { room.align_to_mut::<Line>() };
    let (first, rest) = payload.split_at(head.len());
    let (middle, last) = rest.split_at(size_of_val(lines));
    copy_bytes(head, first);
    copy_bytes(tail, last);
    for (line, bytes) in lines.iter_mut().zip(middle.as_chunks::<LINE>().0) {
        for (part, bytes) in line.0.iter_mut().zip(bytes.as_chunks::<16>().0) {
            // SAFETY: both are 16 bytes, and the part is aligned. The fence follows.
            unsafe { _mm_stream_si128(part, _mm_loadu_si128(bytes.as_ptr().cast())) };
        }
    }
    // SAFETY: every x86-64 processor has it. Without it, a later store could overtake these.
    unsafe { _mm_sfence() };
}

#[cfg(not(target_arch = "x86_64"))]
use copy_bytes as stream;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streamed_copy_is_whole_and_touches_nothing_else() {
        let payload: Vec<u8> = (0..5000).map(|at| (at % 251) as u8 + 1).collect();
        for (start, len) in
            (0..70).flat_map(|start| [0, 1, 63, 64, 200, 4097].map(|it| (start, it)))
        {
            let (mut bytes, mut expected) = (vec![0; 5000], vec![0; 5000]);
            expected[start..][..len].copy_from_slice(&payload[3..][..len]);
            Manner(Manner::STREAMED).copy(&mut bytes[start..][..len], &payload[3..][..len]);
            assert!(bytes == expected, "{len} bytes at {start}");
        }
    }

    #[derive(Default)]
    struct Pair(Trials, Gauge);

    impl Pair {
        /// How many of `count` payloads are streamed, if a line costs so much each way.
        fn streamed(&mut self, count: usize, costs: [u32; 2]) -> usize {
            let is_streamed = |_: &usize| {
                let manner = self.0.next(&self.1);
                if manner.is_timed() {
                    self.1
                        .note(manner, costs[usize::from(manner.is_streamed())]);
                }
                manner.is_streamed()
            };
            (0..count).filter(is_streamed).count()
        }
    }

    const NEAR: [u32; 2] = [2000, 3000];
    const FAR: [u32; 2] = [6000, 3000];

    #[test]
    fn a_new_pair_soon_finds_the_quicker_way_and_then_seldom_tries_the_other() {
        assert_eq!(Pair::default().streamed(1000, NEAR), 4);
        let mut pair = Pair::default();
        assert_eq!(pair.streamed(7, FAR), 2);
        assert_eq!(pair.streamed(1000, FAR), 996);
    }

    #[test]
    fn a_change_is_followed_but_one_odd_trial_is_not() {
        let mut pair = Pair::default();
        pair.streamed(14, FAR);
        assert_eq!(pair.streamed(251, NEAR), 250);
        assert_eq!(pair.streamed(7, FAR), 6);
        pair.streamed(251 + 2 * 7, NEAR);
        assert_eq!(pair.streamed(251, NEAR), 1);
    }

    #[test]
    fn any_gauge_can_judge_any_payload() {
        for (score, len) in [(i8::MIN, 0), (i8::MAX, 1), (0, 2 * SAMPLE)] {
            let gauge = Gauge::default();
            gauge.score.store(score, Relaxed);
            [u8::MAX, 0]
                .map(Manner)
                .iter()
                .for_each(|&it| gauge.judge(it, &vec![1; len]));
            assert!((FIRM[0]..=FIRM[1]).contains(&gauge.score.into_inner()));
        }
    }
}
