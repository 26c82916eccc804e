//! Tasks: futures that any call into the device polls once they are woken.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;

use super::sleep::Bell;
use crate::Device;
use crate::engine::AnyWoken;
use crate::unwinding::without_unwinding;

/// Which threads may poll a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runs {
    /// The helper thread too.
    Anywhere,
    /// Only the program's own, since the task calls the program's code.
    OnUserThreads,
}

impl Runs {
    /// The queues that a thread of this kind serves.
    #[inline(always)]
    fn queues(self) -> usize {
        self as usize + 1
    }
}

/// The tasks that have been woken, by where they may run.
#[derive(Default)]
struct Ready {
    queues: [Mutex<VecDeque<Arc<dyn Run>>>; 2],
    lengths: [AtomicUsize; 2],
    bell: Bell,
}

pub(crate) struct Tasks(Arc<Ready>, AnyWoken);

impl Tasks {
    pub(crate) fn new(routines: AnyWoken) -> Self {
        Self(Arc::default(), routines)
    }

    #[inline(always)]
    pub(super) fn has_ready(&self, thread: Runs) -> bool {
        let count = |queue: usize| {
            self.0.lengths[queue].load(Ordering::SeqCst) | usize::from(self.has_routine(queue))
        };
        (0..thread.queues()).fold(0, |any, queue| any | count(queue)) != 0
    }

    #[inline(always)]
    fn has_routine(&self, queue: usize) -> bool {
        self.1[queue].load(Ordering::Relaxed)
    }

    pub(super) fn bell(&self) -> &Bell {
        &self.0.bell
    }
}

impl Ready {
    fn push(&self, task: Arc<dyn Run>, runs: Runs) {
        let mut queue = self.queues[runs as usize].lock();
        queue.push_back(task);
        self.lengths[runs as usize].store(queue.len(), Ordering::SeqCst);
        drop(queue);
        self.bell.ring();
    }

    fn pop(&self, which: usize) -> Option<Arc<dyn Run>> {
        let mut queue = self.queues[which].lock();
        let task = queue.pop_front();
        self.lengths[which].store(queue.len(), Ordering::Relaxed);
        task
    }
}

trait Run: Send + Sync {
    fn run(self: Arc<Self>);
}

/// Set from a wake until the poll that it causes.
const WOKEN: u8 = 1;
/// Set during a poll, and for good after the last.
const RUNNING: u8 = 2;
const FINISHED: u8 = 4;

enum Stage<T> {
    Running(Pin<Box<dyn Future<Output = T> + Send>>),
    Finished(T),
}

struct Cell<T> {
    flags: AtomicU8,
    stage: Mutex<Stage<T>>,
    joiners: Mutex<Vec<Waker>>,
    ready: Arc<Ready>,
    runs: Runs,
}

impl<T: Send + 'static> Wake for Cell<T> {
    fn wake(self: Arc<Self>) {
        if self.flags.fetch_or(WOKEN, Ordering::AcqRel) == 0 {
            self.ready.push(self.clone(), self.runs);
        }
    }
}

impl<T: Send + 'static> Run for Cell<T> {
    fn run(self: Arc<Self>) {
        self.flags.swap(RUNNING, Ordering::AcqRel);
        let waker = Waker::from(self.clone());
        let mut stage = self.stage.lock();
        if let Stage::Running(future) = &mut *stage
            && let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker))
        {
            *stage = Stage::Finished(output);
            drop(stage);
            self.flags.store(RUNNING | FINISHED, Ordering::Release);
            let joiners = std::mem::take(&mut *self.joiners.lock());
            return joiners.into_iter().for_each(Waker::wake);
        }
        drop(stage);
        if self.flags.fetch_and(!RUNNING, Ordering::AcqRel) & WOKEN != 0 {
            self.ready.push(self.clone(), self.runs);
        }
    }
}

/// A handle on a task, which runs to its end even if every handle is dropped.
pub struct Task<T>(Arc<Cell<T>>);

impl<T> Clone for Task<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone> Task<T> {
    /// Whether the task has finished.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.0.flags.load(Ordering::Acquire) & FINISHED != 0
    }

    /// Whether it is being polled or is about to be, perhaps by another thread.
    pub fn is_due(&self) -> bool {
        matches!(self.0.flags.load(Ordering::Acquire), 1..FINISHED)
    }

    /// The task's output, if it has finished.
    #[inline]
    pub fn output(&self) -> Option<T> {
        match &*self.is_finished().then(|| self.0.stage.lock())? {
            Stage::Finished(output) => Some(output.clone()),
            Stage::Running(_) => None,
        }
    }

    /// Has `waker` woken when the task finishes. Check for that again afterwards.
    pub fn wake_when_finished(&self, waker: &Waker) {
        let mut joiners = self.0.joiners.lock();
        if !self.is_finished() && !joiners.iter().any(|joiner| joiner.will_wake(waker)) {
            joiners.push(waker.clone());
        }
    }
}

impl<T: Send + 'static> Task<T> {
    /// Has it polled again when progress is next made, unless it has finished.
    pub fn wake(&self) {
        self.0.wake_by_ref();
    }
}

impl<T: Clone> Future for Task<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        self.wake_when_finished(context.waker());
        self.output().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Device {
    /// Makes a task of `future`, and polls it once before returning. It must wait only for what
    /// wakes its waker, as transfers do. Only a [`Service`](crate::Service) or a large transfer
    /// brings the helper thread to it.
    pub fn spawn<T: Send + 'static>(
        &self,
        runs: Runs,
        future: Pin<Box<dyn Future<Output = T> + Send>>,
    ) -> Task<T> {
        let cell = Arc::new(Cell {
            flags: AtomicU8::new(WOKEN),
            stage: Mutex::new(Stage::Running(future)),
            joiners: Mutex::default(),
            ready: self.tasks.0.clone(),
            runs,
        });
        cell.clone().run();
        self.leave();
        Task(cell)
    }

    /// Polls the tasks that are ready and that this kind of thread may run, and keeps the vigils.
    #[inline(always)]
    pub(super) fn run_tasks(&self, thread: Runs) -> bool {
        let any = self.tasks.has_ready(thread);
        if any {
            self.run_ready_tasks(thread);
        }
        any | self.keep_vigils()
    }

    #[inline(never)]
    fn run_ready_tasks(&self, thread: Runs) {
        // Only a callback of the program's may unwind into the call that happens to run its task.
        without_unwinding(|| self.run_queue(Runs::Anywhere as usize));
        if thread == Runs::OnUserThreads {
            self.run_queue(thread as usize);
        }
    }

    #[inline(always)]
    fn run_queue(&self, which: usize) {
        while self.tasks.has_routine(which) {
            self.give_turn(which);
        }
        // Only those that are ready now, so that a task that wakes itself starves nothing.
        if let count @ 1.. = self.tasks.0.lengths[which].load(Ordering::Relaxed) {
            self.run_first_tasks(which, count);
        }
    }

    #[inline(never)]
    fn run_first_tasks(&self, which: usize, count: usize) {
        for _ in 0..count {
            self.tasks.0.pop(which).into_iter().for_each(Run::run);
        }
        self.with(|engine| {
            engine.note_event();
            self.helper.ask_if_running(engine.need());
        });
    }
}
