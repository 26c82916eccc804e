//! Picks the one failure that a job is said to have ended for, out of all that follow from it.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::{Cause, Exit, Failure};

/// The first failure wins, and the job is killed when the shortest grace runs out.
#[derive(Default)]
pub(super) struct Verdict {
    failure: Option<Failure>,
    /// The failure is that of a rank whose exit status is still to come.
    is_provisional: bool,
    deadline: Option<Instant>,
    is_closed: bool,
}

impl Verdict {
    /// Records `failure`, for which the job is to be killed after `grace`.
    pub(super) fn blame(&mut self, failure: Failure, grace: Duration) {
        if self.is_closed {
            return;
        }
        if self
            .failure
            .as_ref()
            .is_none_or(|first| self.explains(&failure, first))
        {
            (self.failure, self.is_provisional) = (Some(failure), false);
        }
        // Killing a suspect would replace its own exit status.
        if !self.is_provisional || grace.is_zero() {
            self.kill_after(grace);
        }
    }

    /// Records a rank's failure, which its exit status may explain better within `grace`.
    pub(super) fn suspect(&mut self, failure: Failure, grace: Duration) {
        if self.failure.is_none() {
            (self.failure, self.is_provisional) = (Some(failure), true);
            self.kill_after(grace);
        }
    }

    fn kill_after(&mut self, grace: Duration) {
        let deadline = Instant::now().checked_add(grace);
        self.deadline = deadline.into_iter().chain(self.deadline).min();
    }

    /// Whether a `later` failure is the real cause of the `first`.
    fn explains(&self, later: &Failure, first: &Failure) -> bool {
        use Failure::{Host, Rank};
        match (later, first) {
            (Rank { rank, .. }, Rank { rank: suspect, .. }) if rank == suspect => {
                self.is_provisional
            }
            // News from different hosts can overtake, and an abort causes neither of these.
            (
                Rank {
                    cause: Cause::Ended(Exit::Signal(number)),
                    ..
                },
                Rank { cause, .. },
            ) => *number != Signal::ABORT.as_raw() && matches!(cause, Cause::Aborted { .. }),
            (Host { .. }, Rank { cause, .. }) => matches!(cause, Cause::Aborted { .. }),
            _ => false,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Whether the job is being killed, or is about to be.
    pub(super) fn is_ending(&self) -> bool {
        self.is_closed || self.deadline.is_some()
    }

    /// Says, once, that it is time to kill the job. Later failures are the kill's own doing.
    pub(super) fn close_if_due(&mut self, all_exited: bool) -> bool {
        let is_due = |deadline: &mut Instant| all_exited || *deadline <= Instant::now();
        let closes = self.deadline.take_if(is_due).is_some();
        self.is_closed |= closes;
        closes
    }

    pub(super) fn into_failure(self) -> Option<Failure> {
        self.failure
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRACE: Duration = Duration::from_secs(60);

    fn failure(rank: u32, cause: Cause) -> Failure {
        let host = None;
        Failure::Rank { rank, host, cause }
    }

    fn abort(rank: u32) -> Failure {
        let (status, message) = (9, String::new());
        failure(rank, Cause::Aborted { status, message })
    }

    #[test]
    fn a_rank_that_vanished_first_is_blamed_with_its_own_status() {
        let mut verdict = Verdict::default();
        verdict.suspect(failure(1, Cause::Unfinalized), GRACE);
        verdict.blame(abort(0), GRACE);
        verdict.blame(failure(1, Cause::Ended(Exit::Status(3))), GRACE);
        assert_eq!(verdict.into_failure().unwrap().status(), 3);
    }

    #[test]
    fn a_crash_explains_an_abort_unless_the_launcher_caused_it() {
        for (is_killed, status) in [(false, 139), (true, 9)] {
            let mut verdict = Verdict::default();
            verdict.blame(abort(0), GRACE);
            assert_eq!(verdict.close_if_due(is_killed), is_killed);
            verdict.blame(failure(1, Cause::Ended(Exit::Signal(11))), GRACE);
            assert_eq!(verdict.into_failure().unwrap().status(), status);
        }
    }
}
