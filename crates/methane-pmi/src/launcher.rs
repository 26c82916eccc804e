//! What the client needs of each kind of launcher.

use std::os::fd::BorrowedFd;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::protocol::Seat;
use crate::{Birth, Command, Job, Notice, Placement, Result};

/// A connection to one kind of launcher.
pub(crate) trait Launcher: Send + Sync {
    /// The launcher's name, for people.
    fn name(&self) -> &'static str;

    /// This process's place in the job.
    fn seat(&self) -> Seat;

    /// The job's identity and placement. It is asked once, and may wait for every rank to ask.
    fn world(&self) -> Result<(Job, Placement)>;

    /// Publishes `card` and waits until every rank has done so.
    fn exchange(&self, card: &[u8]) -> Result<()>;

    /// The card that `rank` gave to the latest exchange.
    fn card(&self, rank: u32) -> Result<Vec<u8>>;

    /// Has `message` shown and asks for the job to end. The caller exits afterwards.
    fn abort(&self, status: u8, message: &str);

    /// The CPUs that the ranks on this node have between them, where the seat does not say.
    fn usable_cpus(&self, _placement: &Placement) -> Option<usize> {
        None
    }

    /// Starts a new world, if this launcher can.
    fn spawn(&self, _commands: &[Command]) -> Option<Birth> {
        None
    }

    fn finalize(&self) {}

    fn testify(&self, _testimony: crate::testimony::Testimony) {}

    fn census(&self) -> Option<u64> {
        None
    }

    fn set_active(&self, _active: bool) {}

    fn notice_fd(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn take_notices(&self) -> Result<Vec<Notice>> {
        Ok(Vec::new())
    }
}

/// Locks `mutex` even after a panic elsewhere, since a rank must always be able to abort.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Shows an abort's message, for launchers that do not.
pub(crate) fn show(message: &str) {
    if !message.is_empty() {
        let line = format!("{}\n", message.trim_end());
        // One write keeps the line whole. Nothing can be done about a failure.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }
}
