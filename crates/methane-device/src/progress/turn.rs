//! Starting [routines](crate::Routine), and giving each that is woken a turn.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::task::Runs;
use crate::engine::Engine;
use crate::{Device, Fault, RequestId, Routine};

impl Device {
    /// Polls a routine once, and gives its request unless it has already succeeded. It comes back
    /// unpolled if there are too many requests.
    #[inline(always)]
    pub fn start_routine<F>(
        &self,
        mut routine: Pin<Box<F>>,
        runs: Runs,
        cookie: u32,
    ) -> Result<Option<RequestId>, Routine>
    where
        F: Future<Output = Option<Box<Fault>>> + Send + 'static,
    {
        let Some(id) = self.locked.lock().engine.open_routine(runs, cookie) else {
            return Err(routine);
        };
        let polled = routine.as_mut().poll(&mut Context::from_waker(&id.waker()));
        let has_succeeded = matches!(polled, Poll::Ready(None));
        match polled {
            Poll::Pending => self.then_leave(|engine| engine.end_turn(id, routine)),
            Poll::Ready(None) => self.then_leave(|engine| engine.close_routine(id)),
            Poll::Ready(fault) => self.then_leave(|engine| engine.end_routine(id, fault)),
        }
        Ok((!has_succeeded).then_some(id))
    }

    /// Does `work` and [leaves](Self::leave), taking the lock once.
    #[inline(always)]
    fn then_leave(&self, work: impl FnOnce(&mut Engine)) {
        self.with(
            #[inline(always)]
            |engine| {
                work(engine);
                self.helper.ask(engine.need());
            },
        );
    }

    /// Polls the next woken routine of a queue.
    #[inline(always)]
    pub(super) fn give_turn(&self, queue: usize) {
        let Some((id, mut routine)) = self.locked.lock().engine.begin_turn(queue) else {
            return;
        };
        let polled = routine.as_mut().poll(&mut Context::from_waker(&id.waker()));
        // One that is over is dropped with no lock held, since that may call the device.
        let _over = self.with(
            #[inline(always)]
            |engine| {
                self.helper.ask_if_running(engine.need());
                let Poll::Ready(fault) = polled else {
                    engine.end_turn(id, routine);
                    return None;
                };
                engine.end_routine(id, fault);
                Some(routine)
            },
        );
    }
}
