//! Waiting and testing: for a request, a condition or a future.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::patience::{Idle, Patience};
use super::presence::Presence;
use super::task::Runs;
use crate::engine::{Engine, Need};
use crate::{Completion, Device, RequestId};

impl Device {
    /// Makes what progress can be made at once. Returns whether anything moved.
    pub fn progress(&self) -> bool {
        self.helper.note_poll();
        self.with_sends(|engine| engine.progress(true)) | self.run_tasks(Runs::OnUserThreads)
    }

    /// Moves the long transfers that are under way for as long as they move. It runs no task.
    pub fn advance_transfers(&self) {
        self.helper.note_poll();
        while self.with_sends(|engine| engine.need() > Need::Never && engine.progress(false)) {}
    }

    /// Blocks until a request is over, and frees it. `None` if there is no such request.
    #[inline(always)]
    pub fn wait(&self, id: RequestId) -> Option<Completion> {
        loop {
            if let Poll::Ready(completion) = self.poll(id, None) {
                return completion;
            }
            self.wait_while_pending(id);
        }
    }

    /// Frees a request if it has succeeded and the lock is free of cost. It makes no progress.
    #[inline(always)]
    pub fn collect(&self, id: RequestId) -> Option<Completion> {
        self.locked.lock_if_favoured()?.engine.collect(id)
    }

    /// Blocks until a request is over, and leaves it alive.
    #[inline(never)]
    pub fn wait_while_pending(&self, id: RequestId) {
        if !self.take_over(id) {
            self.drive(|engine| (engine.is_complete(id) != Some(false)).then_some(()));
        }
    }

    /// Frees a request if it is over, without making progress; otherwise leaves `waker` with it.
    /// `None` if there is no such request.
    #[inline(always)]
    pub fn poll(&self, id: RequestId, waker: Option<&Waker>) -> Poll<Option<Completion>> {
        let mut locked = self.locked.lock();
        let engine = &mut locked.engine;
        match (engine.is_complete(id), waker) {
            (None, _) => Poll::Ready(None),
            (Some(true), _) => Poll::Ready(Some(engine.finish(id))),
            (Some(false), Some(waker)) if !std::ptr::eq(waker, UNNEEDED) => {
                let replaced = engine.waker(id).replace(waker.clone());
                // To drop a waker may be to drop a task, which may call the device.
                drop(locked);
                drop(replaced);
                Poll::Pending
            }
            (Some(false), _) => Poll::Pending,
        }
    }

    /// Blocks until `check` is ready. It is called, with no lock held, after each completion,
    /// arrival, loss, run of tasks and [`notify`](Self::notify).
    #[inline]
    pub fn wait_until<T>(&self, mut check: impl FnMut() -> Poll<T>) -> T {
        let mut seen = self.locked.lock().engine.events();
        loop {
            if let Poll::Ready(result) = check() {
                return result;
            }
            seen = self.wait_for_event(seen);
        }
    }

    #[inline(never)]
    fn wait_for_event(&self, seen: u64) -> u64 {
        self.drive(|engine| Some(engine.events()).filter(|&now| now != seen))
    }

    /// As [`wait_until`](Self::wait_until), for a condition that another process may bring about
    /// through shared memory. Nothing announces that, so `check` is called after every round of
    /// polling, and sleeps are kept short.
    pub fn watch_until<T>(&self, mut check: impl FnMut() -> Poll<T>) -> T {
        let (mut patience, mut checked) = (Patience::default(), Poll::Pending);
        loop {
            let round = self.round(false, |_| None::<()>);
            if checked.is_pending() {
                checked = check();
            }
            if let Poll::Ready(result) = checked {
                patience.end(&self.stamina);
                self.helper.ask_if_running(self.locked.lock().engine.need());
                return result;
            }
            if self.idle_after(&round, &mut patience) == Some(Idle::Sleep) {
                self.rest(round.events, &mut || {
                    checked = check();
                    checked.is_pending().then(|| patience.nap())
                });
            }
        }
    }

    /// On a crowded node, lets other ranks run until they have brought something about in shared
    /// memory. `false` if the time has come to sleep, for which the caller needs a message.
    #[inline(always)]
    pub fn give_way_until(&self, mut has_come: impl FnMut() -> bool) -> bool {
        let mut patience = Patience::default();
        while !has_come() {
            self.hoards.release();
            let may_have_work = patience.is_past_first_turns()
                || self.helper.has_services()
                || self.locked.lock().engine.need() > Need::Never;
            let (has_moved, idle) = (
                may_have_work && self.progress(),
                patience.next(true, &self.stamina),
            );
            // Traffic keeps the core, but only the caller's message would report a death.
            if (!has_moved || idle == Idle::Sleep) && self.courtesy.apply(idle) == Idle::Sleep {
                return false;
            }
        }
        true
    }

