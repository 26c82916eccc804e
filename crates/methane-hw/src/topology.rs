//! The hardware tree as plain data: for each level, the CPUs of each of its objects.

use crate::CpuSet;

/// A kind of object in the tree, from the largest to the smallest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// The whole machine.
    Machine,
    /// A processor package, or socket.
    Package,
    /// The CPUs nearest to one NUMA node.
    Numa,
    /// A level 3 cache.
    L3,
    /// A level 2 cache.
    L2,
    /// A level 1 data cache.
    L1,
    /// A core.
    Core,
    /// A hardware thread.
    Thread,
}

/// What hwloc calls each level, followed by the other names that launchers use.
const NAMES: [&[&str]; Level::ALL.len()] = [
    &["Machine", "node", "board"],
    &["Package", "socket"],
    &["NUMANode", "numa"],
    &["L3Cache", "l3"],
    &["L2Cache", "l2"],
    &["L1Cache", "l1", "l1dcache"],
    &["Core"],
    &["PU", "hwthread", "thread"],
];

impl Level {
    /// Every level, from the largest.
    pub const ALL: [Self; 8] = [
        Self::Machine,
        Self::Package,
        Self::Numa,
        Self::L3,
        Self::L2,
        Self::L1,
        Self::Core,
        Self::Thread,
    ];

    /// hwloc's name for it.
    pub fn name(self) -> &'static str {
        NAMES[self as usize][0]
    }

    /// The level with this name, in any case. Besides hwloc's names there are `socket`, `numa`,
    /// `l3`, `hwthread` and the like.
    pub fn named(name: &str) -> Option<Self> {
        let is_it = |known: &&str| known.eq_ignore_ascii_case(name);
        (Self::ALL.into_iter()).find(|&level| NAMES[level as usize].iter().any(is_it))
    }
}

/// A machine's hardware. The objects of each level are in the tree's order, so neighbours in the
/// list are near each other. A level that the machine lacks is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    pub(crate) levels: [Vec<CpuSet>; Level::ALL.len()],
    pub(crate) usable: CpuSet,
}

impl Topology {
    /// Reads this machine's tree, which takes a few milliseconds with the feature `hwloc`.
    /// Without it, or if hwloc fails, the tree is [flat](Self::flat).
    pub fn load() -> Self {
        #[cfg(feature = "hwloc")]
        if let Some(topology) = crate::hwloc::load() {
            return topology;
        }
        Self::flat(CpuSet::binding())
    }

    /// A machine in which each of `cpus` is a core.
    pub fn flat(cpus: CpuSet) -> Self {
        let each = Vec::from_iter(cpus.iter().map(|cpu| CpuSet::from_iter([cpu])));
        Self::of([
            (Level::Machine, vec![cpus]),
            (Level::Core, each.clone()),
            (Level::Thread, each),
        ])
    }

    /// A machine with the given objects at some levels. All of its CPUs are usable.
    pub fn of(objects: impl IntoIterator<Item = (Level, Vec<CpuSet>)>) -> Self {
        let mut levels: [Vec<CpuSet>; _] = Default::default();
        for (level, objects) in objects {
            levels[level as usize] = objects;
        }
        let usable = levels.iter().flatten().flat_map(CpuSet::iter).collect();
        Self { levels, usable }
    }

    /// The CPUs that the loading thread was bound to; on a synthetic machine, all of them.
    pub fn usable(&self) -> &CpuSet {
        &self.usable
    }

    /// The CPUs of each object at `level`, usable or not.
    pub fn objects(&self, level: Level) -> &[CpuSet] {
        &self.levels[level as usize]
    }

    /// The index of the one object at `level` that holds all of `cpus`.
    pub fn containing(&self, level: Level, cpus: &CpuSet) -> Option<usize> {
        let objects = self.objects(level);
        let index = objects.iter().position(|object| object.contains(cpus));
        index.filter(|_| !cpus.is_empty())
    }
}
