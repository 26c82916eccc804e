//! Telling the launcher of waits in which nothing moves, so that it can find and explain deadlocks.
//!
//! All of this runs on a thread that has already slept for a while, so it costs messages nothing.

mod account;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, ThreadId};

use methane_device::Witness;
use methane_pmi::testimony::{Prospect, Testimony};
use parking_lot::Mutex;

use crate::Process;
use crate::process::WeakProcess;

/// What only a binding knows of its program. Without one, calls have no names and any thread may
/// call MPI.
pub trait Binding: Sync {
    /// The call that the program made last.
    fn latest_call(&self) -> &'static str;

    /// Whether a thread could end the wait of another.
    fn has_concurrent_threads(&self) -> bool;
}

/// A process's stalled threads, and what its launcher knows of them.
#[derive(Default)]
pub(crate) struct Stalls {
    binding: OnceLock<&'static dyn Binding>,
    /// Whether the program calls through several bindings, so that none knows all.
    is_mixed: AtomicBool,
    bystanders: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sleepers: Vec<Sleeper>,
    /// How many threads waited in the stall that the launcher holds, and with what prospect.
    told: Option<(usize, Option<Prospect>)>,
    confirmed: u64,
}

struct Sleeper {
    thread: ThreadId,
    /// The census number that it read last.
    read: u64,
    /// The one that it had read before it last checked its wait.
    outlasted: u64,
}

/// While one of these lives, some thread of its process is known not to call MPI.
#[must_use]
pub struct Bystander<'a>(&'a AtomicUsize);

impl Drop for Bystander<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Process {
    /// Has reports of its waits use the binding's terms. After a second call they use neither's.
    pub fn set_binding(&self, binding: &'static dyn Binding) {
        let is_mixed = self.stalls().binding.set(binding).is_err();
        self.stalls().is_mixed.store(is_mixed, Ordering::SeqCst);
    }

    /// Says that one more of its threads, which outlives the result, cannot end a wait. Any thread
    /// that is neither that nor waiting keeps a deadlock from being declared.
    pub fn note_bystander(&self) -> Bystander<'_> {
        self.stalls().bystanders.fetch_add(1, Ordering::SeqCst);
        Bystander(&self.stalls().bystanders)
    }

    /// Only Methane's launcher listens.
    pub(crate) fn report_stalls(&self) {
        if self.launcher().is_some_and(|it| it.census().is_some()) {
            self.device().call_witness(Box::new(self.downgrade()));
        }
    }

    /// The launcher needs these counts to know that nothing from this rank is still on its way.
    pub(crate) fn testify_to_leaving(&self) {
        let traffic = account::traffic(self, &self.device().snapshot());
        self.testify(Testimony::Left(traffic));
    }

    fn testify(&self, testimony: Testimony) {
        if let Some(launcher) = self.launcher() {
            launcher.testify(testimony);
        }
    }

    fn binding(&self) -> Option<&'static dyn Binding> {
        let is_mixed = self.stalls().is_mixed.load(Ordering::SeqCst);
        self.stalls().binding.get().copied().filter(|_| !is_mixed)
    }

    fn note_stall(&self, census: u64) {
        let state = &mut *self.stalls().state.lock();
        state.note_beat(census);
        let (threads, prospect) = (state.sleepers.len(), self.prospect(state.sleepers.len()));
        if state.told.replace((threads, prospect)) != Some((threads, prospect)) {
            self.flush_record();
            let stall = account::stall(self, threads, prospect);
            return self.testify(Testimony::Stalled(stall.into()));
        }
        let outlasted = state.sleepers.iter().map(|it| it.outlasted).min();
        if let Some(census) = outlasted.filter(|&census| census > state.confirmed) {
            state.confirmed = census;
            self.testify(Testimony::Confirmed(census));
        }
    }

    fn note_resumption(&self) {
        let (state, me) = (&mut *self.stalls().state.lock(), thread::current().id());
        state.sleepers.retain(|sleeper| sleeper.thread != me);
        if state.told.take().is_some() {
            self.testify(Testimony::Resumed);
        }
    }

    /// Whether any thread but these stalled ones may call MPI.
    fn has_free_threads(&self, stalled: usize) -> bool {
        const THREADS_FIELD: usize = 20;
        let bystanders = self.stalls().bystanders.load(Ordering::SeqCst);
        let known = (stalled + bystanders + self.device().own_threads()) as u64;
        self.binding().is_none_or(Binding::has_concurrent_threads)
            && methane_pmi::process_statistic(std::process::id(), THREADS_FIELD) != Some(known)
    }

    fn prospect(&self, stalled: usize) -> Option<Prospect> {
        // In this order, since a thread may open a port before it ends.
        let threads = self.has_free_threads(stalled).then_some(Prospect::Threads);
        let outside = self
            .may_be_woken_from_outside()
            .then_some(Prospect::Outside);
        outside.or(threads)
    }
}

impl State {
    fn note_beat(&mut self, census: u64) {
        let thread = thread::current().id();
        match self.sleepers.iter_mut().find(|it| it.thread == thread) {
            Some(sleeper) => sleeper.outlasted = std::mem::replace(&mut sleeper.read, census),
            None => self.sleepers.push(Sleeper {
                thread,
                read: census,
                outlasted: 0,
            }),
        }
    }
}

impl Witness for WeakProcess {
    fn stalled(&self) {
        if let Some(process) = self.upgrade()
            && let Some(census) = process.launcher().and_then(|it| it.census())
        {
            process.note_stall(census);
        }
    }

    fn resumed(&self) {
        self.upgrade().iter().for_each(Process::note_resumption);
    }
}
