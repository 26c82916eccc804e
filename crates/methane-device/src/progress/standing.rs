//! Standing routines, which keep their request from one run to the next.

use std::task::Poll;

use super::{Manner, Runs};
use crate::{Device, Fault, RequestId, Routine};

impl Device {
    /// Gives a request to a routine that starts afresh when it is polled after its end. It is idle
    /// until a [run starts](Self::start_run), and lives until it is [closed](Self::close_standing).
    pub fn open_standing(&self, routine: Routine, runs: Runs) -> Result<RequestId, Fault> {
        let opened = self.with(|engine| engine.open_standing(routine, runs));
        opened.map_err(|_| Fault::TooManyRequests)
    }

    /// Polls it as [`start_routine`](Self::start_routine) would. `false` if it is not idle.
    #[inline]
    pub fn start_run(&self, id: RequestId) -> bool {
        let Some(routine) = self.locked.lock().engine.begin_run(id) else {
            return false;
        };
        self.poll_routine(id, routine, &mut Manner::deferring());
        true
    }

    /// Blocks until its run is over, and leaves it idle. `None` if it already was.
    #[inline(always)]
    pub fn finish_run(&self, id: RequestId) -> Option<Result<(), Box<Fault>>> {
        loop {
            let polled = self.locked.lock().engine.end_run(id);
            match polled {
                Poll::Ready(result) => return result,
                Poll::Pending => self.wait_while_pending(id),
            }
        }
    }

    /// Drops it, once any run that is under way has reached its end.
    pub fn close_standing(&self, id: RequestId) {
        drop(self.with(|engine| engine.close_standing(id)));
    }
}
