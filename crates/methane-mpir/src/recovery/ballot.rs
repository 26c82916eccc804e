//! What an agreement is about, and its messages.

use serde::{Deserialize, Serialize};

use crate::{Error, Group, Result, error};

/// A set of ranks, which takes no room while it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ranks(Vec<u8>);

impl Ranks {
    pub fn contains(&self, rank: usize) -> bool {
        self.0
            .get(rank / 8)
            .is_some_and(|byte| byte >> (rank % 8) & 1 == 1)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len() * 8).filter(|&rank| self.contains(rank))
    }

    fn combine(&mut self, other: &Self, op: fn(u8, u8) -> u8) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        let others = other.0.iter().chain(std::iter::repeat(&0));
        self.0
            .iter_mut()
            .zip(others)
            .for_each(|(own, other)| *own = op(*own, *other));
    }
}

impl Extend<usize> for Ranks {
    fn extend<I: IntoIterator<Item = usize>>(&mut self, ranks: I) {
        for rank in ranks {
            self.0.resize(self.0.len().max(rank / 8 + 1), 0);
            self.0[rank / 8] |= 1 << (rank % 8);
        }
    }
}

/// The votes of some members, combined. To count one twice changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ballot {
    /// The flags of each group, joined by bitwise AND.
    pub flags: [u32; 2],
    /// The members that some voter knew to have failed.
    pub failed: Ranks,
    /// The failures that every voter had acknowledged.
    pub acknowledged: Ranks,
}

impl Ballot {
    pub fn merge(&mut self, other: &Self) {
        self.flags = [0, 1].map(|side| self.flags[side] & other.flags[side]);
        self.failed.combine(&other.failed, |own, other| own | other);
        self.acknowledged
            .combine(&other.acknowledged, |own, other| own & other);
    }

    /// The most bytes that a message about `size` members takes.
    pub fn message_limit(size: usize) -> usize {
        2 * size.div_ceil(8) + 32
    }
}

/// How far a subtree has come. Each stage implies the ones before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Stage {
    /// Upwards: all of it has voted, and this is their ballot.
    Voted,
    /// This ballot is the decision.
    Decided,
    /// Upwards: all of it has the decision. Downwards: everybody has, so nobody need stay.
    Settled,
}

/// What every survivor of an agreement gets.
#[derive(Clone, Debug)]
pub struct Agreed {
    /// The bitwise AND of the flags of those who took part: the remote ones, if there are any.
    pub flag: u32,
    /// The members that anybody knew to have failed, with all who did not take part.
    pub failed: Group,
    /// Whether every member had acknowledged each of those failures beforehand.
    pub acknowledged: bool,
}

impl Agreed {
    /// The error that `MPIX_Comm_agree` raises, on all members or on none.
    pub fn result(&self) -> Result<(), Error> {
        let count = self.failed.size();
        let unacknowledged = || error!(ProcFailed, "not all of {count} failures are acknowledged");
        self.acknowledged.then_some(()).ok_or_else(unacknowledged)
    }
}
