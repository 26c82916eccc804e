//! Sets of hardware threads.

use std::collections::BTreeSet;
use std::fmt;

use rustix::thread;

/// Hardware threads, by the kernel's numbers. It displays as a list of ranges: `0-3,8`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuSet(BTreeSet<u32>);

impl CpuSet {
    /// The CPUs that the calling thread is bound to now.
    pub fn binding() -> Self {
        let Ok(mask) = thread::sched_getaffinity(None) else {
            return (0..crate::usable_cpus() as u32).collect();
        };
        let cpus = (0..thread::CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu));
        cpus.map(|cpu| cpu as u32).collect()
    }

    /// The set as `sched_setaffinity` takes it.
    pub fn to_mask(&self) -> thread::CpuSet {
        let mut mask = thread::CpuSet::new();
        let cpus = self.iter().map(|cpu| cpu as usize);
        for cpu in cpus.filter(|&cpu| cpu < thread::CpuSet::MAX_CPU) {
            mask.set(cpu);
        }
        mask
    }

    /// The CPUs, in increasing order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    /// How many CPUs there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every CPU of `other` is in this set.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }

    /// The CPUs that are in both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        Self(&self.0 & &other.0)
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        Self(cpus.into_iter().collect())
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cpus: Vec<_> = self.iter().collect();
        let ranges = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&ranges.collect::<Vec<_>>().join(","))
    }
}
