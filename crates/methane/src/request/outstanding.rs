//! Tasks that have to end before something closes, whether or not the program waits for them.

use parking_lot::Mutex;

use super::{Started, is_pending};
use crate::runtime::device;

/// The collectives and file accesses whose requests were dropped, and the agreements, which have
/// none. The last world or session waits for them.
pub(crate) static UNATTENDED: Outstanding = Outstanding::new();

/// Tasks that may not be over. Unlike a transfer, a task can be asked after it has been finished.
pub(crate) struct Outstanding(Mutex<Vec<Started>>);

impl Outstanding {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Costs constant time on average, since it sweeps only a list that is full.
    pub fn add(&self, task: &Started) {
        if !is_pending(task) {
            return;
        }
        let mut tasks = self.0.lock();
        if tasks.len() == tasks.capacity() {
            tasks.retain(is_pending);
            let len = tasks.len();
            tasks.reserve(len);
        }
        tasks.push(task.clone());
    }

    /// Blocks until those that have been added so far are over.
    pub fn wait(&self) {
        let tasks = self.0.lock().clone();
        for task in tasks {
            task.wait_while_pending(device());
        }
    }
}
