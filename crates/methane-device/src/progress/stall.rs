//! Resting in a wait, and showing a witness the waits in which nothing moves.

use std::time::{Duration, Instant};

use super::task::Runs;
use crate::engine::Activity;
use crate::{Device, Snapshot};

/// A wait is a stall after this long. Its witness then hears from it at gaps that double.
const FIRST_BEAT: Duration = Duration::from_millis(200);
const SLOWEST_BEAT: Duration = Duration::from_millis(800);

/// Is told of stalls by the thread that waits, with no lock held.
pub trait Witness: Send + Sync {
    /// Nothing has moved since this thread began to rest, and no task is ready or being run by the
    /// helper. Between two of these calls the thread has woken and checked its wait.
    fn stalled(&self);

    /// This thread's stall is over.
    fn resumed(&self);
}

impl Device {
    /// Has `witness` told of every stall from now on, unless the device has one already.
    pub fn call_witness(&self, witness: Box<dyn Witness>) {
        self.witness.get_or_init(|| witness);
    }

    /// What is unfinished at this moment.
    pub fn snapshot(&self) -> Snapshot {
        self.locked.lock().engine.snapshot()
    }

    /// How many threads it has started.
    pub fn own_threads(&self) -> usize {
        self.helper.is_started().into()
    }

    /// Sleeps until something moves or the count of events is no longer `seen`. Before each sleep,
    /// `nap` gives its greatest length, or `None` to stop.
    #[cold]
    pub(super) fn rest(&self, seen: u64, nap: &mut dyn FnMut() -> Option<Duration>) {
        let activity = self.locked.lock().engine.activity();
        let mut gap = FIRST_BEAT;
        let (mut beat, mut told) = (Instant::now() + gap, None);
        self.helper.relieved_during(|| {
            while activity.events == seen
                && let Some(nap) = nap()
            {
                let now = Instant::now();
                if beat <= now {
                    told = self.witness.get().inspect(|witness| witness.stalled());
                    beat = now + gap;
                    gap = SLOWEST_BEAT.min(2 * gap);
                }
                self.sleep(seen, Runs::OnUserThreads, Some(nap.min(beat - now)));
                if !self.is_still(activity) {
                    break;
                }
            }
        });
        told.into_iter().for_each(|witness| witness.resumed());
    }

    /// The order follows a task: from its queue, to the helper, to the event that its run counts.
    fn is_still(&self, since: Activity) -> bool {
        !self.tasks.has_ready(Runs::OnUserThreads)
            && !self.helper.is_working()
            && self.locked.lock().engine.activity() == since
    }
}
