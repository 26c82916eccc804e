//! Makes room for the descriptors that a node's ranks need.

use std::io;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{self, Resource};

fn needed(ranks: usize) -> u64 {
    3 * ranks as u64 + 32
}

/// Raises the limit on descriptors if `ranks` ranks need it.
pub(super) fn reserve(ranks: usize) -> io::Result<()> {
    let needed = needed(ranks);
    let mut limit = process::getrlimit(Resource::Nofile);
    if let Some(most) = limit.maximum.filter(|&most| most < needed) {
        return Err(io::Error::other(format!(
            "{ranks} ranks need {needed} descriptors, and the limit (ulimit -Hn) is {most}"
        )));
    }
    if limit.current.is_some_and(|current| current < needed) {
        limit.current = Some(limit.maximum.unwrap_or(u64::MAX).min(2 * needed));
        process::setrlimit(Resource::Nofile, limit)?;
    }
    Ok(())
}

/// Has the kernel grow its table of descriptors now, if it can. Once a process has threads, each
/// doubling of the table waits for an RCU grace period, which takes tens of milliseconds.
pub(crate) fn grow_table(ranks: usize) {
    if reserve(ranks).is_ok() {
        let _ = fcntl_dupfd_cloexec(io::stderr(), needed(ranks) as i32 - 1);
    }
}
