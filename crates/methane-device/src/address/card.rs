//! What a process publishes so that others can reach it.

use methane_transport::Error;
use serde::{Deserialize, Serialize};

/// A host, as seen by the collectives. All processes agree on it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Node {
    /// Equal for processes on one host, whichever world they are in.
    pub id: u64,
    /// The usable cores, if the process's world has more ranks there than that. Otherwise zero.
    pub crowded_cpus: u32,
}

impl Node {
    /// Whether the process's world has more ranks there than usable cores.
    #[inline(always)]
    pub fn is_crowded(self) -> bool {
        self.crowded_cpus > 0
    }
}

/// One process's node and addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    /// Where it runs.
    pub node: Node,
    /// Each of its transports by name, with its address there.
    pub addresses: Vec<(String, Vec<u8>)>,
}

impl Card {
    /// Its address on the transport of this name.
    pub fn address(&self, transport: &str) -> Option<&[u8]> {
        let (_, address) = self.addresses.iter().find(|(name, _)| name == transport)?;
        Some(address)
    }

    /// Its form in a message.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("writing to a vector cannot fail")
    }

    /// The inverse of [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        postcard::from_bytes(bytes).map_err(|_| Error::Malformed("address card"))
    }
}
