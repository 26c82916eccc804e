//! Passes the launcher's signals on to the ranks, which are outside its process group.

use std::io;
use std::time::Duration;

use methane_job::{Controller, Signal};
use rustix::process::{getpid, kill_process};
use signal_hook::consts::{SIGCHLD, SIGCONT, SIGINT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

/// `SIGCHLD` is caught only in case it was inherited as ignored, which would discard exit
/// statuses. Any signal that is not here ends the launcher, and the job with it.
const CAUGHT: [i32; 7] = [SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGCHLD];

/// Time for a stop to reach the ranks, before the threads that carry it stop too.
const STOP_DELAY: Duration = Duration::from_millis(200);

pub(super) struct Relay(Signals);

impl Relay {
    /// Signals that come from now on are kept until there is a job to take them.
    pub(super) fn catch_signals() -> io::Result<Self> {
        Signals::new(CAUGHT).map(Self)
    }

    pub(super) fn forward_to(mut self, job: Controller) -> io::Result<()> {
        let relay = move || {
            for signal in self.0.forever().filter_map(Signal::from_named_raw) {
                match signal {
                    Signal::CHILD => {}
                    Signal::TSTP => {
                        job.signal(Signal::STOP);
                        std::thread::sleep(STOP_DELAY);
                        let _ = kill_process(getpid(), Signal::STOP);
                    }
                    _ => job.signal(signal),
                }
            }
        };
        std::thread::Builder::new().spawn(relay).map(drop)
    }
}
