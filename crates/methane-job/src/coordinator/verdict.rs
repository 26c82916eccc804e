//! Picks the one failure that a job is said to have ended for, out of all that follow from it.

use std::time::{Duration, Instant};

use crate::Failure;

/// An abort may be the effect of a death in another world, which is noticed up to this much later.
const HEARSAY: Duration = Duration::from_millis(50);

/// How firmly the failure in hand is blamed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Certainty {
    #[default]
    Firm,
    /// This rank has vanished, and its exit status is still to come.
    Suspect(u32),
    /// It is an abort, which a death that is still to be reported may have caused.
    Abort,
}

/// The first failure wins, and the job is killed when the shortest grace runs out.
#[derive(Default)]
pub(super) struct Verdict {
    failure: Option<Failure>,
    /// When it happened, for comparing with the failures of other worlds.
    since: Option<Instant>,
    certainty: Certainty,
    has_seen_abort: bool,
    deadline: Option<Instant>,
    is_closed: bool,
}

impl Verdict {
    /// Records `failure`, for which the job is to be killed after `grace`.
    pub(super) fn blame(&mut self, failure: Failure, grace: Duration) {
        let explains_first = match (self.certainty, &failure) {
            (Certainty::Suspect(suspect), Failure::Rank { rank, .. }) => *rank == suspect,
            (Certainty::Abort, Failure::Host { .. }) => true,
            _ => false,
        };
        self.record(failure, Certainty::Firm, explains_first);
        // Killing a suspect would replace its own exit status.
        if self.certainty == Certainty::Firm || grace.is_zero() {
            self.kill_after(grace);
        }
    }

    /// Records the failure of another world, which is blamed if it came first.
    pub(super) fn blame_world(&mut self, (failure, since): (Failure, Instant), grace: Duration) {
        if self.since.is_none_or(|own| since < own) {
            (self.failure, self.since, self.certainty) =
                (Some(failure), Some(since), Certainty::Firm);
        }
        self.kill_after(grace);
    }

    /// Records that `rank` has vanished, which its exit status may explain within `grace`.
    pub(super) fn suspect(&mut self, rank: u32, failure: Failure, grace: Duration) {
        self.record(
            failure,
            Certainty::Suspect(rank),
            self.certainty == Certainty::Abort,
        );
        self.kill_after(grace);
    }

    /// Records an abort, to be confirmed within `grace`, and says whether it is the job's first.
    pub(super) fn consider_abort(&mut self, failure: Failure, grace: Duration) -> bool {
        self.record(failure, Certainty::Abort, false);
        self.kill_after(grace);
        !std::mem::replace(&mut self.has_seen_abort, true)
    }

    /// Notes that every death from before the abort has been reported.
    pub(super) fn confirm_abort(&mut self, grace: Duration) {
        if !matches!(self.certainty, Certainty::Suspect(_)) {
            self.certainty = Certainty::Firm;
            self.kill_after(grace);
        }
    }

    fn record(&mut self, failure: Failure, certainty: Certainty, explains_first: bool) {
        if !self.is_closed && (self.failure.is_none() || explains_first) {
            let since = Instant::now() + HEARSAY * failure.is_abort().into();
            self.since = Some(self.since.map_or(since, |first| first.min(since)));
            (self.failure, self.certainty) = (Some(failure), certainty);
        }
    }

    fn kill_after(&mut self, grace: Duration) {
        let deadline = Instant::now()
            .checked_add(grace)
            .filter(|_| !self.is_closed);
        self.deadline = deadline.into_iter().chain(self.deadline).min();
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Whether the job is being killed.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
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

    pub(super) fn into_failure(self) -> Option<(Failure, Instant)> {
        self.failure.zip(self.since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cause, Exit};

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
    fn a_death_explains_an_abort_only_until_the_abort_is_confirmed() {
        for (is_confirmed, status) in [(false, 3), (true, 9)] {
            let mut verdict = Verdict::default();
            assert!(verdict.consider_abort(abort(0), GRACE));
            if is_confirmed {
                verdict.confirm_abort(GRACE);
            }
            verdict.suspect(1, failure(1, Cause::Unfinalized), GRACE);
            assert!(!verdict.consider_abort(abort(2), GRACE));
            verdict.blame(failure(1, Cause::Ended(Exit::Status(3))), GRACE);
            assert_eq!(verdict.into_failure().unwrap().0.status(), status);
        }
    }

    #[test]
    fn the_launcher_s_own_kill_is_never_blamed() {
        let mut verdict = Verdict::default();
        verdict.suspect(1, failure(1, Cause::Unfinalized), Duration::ZERO);
        assert!(verdict.close_if_due(false));
        verdict.blame(failure(1, Cause::Ended(Exit::Signal(9))), GRACE);
        assert_eq!(
            verdict.into_failure().unwrap().0,
            failure(1, Cause::Unfinalized)
        );
    }
}
