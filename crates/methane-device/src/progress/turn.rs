//! Starting [routines](crate::Routine), and giving each that is woken a turn.

use std::future::ready;
use std::task::{Context, Poll};

use super::{Manner, Runs};
use crate::{Device, RequestId, Routine};

impl Device {
    /// Polls a routine once, and gives its request unless it has already succeeded. It comes back,
    /// to be polled again, if there are too many requests.
    ///
    /// That poll [defers](Manner::Defer), since the next call may well be one that blocks for it.
    #[inline(always)]
    pub fn start_routine(
        &self,
        mut routine: Routine,
        runs: Runs,
        cookie: u32,
    ) -> Result<Option<RequestId>, Routine> {
        match routine.as_mut().poll(&mut Manner::deferring()) {
            Poll::Pending => self.adopt(routine, runs, cookie).map(Some),
            Poll::Ready(None) => {
                self.leave();
                Ok(None)
            }
            Poll::Ready(fault) => self.adopt(Box::pin(ready(fault)), runs, cookie).map(Some),
        }
    }

    #[inline(never)]
    fn adopt(&self, routine: Routine, runs: Runs, cookie: u32) -> Result<RequestId, Routine> {
        self.with(
            #[inline(always)]
            |engine| {
                let opened = engine.open_routine(routine, runs, cookie);
                self.helper.ask(engine.need());
                opened
            },
        )
    }

    /// Runs the routine of a request to its end. `false` if it has none that this thread can take.
    #[inline(always)]
    pub(super) fn take_over(&self, id: RequestId) -> bool {
        let routine = self.locked.lock().engine.take_over(id);
        routine.is_some_and(
            #[inline(always)]
            |routine| self.poll_routine(id, routine, &mut Manner::blocking()),
        )
    }

    /// Polls the next woken routine of a queue.
    #[inline(always)]
    pub(super) fn give_turn(&self, queue: usize) {
        let Some((id, routine)) = self.locked.lock().engine.begin_turn(queue) else {
            return;
        };
        self.poll_routine(id, routine, &mut Context::from_waker(&id.waker()));
    }

    /// Says whether that was its last turn.
    #[inline(always)]
    pub(super) fn poll_routine(
        &self,
        id: RequestId,
        mut routine: Routine,
        context: &mut Context<'_>,
    ) -> bool {
        let manner = Manner::of(context);
        let polled = routine.as_mut().poll(context);
        let is_over = polled.is_ready();
        let over = self.with(
            #[inline(always)]
            |engine| {
                let over = match polled {
                    Poll::Ready(fault) => engine.end_routine(id, routine, fault),
                    Poll::Pending => {
                        engine.end_turn(id, routine, manner == Manner::Defer);
                        None
                    }
                };
                match manner {
                    Manner::Defer => self.helper.ask(engine.need()),
                    Manner::Block | Manner::Wake => self.helper.ask_if_running(engine.need()),
                }
                over
            },
        );
        // It is dropped with no lock held, since that may call the device.
        drop(over);
        is_over
    }
}
