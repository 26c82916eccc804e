//! Whether to hand bytes to another core through the caches, or to stream them through memory.
//!
//! Between dies or sockets, memory can be twice as quick as the other core's cache, both to write
//! and to read. Within a die it is the slower. A virtual machine does not tell which holds, and may
//! change it at any time. So now and then a writer sends two payloads in a row, one each way, and
//! both sides time them: a payload that is a little quicker to read may be much slower to write.

use std::hint::black_box;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI8, AtomicU32, AtomicU64, fence};
use std::time::Instant;

use crate::cache::LINE;
use crate::copy::copy_bytes;

/// A shorter payload gains little, since its lines can be claimed ahead of the write.
pub const SHORTEST: usize = (2 << 10) + 1;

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
pub struct Transit(pub u8);

impl Transit {
    const STREAMED: u8 = 1;
    const OPENS_TRIAL: u8 = 2;
    const CLOSES_TRIAL: u8 = 4;

    /// Whether the reader is to [judge](Gauge::judge) it.
    #[inline(always)]
    pub fn is_timed(self) -> bool {
        self.0 & (Self::OPENS_TRIAL | Self::CLOSES_TRIAL) != 0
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
    /// The transit of the next payload of at least [`SHORTEST`] bytes.
    #[inline]
    pub fn next(&mut self, gauge: &Gauge) -> Transit {
        if !cfg!(target_arch = "x86_64") {
            return Transit::default();
        }
        let score = gauge.score.load(Relaxed);
        let advised = u8::from(score > 0) * Transit::STREAMED;
        let gap = GAPS[usize::from(FIRM.contains(&score))];
        self.passed = if self.passed >= gap {
            1
        } else {
            self.passed + 1
        };
        Transit(match self.passed {
            FIRST_TIMED => advised | Transit::OPENS_TRIAL,
            SECOND_TIMED => (advised ^ Transit::STREAMED) | Transit::CLOSES_TRIAL,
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
    /// The nanoseconds of the sample that opened the present trial, above its kind. Or else zero.
    opener: AtomicU64,
    /// The nanoseconds that a [`SAMPLE`] last took to write: through the caches, and streamed.
    writes: [AtomicU32; 2],
}

impl Gauge {
    /// [Copies](Transit::copy) a payload, and times that if it is part of a trial.
    #[inline(always)]
    pub fn write(&self, transit: Transit, room: &mut [u8], payload: &[u8]) {
        match transit.is_timed() {
            true => self.time_write(transit, room, payload),
            false => transit.copy(room, payload),
        }
    }

    #[cold]
    fn time_write(&self, transit: Transit, room: &mut [u8], payload: &[u8]) {
        // Stores are not over until they have left the core's buffer.
        fence(SeqCst);
        let began = Instant::now();
        transit.copy(room, payload);
        fence(SeqCst);
        let nanos = began.elapsed().subsec_nanos() as usize * SAMPLE / payload.len().max(1);
        self.writes[usize::from(transit.is_streamed())].store(nanos as u32, Relaxed);
    }

    /// Fetches some of a timed payload that this core has not yet touched, and notes how long it took.
    #[cold]
    pub fn judge(&self, transit: Transit, payload: &[u8]) {
        let len = payload
            .len()
            .min(SAMPLE)
            .checked_ilog2()
            .map_or(0, |it| 1 << it);
        let (lines, began) = (payload[..len].iter().step_by(LINE), Instant::now());
        black_box(black_box(lines).fold(0, |bits, byte| bits | byte));
        self.note(transit, len as u32, began.elapsed().subsec_nanos());
    }

    /// Only samples of one length that went opposite ways make a trial.
    fn note(&self, transit: Transit, len: u32, reading: u32) {
        let writing = self.writes[usize::from(transit.is_streamed())].load(Relaxed);
        let nanos = reading.saturating_add(writing / (SAMPLE as u32 / len.max(1)));
        let kind = len << 1 | u32::from(transit.is_streamed());
        if transit.0 & Transit::OPENS_TRIAL != 0 {
            return (self.opener).store(u64::from(nanos) << 32 | u64::from(kind), Relaxed);
        }
        let opener = self.opener.swap(0, Relaxed);
        if opener as u32 == kind ^ 1 {
            let is_quicker = u64::from(nanos) < opener >> 32;
            let vote = if is_quicker == transit.is_streamed() {
                1
            } else {
                -1
            };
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

#[cfg(all(test, target_arch = "x86_64"))]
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
            Transit(Transit::STREAMED).copy(&mut bytes[start..][..len], &payload[3..][..len]);
            assert!(bytes == expected, "{len} bytes at {start}");
        }
    }

    #[derive(Default)]
    struct Pair(Trials, Gauge);

    impl Pair {
        /// How many of `count` payloads are streamed, if a sample takes so long each way.
        fn streamed(&mut self, count: usize, costs: [u32; 2]) -> usize {
            let is_streamed = |_: &usize| {
                let transit = self.0.next(&self.1);
                if transit.is_timed() {
                    self.1
                        .note(transit, 4096, costs[usize::from(transit.is_streamed())]);
                }
                transit.is_streamed()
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
    fn a_slow_write_outweighs_a_read_that_is_a_little_quicker() {
        let streamed = |writes: [u32; 2]| {
            let mut pair = Pair::default();
            pair.1.writes = writes.map(AtomicU32::new);
            pair.streamed(1000, [600, 500])
        };
        assert!(streamed([1000, 1000]) > 990);
        assert!(streamed([1000, 2000]) < 10);
    }

    #[test]
    fn samples_that_make_no_pair_cast_no_vote() {
        let gauge = Gauge::default();
        let [opens, closes] = [Transit::OPENS_TRIAL, Transit::CLOSES_TRIAL].map(Transit);
        let closes_streamed = Transit(closes.0 | Transit::STREAMED);
        let score_after = |samples: &[(Transit, u32, u32)]| {
            (samples.iter()).for_each(|&(transit, len, nanos)| gauge.note(transit, len, nanos));
            gauge.score.load(Relaxed)
        };
        assert_eq!(
            score_after(&[(closes_streamed, 4096, 1), (opens, 4096, 9)]),
            0
        );
        assert_eq!(score_after(&[(closes_streamed, 8192, 1)]), 0);
        assert_eq!(score_after(&[(opens, 4096, 9), (closes, 4096, 1)]), 0);
        assert_eq!(
            score_after(&[(opens, 4096, 9), (closes_streamed, 4096, 1)]),
            1
        );
        assert_eq!(score_after(&[(closes_streamed, 4096, 1)]), 1);
    }

    #[test]
    fn any_gauge_can_judge_any_payload() {
        for (score, len) in [(i8::MIN, 0), (i8::MAX, 1), (0, 2 * SAMPLE + 1)] {
            let gauge = Gauge::default();
            gauge.score.store(score, Relaxed);
            for transit in [Transit(u8::MAX), Transit(Transit::CLOSES_TRIAL)] {
                gauge.judge(transit, &vec![1; len]);
            }
            assert!((FIRM[0]..=FIRM[1]).contains(&gauge.score.into_inner()));
        }
    }
}