    /// Runs a future on this thread's stack. It is polled as [`wait_until`](Self::wait_until)
    /// calls its check, so whatever else it waits for must [`notify`](Self::notify).
    #[inline]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let (mut future, mut context) = (pin!(future), Context::from_waker(UNNEEDED));
        self.wait_until(|| future.as_mut().poll(&mut context))
    }

    /// Calls `check`, and if it is not ready, makes progress. If that may have changed anything, it
    /// calls it once more.
    #[inline(always)]
    pub fn test<T>(&self, mut check: impl FnMut() -> Poll<T>) -> Poll<T> {
        let first = check();
        if first.is_ready() || !self.drop_in() {
            return first;
        }
        check()
    }

    /// Makes progress and [leaves](Self::leave). Says whether anything may have changed. A program
    /// that does this in a loop on a crowded node gives way to the ranks that it waits for.
    pub fn drop_in(&self) -> bool {
        self.helper.note_poll();
        let has_moved = self.with(
            #[inline(always)]
            |engine| {
                let (events, has_moved) = (engine.events(), engine.progress(true));
                self.helper.ask(engine.need());
                has_moved || engine.events() != events
            },
        );
        if self.run_tasks(Runs::OnUserThreads) {
            self.leave();
            return true;
        }
        if has_moved {
            return true;
        }
        let has_released = self.hoards.release();
        if self.node.is_crowded() {
            std::thread::yield_now();
            return true;
        }
        has_released
    }

    /// Blocks until every send that is over for its caller has left this process.
    pub fn flush(&self) {
        self.watch_while(Engine::is_holding);
    }

    /// Blocks until every envelope and answer has found room in its transport.
    pub fn clear_backlog(&self) {
        self.watch_while(|engine| engine.has_backlog());
    }

    /// Blocks until the [detached](Self::detach) receives that have matched are over.
    pub fn finish_detached_receives(&self) {
        self.watch_while(|engine| engine.is_filling_detached());
    }

    /// It polls only if it must, since a program that has finalized may have left receives posted.
    fn watch_while(&self, condition: impl Fn(&mut Engine) -> bool) {
        let check = || match self.with(&condition) {
            true => Poll::Pending,
            false => Poll::Ready(()),
        };
        if check().is_pending() {
            self.watch_until(check);
        }
    }

    /// Makes every waiting thread check its condition again.
    pub fn notify(&self) {
        self.with(Engine::note_event);
    }

    /// Says that the program may now stay away, so that the helper takes over what is under way.
    #[inline(always)]
    pub fn leave(&self) {
        // Under the lock, or a stale need could overwrite that of another thread's send.
        let locked = self.locked.lock();
        self.helper.ask(locked.engine.need());
    }

    /// Polls, spins and sleeps until `over` gives a result. That runs under the lock, and may
    /// change its answer only when the engine counts an event.
    #[inline(always)]
    fn drive<T>(&self, mut over: impl FnMut(&mut Engine) -> Option<T>) -> T {
        let (mut patience, mut shown, mut ran) = (Patience::default(), false, false);
        loop {
            let has_leisure = patience.has_leisure();
            let round = self.round(
                ran,
                #[inline(always)]
                |engine| {
                    let result = over(engine);
                    if has_leisure && result.is_none() {
                        engine.warm_receives();
                    }
                    result
                },
            );
            if let Some(result) = round.result {
                patience.end(&self.stamina);
                if shown {
                    self.announce(Presence::Away);
                }
                return result;
            }
            ran = round.ran;
            match self.idle_after(&round, &mut patience) {
                Some(Idle::Spin) if !shown && patience.has_just_settled() => {
                    shown = self.announce(Presence::Polling);
                }
                None | Some(Idle::Spin | Idle::Yield) => {}
                Some(Idle::Sleep) => {
                    if shown {
                        self.announce(Presence::Asleep);
                    }
                    self.rest(round.events, &mut || Some(Duration::MAX));
                    shown = shown && self.announce(Presence::Polling);
                }
            }
        }
    }

    /// Polls the engine, asks `over`, and runs the tasks. If some have `just_run`, one may have
    /// ended the wait. To poll first would then fetch the line that the peer writes next, which
    /// costs as much as a message.
    #[inline(always)]
    fn round<T>(&self, just_run: bool, mut over: impl FnMut(&mut Engine) -> Option<T>) -> Round<T> {
        self.helper.note_poll();
        let (result, moved, events) = self.with(
            #[inline(always)]
            |engine| {
                let early = if just_run { over(engine) } else { None };
                let moved = early.is_some() || engine.progress(self.node.is_crowded());
                let result = early.or_else(|| over(engine));
                if result.is_some() {
                    self.helper.ask_if_running(engine.need());
                }
                (result, moved, engine.events())
            },
        );
        let ran = self.run_tasks(Runs::OnUserThreads);
        Round {
            result,
            moved,
            ran,
            events,
        }
    }

    /// Spins or yields after a round that did nothing, or says that it is time to sleep.
    #[inline(always)]
    fn idle_after<T>(&self, round: &Round<T>, patience: &mut Patience) -> Option<Idle> {
        if round.moved || round.ran {
            patience.renew();
            return None;
        }
        let idle = patience.next(self.node.is_crowded(), &self.stamina);
        if idle != Idle::Spin && self.hoards.release() {
            return None;
        }
        if idle != Idle::Spin && !self.node.is_crowded() && patience.is_time_to_page() {
            self.with(Engine::page_absent_peers);
        }
        Some(self.courtesy.apply(idle))
    }
}

/// What came of one round of a wait.
struct Round<T> {
    result: Option<T>,
    moved: bool,
    /// Whether any task ran.
    ran: bool,
    /// The engine's count when it was polled.
    events: u64,
}

/// The waker of a blocking call, which polls after every event anyway.
static UNNEEDED: &Waker = Waker::noop();
