//! Groups: ordered sets of processes.

use std::sync::Arc;

use methane_device::{ProcessId, RankMap};

/// An ordered set of processes. Clones share one rank map.
#[derive(Clone, Debug, Default)]
pub struct Group(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    map: RankMap,
}

impl Group {
    /// The group of a map's processes.
    pub fn new(map: RankMap) -> Self {
        Self(Arc::new(Inner { map }))
    }

    /// From its ranks to processes.
    #[inline]
    pub fn map(&self) -> &RankMap {
        &self.0.map
    }

    /// How many processes it has.
    #[inline]
    pub fn size(&self) -> usize {
        self.map().len()
    }

    /// The rank of a process, if it is a member.
    pub fn rank_of(&self, process: ProcessId) -> Option<usize> {
        self.map().rank_of(process)
    }
}
