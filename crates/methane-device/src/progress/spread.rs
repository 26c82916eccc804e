//! Spreads the ranks of a crowded node evenly over its CPUs, without binding them.
//!
//! Ranks that keep yielding to each other always look busy and warm in the cache, so the kernel
//! leaves them where they happen to be, often all on one CPU. So each rank has a CPU of its own
//! choosing, and steps back to it once it has yielded many times elsewhere. The kernel stays free
//! to move it, and if it keeps doing so the rank insists less and less.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The yields between two looks at the CPU, at first and at most.
const EAGER: u32 = 32;
const RESIGNED: u32 = 1 << 16;

/// A process's place among those of its job on its node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// How many come before it.
    pub index: usize,
    /// How many there are.
    pub of: usize,
    /// How many CPUs they have the time of.
    pub cpus: usize,
}

/// Only hints are kept, so threads may race on them.
pub(crate) struct Spread {
    place: Place,
    interval: AtomicU32,
    until_look: AtomicU32,
    /// The CPU last chosen.
    home: AtomicU32,
}

impl Spread {
    pub fn new(place: Place) -> Self {
        Self {
            place,
            interval: AtomicU32::new(EAGER),
            until_look: AtomicU32::new(EAGER),
            home: AtomicU32::new(u32::MAX),
        }
    }

    /// Notes a yield that soon came back.
    #[inline]
    pub fn note_yield(&self) {
        match self.until_look.load(Relaxed).checked_sub(1) {
            Some(fewer) => self.until_look.store(fewer, Relaxed),
            None => self.look(),
        }
    }

    /// Notes a sleep. A rank wakes on whichever CPU is idle, which says nothing against its home.
    pub fn note_absence(&self) {
        self.interval.store(EAGER, Relaxed);
        self.until_look.fetch_min(EAGER, Relaxed);
    }

    #[cold]
    fn look(&self) {
        let interval = self.interval.load(Relaxed);
        let interval = if sched_getcpu() == self.home.load(Relaxed) as usize {
            (interval - interval / 8).max(EAGER)
        } else {
            self.go_home();
            (interval * 2).min(RESIGNED)
        };
        self.interval.store(interval, Relaxed);
        self.until_look.store(interval, Relaxed);
    }

    fn go_home(&self) -> Option<()> {
        let allowed = sched_getaffinity(None).ok()?;
        let cpus: Vec<_> = (0..CpuSet::MAX_CPU)
            .filter(|&cpu| allowed.is_set(cpu))
            .collect();
        let home = home_among(&cpus, self.place)?;
        self.home.store(home as u32, Relaxed);
        let mut only = CpuSet::new();
        only.set(home);
        sched_setaffinity(None, &only).ok()?;
        sched_setaffinity(None, &allowed).ok()
    }
}

/// There is none if the CPUs would do for all, as when a quota is what crowds the ranks.
fn home_among(cpus: &[usize], Place { index, of, .. }: Place) -> Option<usize> {
    (of > cpus.len()).then(|| cpus[index % cpus.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ranks_that_outnumber_their_cpus_are_dealt_out() {
        let homes =
            |of| (0..of).map(move |index| home_among(&[2, 5], Place { index, of, cpus: 1 }));
        assert!(homes(5).eq([2, 5, 2, 5, 2].map(Some)));
        assert!(homes(2).eq([None, None]));
    }

    #[test]
    fn a_thread_is_left_unbound() {
        let before = sched_getaffinity(None).unwrap();
        let spread = Spread::new(Place {
            index: 1,
            of: 9999,
            cpus: 1,
        });
        (0..=EAGER).for_each(|_| spread.note_yield());
        assert!(before.is_set(spread.home.load(Relaxed) as usize));
        assert_eq!(sched_getaffinity(None).unwrap(), before);
    }
}
