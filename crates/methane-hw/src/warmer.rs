//! Fetching a receive's buffer while its message is awaited.
//!
//! A program that has computed since it last used the buffer has pushed it out of the caches. To
//! get it back then takes longer than the copy, unless that is done in time that is spare anyway.

use crate::cache::{LINE, prepare_later_write};

/// What is asked for at a time, and so by how much it can delay a message that has come.
const STEP: usize = 1 << 10;

/// The bytes that are still to be fetched. It never touches them, so they need not be valid.
#[derive(Clone, Copy, Debug, Default)]
pub struct Warmer {
    next: usize,
    end: usize,
}

impl Warmer {
    /// One for `len` bytes at `start`.
    #[inline(always)]
    pub fn new(start: *const u8, len: usize) -> Self {
        Self {
            next: start.addr(),
            end: start.addr().wrapping_add(len),
        }
    }

    /// Whether it has asked for everything.
    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.next >= self.end
    }

    /// Asks for the next few lines.
    #[inline(always)]
    pub fn step(&mut self) {
        let end = self.end.min(self.next.saturating_add(STEP));
        while self.next < end {
            prepare_later_write(std::ptr::without_provenance::<u8>(self.next));
            self.next = (self.next | (LINE - 1)).saturating_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_a_step_for_each_kibibyte_at_any_address() {
        let steps = |start: usize, len| {
            let mut warmer = Warmer::new(std::ptr::without_provenance(start), len);
            std::iter::from_fn(|| (!warmer.is_done()).then(|| warmer.step())).count()
        };
        assert_eq!(steps(0, 0), 0);
        assert_eq!(steps(63, 2), 1);
        assert_eq!(steps(4096, 3 * STEP + 1), 4);
        assert_eq!(steps(usize::MAX - 100, 100), 1);
    }
}
