//! How a transport fails.

use std::io;

/// Why a transport cannot start, or cannot reach a peer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The peer's process ended, or its host was lost, before it closed its transport.
    #[error("the process is gone")]
    PeerLost,
    /// No connection could be made. The text lists what was tried.
    #[error("unreachable: {0}")]
    Unreachable(String),
    /// An address or a peer's bytes made no sense.
    #[error("malformed {0}")]
    Malformed(&'static str),
    /// The transport cannot run on this machine or with these settings.
    #[error("{0}")]
    Unavailable(String),
    /// A [direct](crate::Direct) transfer cannot reach one of its buffers, though its owner may.
    /// Both sides are told so, and the message then goes in frames.
    #[error("the system cannot copy this memory for another process")]
    Uncopyable,
    /// The operating system refused something.
    #[error("cannot {action}: {source}")]
    System {
        /// What was being done, such as "map a peer's memory".
        action: &'static str,
        /// The refusal.
        source: io::Error,
    },
}

impl Error {
    /// For `map_err`: names the action that a system call was part of.
    pub fn during<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |source| Self::System {
            action,
            source: source.into(),
        }
    }
}
