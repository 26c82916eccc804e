//! The tags of a process's partitions. They are given out in a circle, past those still in use.
//!
//! The partitions of a freed send may not have been received yet, so its tags rest until the
//! numbering has moved on by at least half a lap.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Result, ensure};

/// The tags from 0 to `MPI_TAG_UB`.
const TAGS: usize = 1 << 31;

#[derive(Default)]
pub(crate) struct Numbering(Arc<Mutex<Circle>>);

#[derive(Default)]
struct Circle {
    next: usize,
    /// By first tag. None is empty, and none has `next` strictly inside it.
    taken: BTreeMap<usize, Taken>,
}

struct Taken {
    end: usize,
    /// It is skipped once more, and then forgotten.
    is_freed: bool,
}

/// Consecutive tags that no other send has while this lives.
pub(crate) struct Numbers {
    pub first: usize,
    /// `None` if there are no tags.
    circle: Option<Arc<Mutex<Circle>>>,
}

impl Numbering {
    pub fn take(&self, count: usize) -> Result<Numbers> {
        let (first, circle) = match count {
            0 => (0, None),
            _ => (self.0.lock().take(count)?, Some(self.0.clone())),
        };
        Ok(Numbers { first, circle })
    }
}

impl Circle {
    fn take(&mut self, count: usize) -> Result<usize> {
        let mut laps = 0;
        loop {
            let (first, end) = (self.next, self.next + count);
            if let Some((&start, taken)) = self.taken.range(first..end).next() {
                self.next = taken.end;
                if taken.is_freed {
                    self.taken.remove(&start);
                }
            } else if end <= TAGS {
                let is_freed = false;
                self.taken.insert(first, Taken { end, is_freed });
                self.next = end;
                return Ok(first);
            } else {
                (self.next, laps) = (0, laps + 1);
                // The rest of one lap, one that forgets what was freed, and one that finds no gap.
                ensure!(
                    laps < 3,
                    NoMem,
                    "other partitioned sends leave no room for {count} more partitions"
                );
            }
        }
    }

    fn free(&mut self, first: usize) {
        let distance = (first + TAGS - self.next) % TAGS;
        if distance >= TAGS / 2 {
            self.taken.remove(&first);
        } else if let Some(taken) = self.taken.get_mut(&first) {
            taken.is_freed = true;
        }
    }
}

impl Drop for Numbers {
    fn drop(&mut self) {
        if let Some(circle) = &self.circle {
            circle.lock().free(self.first);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EIGHTH: usize = TAGS / 8;

    /// The eighths at which the next sends begin, if each has one and is freed at once.
    fn passing(numbering: &Numbering, sends: usize) -> Vec<usize> {
        Vec::from_iter((0..sends).map(|_| numbering.take(EIGHTH).unwrap().first / EIGHTH))
    }

    #[test]
    fn tags_are_skipped_while_in_use_and_just_after() {
        let numbering = Numbering::default();
        let (none, kept) = (numbering.take(0), numbering.take(EIGHTH + 1));
        drop(none);
        assert_eq!(passing(&numbering, 12), [1, 2, 3, 4, 5, 6].repeat(2));
        drop(kept);
        assert_eq!(passing(&numbering, 7), [1, 2, 3, 4, 5, 6, 0]);
    }

    #[test]
    fn a_full_circle_refuses_until_a_send_is_freed() {
        for freed in 0..8 {
            let numbering = Numbering::default();
            let mut sends = Vec::from_iter((0..8).map(|_| numbering.take(EIGHTH).unwrap()));
            assert!(numbering.take(1).is_err());
            sends.remove(freed);
            assert_eq!(passing(&numbering, 1), [freed]);
        }
    }
}
