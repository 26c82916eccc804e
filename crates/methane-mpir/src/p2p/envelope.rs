//! Where a message goes, where it comes from and how it is labelled.

use crate::{Comm, Error, Result, error};

/// A message's label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag(pub(crate) u32);

impl Tag {
    /// The largest tag: `MPI_TAG_UB`.
    pub const MAX: Self = Self(i32::MAX as u32);

    /// The tag of this value, if it is in range.
    #[inline(always)]
    pub fn new(value: i64) -> Result<Self> {
        #[cold]
        fn invalid(value: i64) -> Error {
            error!(Tag, "tag {value} is not between 0 and {}", Tag::MAX.0)
        }
        if (0..=Self::MAX.0.into()).contains(&value) {
            Ok(Self(value as u32))
        } else {
            Err(invalid(value))
        }
    }

    /// Its value.
    #[inline(always)]
    pub fn get(self) -> u32 {
        self.0
    }
}

/// Where a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To this rank.
    Rank(usize),
    /// Nowhere: `MPI_PROC_NULL`.
    Null,
}

/// Where a message comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// From this rank.
    Rank(usize),
    /// From any: `MPI_ANY_SOURCE`.
    Any,
    /// From nowhere: `MPI_PROC_NULL`.
    Null,
}

macro_rules! from_ranks {
    ($($end:ident),*) => {$(
        impl From<usize> for $end {
            #[inline(always)]
            fn from(rank: usize) -> Self {
                Self::Rank(rank)
            }
        }

        impl From<Option<usize>> for $end {
            #[inline(always)]
            fn from(rank: Option<usize>) -> Self {
                rank.map_or(Self::Null, Self::Rank)
            }
        }
    )*};
}

from_ranks!(Destination, Source);

impl Comm {
    /// Checks that one of its [peers](Self::peers) has this rank.
    #[inline(always)]
    pub fn check_rank(&self, rank: usize) -> Result<usize> {
        #[cold]
        fn invalid(comm: &Comm, rank: usize) -> Error {
            let group = if comm.is_inter() {
                "remote group"
            } else {
                "communicator"
            };
            // A negative rank from C arrives wrapped round, and is shown as it was given.
            let (rank, size) = (rank as isize, comm.peers().size());
            error!(Rank, "there is no rank {rank} in a {group} of {size}")
        }
        if rank < self.peers().size() {
            Ok(rank)
        } else {
            Err(invalid(self, rank))
        }
    }

    /// The rank to send to, if there is one.
    #[inline(always)]
    pub(crate) fn check_destination(&self, to: Destination) -> Result<Option<usize>> {
        match to {
            Destination::Rank(rank) => self.check_rank(rank).map(Some),
            Destination::Null => {
                std::hint::cold_path();
                Ok(None)
            }
        }
    }

    /// The source as a channel takes it, unless there is nothing to receive.
    #[inline(always)]
    pub(crate) fn check_source(&self, from: Source) -> Result<Option<Option<usize>>> {
        match from {
            Source::Rank(rank) => Ok(Some(Some(self.check_rank(rank)?))),
            Source::Any => Ok(Some(None)),
            Source::Null => {
                std::hint::cold_path();
                Ok(None)
            }
        }
    }
}
