//! The root of a collective.

use super::Team;
use crate::{Comm, Error, Result, ensure, error};

/// The rank at which a collective starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// This rank, which on an intercommunicator is in the other group.
    Rank(usize),
    /// `MPI_ROOT`: on an intercommunicator, this process.
    Here,
    /// `MPI_PROC_NULL`: on an intercommunicator, another process of this group.
    Null,
}

impl From<usize> for Root {
    #[inline(always)]
    fn from(rank: usize) -> Self {
        Self::Rank(rank)
    }
}

impl Root {
    /// Whether it is this process. Fails if it is no root for this communicator.
    #[inline(always)]
    pub fn is_here_in(self, comm: &Comm) -> Result<bool> {
        self.check_among(comm.rank(), comm.peers().size(), comm.is_inter())
    }

    /// Whether it is this process, which is `rank` of its group.
    #[inline(always)]
    pub fn is_here(self, rank: usize, inter: bool) -> bool {
        self == if inter { Self::Here } else { Self::Rank(rank) }
    }

    /// Checks it, and says whether it is this process.
    #[inline(always)]
    pub(super) fn check(self, team: &Team<'_>) -> Result<bool> {
        self.check_among(team.rank(), team.peer_count(), team.is_inter())
    }

    #[inline(always)]
    fn check_among(self, rank: usize, peers: usize, inter: bool) -> Result<bool> {
        match self {
            Self::Rank(root) if root < peers => {}
            Self::Here | Self::Null if inter => {}
            _ => return Err(self.invalid(peers)),
        }
        Ok(self.is_here(rank, inter))
    }

    /// Checks that a rank which is not the root has a buffer, if it takes part.
    #[inline(always)]
    pub(super) fn check_leaf(self, has_buffer: bool) -> Result<()> {
        ensure!(
            has_buffer || self == Self::Null,
            Buffer,
            "only the root may pass MPI_IN_PLACE"
        );
        Ok(())
    }

    /// The root's rank, if the collective is within one group.
    #[inline(always)]
    pub(super) fn within(self, team: &Team<'_>) -> Option<usize> {
        match self {
            Self::Rank(rank) if !team.is_inter() => Some(rank),
            _ => None,
        }
    }

    #[cold]
    fn invalid(self, size: usize) -> Error {
        match self {
            Self::Rank(rank) => error!(Root, "the root is {rank}, but there are {size} ranks"),
            _ => error!(
                Root,
                "MPI_ROOT and MPI_PROC_NULL are roots only on an intercommunicator"
            ),
        }
    }
}
