//! What can go wrong between a rank and its launcher.

use std::io;

/// The result of a call that may involve the launcher.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure to join a job or to hear from its launcher.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A launcher started this process, but there is no way to reach the other ranks.
    #[error("cannot join the job that {launcher} started: {reason}")]
    CannotJoin {
        /// The launcher's name.
        launcher: &'static str,
        /// Why not, and what to do about it.
        reason: String,
    },
    /// The launcher refused a request or gave an answer that makes no sense.
    #[error("the launcher failed: {0}")]
    Launcher(String),
    /// A card was asked for that nobody has published.
    #[error("rank {0} has published no card")]
    NoCard(u32),
    /// The channel to the launcher broke.
    #[error("lost contact with the launcher: {0}")]
    Io(#[from] io::Error),
}
