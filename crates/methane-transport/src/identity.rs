//! Names for processes.

use std::fmt;

/// Names a set of processes that were started together. It is drawn at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorldId(pub u64);

/// Names one process, with the same meaning everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId {
    /// The world in which it was started.
    pub world: WorldId,
    /// Its rank in that world.
    pub index: u32,
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of world {:016x}", self.index, self.world.0)
    }
}

/// One transport's name for a peer.
///
/// Endpoints count up from zero, so that they can index a vector. A number may be used again after
/// [`Transport::disconnect`](crate::Transport::disconnect).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint(pub u32);

impl Endpoint {
    /// The number, as an index.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
