//! The labels of messages, and what a receive reports.

use methane_mpir::{Source, ensure};

use crate::{Element, Result};

/// The tag that a receive or a probe accepts. A `u32` converts to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// Only this one.
    Is(u32),
    /// Any: `MPI_ANY_TAG`.
    Any,
}

impl Tag {
    /// The largest tag that a message may have.
    pub const MAX: u32 = i32::MAX as u32;

    #[inline(always)]
    pub(crate) fn checked(self) -> Result<Option<methane_mpir::Tag>> {
        match self {
            Self::Is(tag) => checked(tag).map(Some),
            Self::Any => Ok(None),
        }
    }
}

#[inline(always)]
pub(crate) fn checked(tag: u32) -> Result<methane_mpir::Tag> {
    methane_mpir::Tag::new(tag.into())
}

impl From<u32> for Tag {
    #[inline(always)]
    fn from(tag: u32) -> Self {
        Self::Is(tag)
    }
}

/// The message that was received, or that a probe saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub(crate) methane_mpir::Status);

impl Status {
    pub(crate) const EMPTY: Self = Self(methane_mpir::Status::EMPTY);

    /// The sender's rank, which serves as the destination of a reply. There is none after a
    /// receive from [`Source::Null`].
    pub fn source(&self) -> Option<usize> {
        match self.0.source {
            Source::Rank(rank) => Some(rank),
            Source::Any | Source::Null => None,
        }
    }

    /// The tag, or zero if there was no message.
    pub fn tag(&self) -> u32 {
        self.0.tag.unwrap_or_default().get()
    }

    /// The length of the data, without padding.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// How many `T`s the data makes. It is an error if the last is not whole.
    pub fn count<T: Element>(&self) -> Result<usize> {
        let (bytes, size) = (self.bytes(), T::datatype().size());
        let name = std::any::type_name::<T>();
        ensure!(
            bytes.is_multiple_of(size),
            Type,
            "a message of {bytes} bytes is no whole number of {name}, which has {size}"
        );
        Ok(bytes.checked_div(size).unwrap_or(0))
    }
}
