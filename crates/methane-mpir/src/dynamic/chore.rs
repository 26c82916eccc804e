//! Waiting for what the device knows nothing of, without holding up its progress.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::task::Poll;
use std::time::Duration;

use crate::{Process, Result, error};

/// Blocking work on a thread of its own, which wakes the process's waits when it is done.
pub(super) struct Chore<'a, T> {
    process: &'a Process,
    result: Receiver<T>,
}

impl<'a, T: Send + 'static> Chore<'a, T> {
    pub fn start(process: &'a Process, work: impl FnOnce() -> T + Send + 'static) -> Result<Self> {
        let (sender, result) = mpsc::channel();
        let device = process.device().clone();
        start_thread(move || {
            if sender.send(work()).is_ok() {
                device.notify();
            }
        })?;
        process.dynamic().chores.fetch_add(1, Ordering::SeqCst);
        Ok(Self { process, result })
    }

    pub fn wait(self) -> Result<T> {
        self.process.wait_until(|| self.poll())
    }

    fn poll(&self) -> Poll<Result<T>> {
        match self.result.try_recv() {
            Err(TryRecvError::Empty) => Poll::Pending,
            ended => Poll::Ready(ended.map_err(|_| error!(Intern, "a thread has failed"))),
        }
    }
}

impl<T> Drop for Chore<'_, T> {
    fn drop(&mut self) {
        self.process.dynamic().chores.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Wakes the process's waits after a time, unless it is dropped first.
pub(super) struct Alarm<'a> {
    sleeper: Chore<'a, ()>,
    _keep_sleeping: Sender<()>,
}

impl<'a> Alarm<'a> {
    pub fn set(process: &'a Process, time: Duration) -> Result<Self> {
        let (_keep_sleeping, dropped) = mpsc::channel();
        let sleeper = Chore::start(process, move || _ = dropped.recv_timeout(time))?;
        Ok(Self {
            sleeper,
            _keep_sleeping,
        })
    }

    pub fn has_rung(&self) -> bool {
        self.sleeper.poll().is_ready()
    }
}

pub(super) fn start_thread(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = std::thread::Builder::new()
        .name("methane".into())
        .spawn(work);
    started
        .map(drop)
        .map_err(|cause| error!(Other, "cannot start a thread: {cause}"))
}
