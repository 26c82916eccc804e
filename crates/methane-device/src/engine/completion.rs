//! How a transfer ends.

use std::sync::Arc;

use methane_transport::ProcessId;

use super::RequestId;
use super::wire::Mark;

/// Why a transfer failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The message was longer than the buffer, which holds its start.
    #[error("a message of {sent} bytes does not fit a buffer of {room}")]
    Truncated {
        /// The message's length.
        sent: usize,
        /// The buffer's length.
        room: usize,
    },
    /// The message ended inside a basic element, so it was sent with other types. This is seen
    /// only in a buffer with holes: a contiguous one is kept without its datatype.
    #[error("a message of {0} bytes ends inside an element of the receive's datatype")]
    Mismatched(usize),
    /// The other process has died or cannot be reached.
    #[error("{process} is lost: {cause}")]
    Lost {
        /// The other process.
        process: ProcessId,
        /// How that became known.
        cause: Arc<str>,
    },
    /// A process that might have sent to this receive from any source is lost. Waiting for the
    /// request by id leaves it posted.
    #[error(
        "a process that might have been the source has failed, and that is not yet acknowledged"
    )]
    WildcardPending,
    /// As `WildcardPending`, but the receive or probe is over.
    #[error(
        "a process that might have been the source has failed, and that is not yet acknowledged"
    )]
    Wildcard,
    /// The context is revoked.
    #[error("the communicator has been revoked")]
    Revoked,
    /// The two sides are alive, but the transport could not move the data.
    #[error("{0}")]
    Transport(Arc<str>),
    /// A [`Routine`](crate::Routine) failed.
    #[error("{message}")]
    Routine {
        /// The kind of failure, in the numbering of whoever started it.
        kind: u8,
        /// What went wrong.
        message: Box<str>,
    },
    /// The table of requests is full.
    #[error("more than {} sends and receives are pending", RequestId::LIMIT)]
    TooManyRequests,
}

/// How a transfer ended. Source, tag, length and mark mean something only for a receive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    /// The sender's rank.
    pub source: u32,
    /// The message's tag.
    pub tag: u32,
    /// The bytes stored.
    pub len: usize,
    /// What the sender marked the message with.
    pub mark: Mark,
    /// Whether it was cancelled, and so moved nothing.
    pub cancelled: bool,
    /// The number that it was started with.
    pub cookie: u32,
    /// What went wrong, if anything.
    pub fault: Option<Box<Fault>>,
}

impl Completion {
    /// Moves it out a field at a time, which keeps it in registers. A copy of the whole would read
    /// across the writes that have just filled it in, and stall.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Self {
        use std::mem::take;
        Self {
            source: take(&mut self.source),
            tag: take(&mut self.tag),
            len: take(&mut self.len),
            mark: take(&mut self.mark),
            cancelled: take(&mut self.cancelled),
            cookie: take(&mut self.cookie),
            fault: take(&mut self.fault),
        }
    }

    #[cold]
    pub(crate) fn failed(fault: Fault) -> Self {
        Self {
            fault: Some(Box::new(fault)),
            ..Self::default()
        }
    }
}
