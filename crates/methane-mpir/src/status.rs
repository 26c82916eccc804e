//! What a finished operation reports.

use methane_device::{Completion, Fault, Probed};

use crate::{Class, Error, Result, Source, Tag};

/// What was received, or what a probe saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The sender.
    pub source: Source,
    /// The tag; `None` is `MPI_ANY_TAG`.
    pub tag: Option<Tag>,
    /// The length of the data.
    pub bytes: usize,
    /// Whether the operation was cancelled.
    pub cancelled: bool,
}

impl Status {
    /// The status of a null or inactive request, and of operations that receive nothing.
    pub const EMPTY: Self = Self {
        source: Source::Any,
        tag: None,
        bytes: 0,
        cancelled: false,
    };

    /// The status of a receive from [`Source::Null`].
    pub const FROM_NULL: Self = Self {
        source: Source::Null,
        ..Self::EMPTY
    };
}

impl From<Probed> for Status {
    fn from(Probed { envelope, len, .. }: Probed) -> Self {
        Self {
            source: Source::Rank(envelope.source as usize),
            tag: Some(Tag(envelope.tag)),
            bytes: len,
            cancelled: false,
        }
    }
}

/// How an operation ended. A failed one has a status too: a truncated receive, say.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Outcome {
    /// What was received.
    pub status: Status,
    /// Whether it worked.
    pub result: Result<()>,
    /// The [cookie](crate::Comm::set_cookie) of its communicator, for a transfer.
    pub cookie: u32,
}

impl Outcome {
    /// Whether this is a receive from any source that is still posted, and so keeps its request.
    #[inline]
    pub fn is_interrupted(&self) -> bool {
        matches!(&self.result, Err(error) if error.class() == Class::ProcFailedPending)
    }

    /// The status, unless the operation failed.
    #[inline]
    pub fn into_result(self) -> Result<Status> {
        self.result.map(|()| self.status)
    }
}

impl From<Status> for Outcome {
    #[inline]
    fn from(status: Status) -> Self {
        Self {
            status,
            result: Ok(()),
            cookie: 0,
        }
    }
}

impl From<Result<()>> for Outcome {
    #[inline]
    fn from(result: Result<()>) -> Self {
        Self {
            status: Status::EMPTY,
            result,
            cookie: 0,
        }
    }
}

impl From<Result<Status>> for Outcome {
    #[inline]
    fn from(result: Result<Status>) -> Self {
        result.map_or_else(|error| Err::<(), _>(error).into(), Self::from)
    }
}

impl From<Completion> for Outcome {
    #[inline(always)]
    fn from(completion: Completion) -> Self {
        #[cold]
        #[expect(clippy::boxed_local, reason = "unboxing here keeps the caller small")]
        fn unbox(fault: Box<Fault>) -> Error {
            Error::from(*fault)
        }
        Self {
            status: Status {
                source: Source::Rank(completion.source as usize),
                tag: Some(Tag(completion.tag)),
                bytes: completion.len,
                cancelled: completion.cancelled,
            },
            result: completion.fault.map_or(Ok(()), |fault| Err(unbox(fault))),
            cookie: completion.cookie,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let class = match fault {
            Fault::Truncated { .. } => Class::Truncate,
            Fault::Mismatched(_) => Class::Type,
            Fault::Lost { .. } | Fault::Wildcard => Class::ProcFailed,
            Fault::WildcardPending => Class::ProcFailedPending,
            Fault::Revoked => Class::Revoked,
            Fault::Transport(_) => Class::Other,
            Fault::Routine { kind, .. } => {
                *Class::ALL.get(usize::from(kind)).unwrap_or(&Class::Other)
            }
            Fault::TooManyRequests => Class::NoMem,
        };
        Self::new(class, fault)
    }
}

impl From<Error> for Box<Fault> {
    #[cold]
    fn from(error: Error) -> Self {
        let (kind, message) = (error.class() as u8, error.message().into());
        Box::new(Fault::Routine { kind, message })
    }
}
