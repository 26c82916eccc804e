//! Sets of hardware threads.

use std::collections::BTreeSet;
use std::fmt;

use rustix::thread;

/// The most that Linux can be built for. It refuses a mask with no room for every CPU that could be
/// plugged in, and the usual one has room for 1,024.
const MOST_CPUS: usize = 8192;

/// Hardware threads, by the kernel's numbers. It displays as a list of ranges: `0-3,8`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuSet(BTreeSet<u32>);

impl CpuSet {
    /// The CPUs that the calling thread is bound to now.
    pub fn binding() -> Self {
        let mut mask = [0_u64; MOST_CPUS / 64];
        let (room, start) = (size_of_val(&mask), mask.as_mut_ptr());
        // SAFETY: the kernel writes at most `room` bytes, and returns how many.
        let written = unsafe { libc::syscall(libc::SYS_sched_getaffinity, 0, room, start) };
        let Ok(bytes) = u32::try_from(written) else {
            return (0..crate::usable_cpus() as u32).collect();
        };
        let is_set = |cpu: &u32| mask[*cpu as usize / 64] >> (cpu % 64) & 1 != 0;
        (0..8 * bytes).filter(is_set).collect()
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
