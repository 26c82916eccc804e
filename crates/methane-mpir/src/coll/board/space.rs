//! The accounts of a rank's space on a board. The lowest room that is free is used first, so that
//! it stays in the caches, and pages are touched only if the traffic needs them.

use std::collections::VecDeque;
use std::ops::Range;

use methane_device::cache::LINE;

/// A space is many short granules, of which data may take several in a row, and then two long ones.
const GRANULE: usize = 16 << 10;
const SHORT: usize = u128::BITS as usize - 2;
const LONG_GRANULES: u128 = 0b11 << SHORT;

/// The most for one call.
pub const LONGEST: usize = 4 << 20;
pub const SPACE: usize = SHORT * GRANULE + 2 * LONGEST;

/// Where in the space a granule starts.
#[inline(always)]
fn start_of(granule: usize) -> usize {
    let short = granule.min(SHORT);
    short * GRANULE + (granule - short) * LONGEST
}

#[derive(Default)]
pub struct Space {
    /// A bit for each granule that is taken.
    taken: u128,
    /// The calls that took them, oldest first.
    loans: VecDeque<(u64, u128)>,
    /// What the latest has left of its room, if that is one short granule.
    rest: Range<usize>,
}

impl Space {
    /// The oldest call that has room.
    #[inline(always)]
    pub fn oldest(&self) -> Option<u64> {
        self.loans.front().map(|&(call, _)| call)
    }

    /// Frees the room of the calls before this one.
    #[inline(always)]
    pub fn free_before(&mut self, end: u64) {
        while let Some((_, granules)) = self.loans.pop_front_if(|&mut (call, _)| call < end) {
            self.taken &= !granules;
        }
    }

    /// Takes room for 1 to [`LONGEST`] bytes, and gives its start.
    #[inline(always)]
    pub fn take(&mut self, call: u64, len: usize) -> Option<u32> {
        // A third of the short ones always fits on one side of what the call before has taken.
        let (count, free) = match len.div_ceil(GRANULE) {
            count if count <= SHORT / 3 => (count, !self.taken & !LONG_GRANULES),
            _ => (1, !self.taken & LONG_GRANULES),
        };
        let starts = (1..count).fold(free, |starts, _| starts & starts >> 1);
        let first = (starts != 0).then(|| starts.trailing_zeros())?;
        let granules = ((1 << count) - 1) << first;
        self.taken |= granules;
        self.loans.push_back((call, granules));
        let start = start_of(first as usize);
        self.rest = start + len.next_multiple_of(LINE)..start + GRANULE;
        Some(start as u32)
    }

    /// The same, if the latest call has left enough. This one then takes over its loan.
    #[inline(always)]
    pub fn take_rest(&mut self, call: u64, len: usize) -> Option<u32> {
        let (holder, _) = self.loans.back_mut().filter(|_| len <= self.rest.len())?;
        let start = self.rest.start;
        (*holder, self.rest.start) = (call, start + len.next_multiple_of(LINE));
        Some(start as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loans_never_overlap_and_the_call_before_never_blocks_one() {
        let (mut random, mut space) = (fastrand::Rng::with_seed(1), Space::default());
        let mut live = Vec::<(u64, Range<usize>)>::new();
        for call in 0..20_000 {
            let len = random.usize(1..=LONGEST).div_ceil(1 << random.u32(..16));
            let start = loop {
                if let Some(start) = space.take_rest(call, len).or_else(|| space.take(call, len)) {
                    break start as usize;
                }
                let oldest = space.oldest().unwrap();
                assert!(
                    oldest + 1 < call,
                    "it would have to wait for its own readers"
                );
                space.free_before(oldest + 1);
                live.retain(|&(call, _)| call > oldest);
            };
            assert!(start + len <= SPACE);
            assert!(
                live.iter()
                    .all(|(_, it)| it.end <= start || start + len <= it.start)
            );
            live.push((call, start..start + len));
        }
    }
}
