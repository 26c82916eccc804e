//! Groups: ordered sets of processes.

use std::sync::{Arc, OnceLock};

use methane_device::{ProcessId, RankMap};

use crate::coll::Locality;

/// An ordered set of processes. Clones share one rank map.
#[derive(Clone, Debug, Default)]
pub struct Group(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    map: RankMap,
    locality: OnceLock<Locality>,
}

impl Group {
    /// The group of a map's processes.
    pub fn new(map: RankMap) -> Self {
        Self(Arc::new(Inner {
            map,
            locality: OnceLock::new(),
        }))
    }

    /// From its ranks to processes.
    #[inline]
    pub fn map(&self) -> &RankMap {
        &self.0.map
    }

    /// How it lies on its nodes, given this process's rank in it.
    #[inline]
    pub(crate) fn locality(&self, rank: usize) -> &Locality {
        self.0
            .locality
            .get_or_init(|| Locality::of(self.map(), rank))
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
