//! Starting a world. Methane's launcher does it when there is one, and watches the new ranks as it
//! does the first. Otherwise this process is their launcher, and shares their fate.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use methane_job::{Job, Reach};
use methane_pmi::{Command, Newborn};
use parking_lot::{Condvar, Mutex};

use super::chore::{Chore, start_thread};
use crate::{Process, Result, error};

/// How long the death of a child may take to be reported.
const INQUEST: Duration = Duration::from_secs(2);

/// The same if none is known, since a collective may have brought the news at second hand.
const BRIEF_INQUEST: Duration = Duration::from_millis(500);

/// The worlds whose launcher this process is.
#[derive(Default)]
pub(super) struct Children {
    started: AtomicU32,
    running: Mutex<usize>,
    ended: Condvar,
}

impl Process {
    /// Starts a world, and waits until all its ranks have joined it.
    pub(super) fn start_world(&self, commands: Vec<Command>) -> Result<Newborn> {
        let process = self.clone();
        let start = move || match process.launcher().map(|it| it.spawn(&commands)) {
            Some(Some(birth)) => birth.map_err(|cause| error!(Spawn, "{cause}")),
            Some(None) => process.launch_children(commands),
            None => Err(error!(Spawn, "a simulated process cannot spawn")),
        };
        Chore::start(self, start)?.wait()?
    }

    fn launch_children(&self, commands: Vec<Command>) -> Result<Newborn> {
        let children = &self.dynamic().children;
        let number = children.started.fetch_add(1, Ordering::Relaxed) + 1;
        let started = Job::spawn(
            commands,
            Reach::from_library(self.settings()),
            number,
            self.world_group().size(),
        );
        let (job, newborn) = started.map_err(|cause| error!(Spawn, "{cause}"))?;
        let (process, mut running) = (self.clone(), children.running.lock());
        start_thread(move || process.watch_over(job))?;
        *running += 1;
        Ok(newborn)
    }

    fn watch_over(&self, job: Job) {
        if let (Err(failure), Some(launcher)) = (job.wait(), self.launcher()) {
            // The job has said what happened.
            launcher.abort_at_once(failure.status().into(), "");
        }
        let children = &self.dynamic().children;
        *children.running.lock() -= 1;
        children.ended.notify_all();
    }

    /// Waits for the worlds whose launcher it is, which would not outlive it.
    pub(crate) fn await_children(&self) {
        let children = &self.dynamic().children;
        children
            .ended
            .wait_while(&mut children.running.lock(), |running| *running > 0);
    }

    /// An abort may be the effect of a child's failure, which is then the one to end the job and
    /// be reported.
    pub(crate) fn let_children_explain(&self) {
        let children = &self.dynamic().children;
        let mut running = children.running.lock();
        if *running > 0 {
            let time = match self.device().lost().is_empty() {
                true => BRIEF_INQUEST,
                false => INQUEST,
            };
            (children.ended).wait_while_for(&mut running, |running| *running > 0, time);
        }
    }
}
