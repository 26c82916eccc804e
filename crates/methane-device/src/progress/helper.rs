//! The helper thread, which drives the engine while the program is outside it.
//!
//! It starts on first need. While there is need it looks, every tick, at whether the program has
//! polled since the last; if not, it takes over until the program is back. Soon after the need
//! has passed it parks. A peer on the node that waits for the program need not wait for a tick: it
//! can page the thread.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering, fence};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::Thread;
use std::time::Duration;

use methane_transport::Pager;

use super::background;
use super::task::Runs;
use crate::Device;
use crate::engine::{Engine, Need};

/// Two of these, with the kernel's timer slack, are under the millisecond that a send may be held.
const URGENT_TICK: Duration = Duration::from_micros(350);
const TICK: Duration = Duration::from_millis(2);

/// How many ticks the helper keeps its pace after the need has passed, since needs tend to recur.
/// A tick interrupts the program for about as long as waking the helper again would.
const LINGER: u32 = 3;

/// A slow tick costs nothing while the program sleeps on a core of its own, so this many do not count.
const FREE_TICKS: u32 = 50;

pub(crate) struct Helper {
    device: Option<Weak<Device>>,
    thread: OnceLock<Option<Thread>>,
    signals: Arc<Signals>,
    /// It is on call from when the program leaves with work under way, until the program polls.
    pager: Pager,
    polled: AtomicBool,
    /// Whether the thread is running tasks.
    working: AtomicBool,
    /// Threads of the program that are asleep in the device, and so watch it themselves.
    asleep: AtomicUsize,
    services: AtomicUsize,
}

/// What the thread reads without keeping the device alive.
#[derive(Default)]
struct Signals {
    /// The engine's [`Need`] when the program last left it.
    need: AtomicU8,
    /// The need that the thread's present tick would serve.
    pace: AtomicU8,
    stopped: AtomicBool,
}

impl Helper {
    pub fn new(device: Option<Weak<Device>>, pager: Pager) -> Self {
        Self {
            device,
            thread: OnceLock::new(),
            signals: Arc::default(),
            pager,
            polled: AtomicBool::new(false),
            working: AtomicBool::new(false),
            asleep: AtomicUsize::new(0),
            services: AtomicUsize::new(0),
        }
    }

    #[inline(always)]
    pub fn note_poll(&self) {
        self.polled.store(true, Ordering::Relaxed);
        self.pager.set_on_call(false);
    }

    /// Publishes the engine's need, as the program leaves with work under way.
    #[inline(always)]
    pub fn ask(&self, need: Need) {
        self.pager.set_on_call(need > Need::Never);
        if self.signals.need.load(Ordering::Relaxed) != need as u8 {
            self.signals.need.store(need as u8, Ordering::Relaxed);
            self.hasten(need);
        }
    }

    #[inline(always)]
    pub fn ask_if_holding(&self, engine: &Engine) {
        if engine.need() == Need::Soon {
            std::hint::cold_path();
            self.ask(Need::Soon);
        }
    }

    /// As [`ask`](Self::ask), but a program that only blocks is not given a thread for it.
    #[inline(always)]
    pub fn ask_if_running(&self, need: Need) {
        if need != Need::Eventually || self.thread.get().is_some() {
            self.ask(need);
        }
    }

    /// Has the thread take over whenever the program is away, until a [`Service`] undoes that.
    pub fn add_service(&self) {
        self.services.fetch_add(1, Ordering::Relaxed);
        self.hasten(Need::Eventually);
    }

    #[inline(always)]
    pub fn has_services(&self) -> bool {
        self.services.load(Ordering::Relaxed) > 0
    }

    /// Leaves the helper with no need while a thread of the program runs `sleep`.
    pub fn relieved_during(&self, sleep: impl FnOnce()) {
        self.asleep.fetch_add(1, Ordering::SeqCst);
        sleep();
        self.asleep.fetch_sub(1, Ordering::SeqCst);
        self.hasten(self.need());
    }

    /// Whether a thread of this kind should give up a sleep that it is about to begin.
    pub fn must_wake(&self, thread: Runs) -> bool {
        thread == Runs::Anywhere && self.signals.stopped.load(Ordering::SeqCst)
    }

    pub fn is_started(&self) -> bool {
        matches!(self.thread.get(), Some(Some(_)))
    }

    pub fn is_working(&self) -> bool {
        fence(Ordering::SeqCst);
        self.working.load(Ordering::SeqCst)
    }

    /// Stops the thread, and returns once it will run no task, and so start nothing.
    pub fn dismiss(&self) {
        self.stop();
        while self.is_working() {
            std::thread::yield_now();
        }
    }

    fn stop(&self) {
        self.signals.stopped.store(true, Ordering::SeqCst);
        self.pager.wake();
        self.thread
            .get()
            .into_iter()
            .flatten()
            .for_each(Thread::unpark);
    }

    fn is_relieved(&self) -> bool {
        self.asleep.load(Ordering::Relaxed) > 0
    }

    fn need(&self) -> Need {
        let published = self.signals.need.load(Ordering::Relaxed);
        if self.is_relieved() {
            Need::Never
        } else if published == Need::Soon as u8 {
            Need::Soon
        } else if published > 0 || self.has_services() {
            Need::Eventually
        } else {
            Need::Never
        }
    }

    /// Starts or wakes the thread if it is not ticking fast enough for `need`.
    #[inline(never)]
    fn hasten(&self, need: Need) {
        if need == Need::Never {
            return;
        }
        // Pairs with the fence in `serve`: either this sees it slow down, or it sees the need.
        fence(Ordering::SeqCst);
        if self.signals.pace.load(Ordering::Relaxed) < need as u8 {
            self.signals.pace.store(need as u8, Ordering::Relaxed);
            self.thread.get_or_init(|| self.start());
            self.pager.wake();
        }
    }

    fn start(&self) -> Option<Thread> {
        let (device, signals) = (self.device.clone()?, self.signals.clone());
        let pager = self.pager.clone();
        let started = background::spawn(move || serve(&device, &signals, &pager));
        let warn = |error: &_| tracing::warn!(%error, "no helper thread");
        Some(started.inspect_err(warn).ok()?.thread().clone())
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.stop();
    }
}

fn serve(device: &Weak<Device>, signals: &Signals, pager: &Pager) {
    let (mut pace, mut unneeded, mut free, mut is_paged) = (Need::Never, 0, 0, false);
    while !signals.stopped.load(Ordering::SeqCst)
        && let Some(device) = device.upgrade()
    {
        if !device.helper.polled.swap(false, Ordering::Relaxed) || is_paged {
            take_over(&device);
        }
        let need = device.helper.need();
        let is_beside_sleep =
            pace == Need::Eventually && device.helper.is_relieved() && !device.node.is_crowded();
        free = if is_beside_sleep { free + 1 } else { 0 };
        unneeded += u32::from(!is_beside_sleep || free > FREE_TICKS);
        if need >= pace || unneeded > LINGER {
            (pace, unneeded) = (need, 0);
        }
        signals.pace.store(pace as u8, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        pace = pace.max(device.helper.need());
        drop(device);
        is_paged = pager.wait(match pace {
            Need::Never => None,
            Need::Eventually => Some(TICK),
            Need::Soon => Some(URGENT_TICK),
        });
    }
}

/// Drives the engine, without spinning, until the program is back or the need has passed.
fn take_over(device: &Device) {
    let helper = &device.helper;
    while helper.need() > Need::Never
        && !helper.polled.load(Ordering::Relaxed)
        && !helper.must_wake(Runs::Anywhere)
    {
        let ran = work(device);
        let (moved, events) = device.with(|engine| {
            let moved = engine.progress(true);
            helper
                .signals
                .need
                .store(engine.need() as u8, Ordering::Relaxed);
            (moved, engine.events())
        });
        if !moved && !ran && helper.need() > Need::Never {
            device.sleep(events, Runs::Anywhere, None);
        }
    }
    work(device);
}

/// Runs the tasks that are ready, and says whether there were any.
fn work(device: &Device) -> bool {
    let (helper, any) = (&device.helper, device.tasks.has_ready(Runs::Anywhere));
    if any {
        // Pairs with `dismiss`: either that waits for the tasks, or they are not run.
        helper.working.store(true, Ordering::SeqCst);
        if !helper.signals.stopped.load(Ordering::SeqCst) {
            device.run_tasks(Runs::Anywhere);
        }
        helper.working.store(false, Ordering::SeqCst);
    }
    any
}

/// While one of these lives, tasks that [run anywhere](Runs::Anywhere) advance even if the program
/// never calls the device.
pub struct Service(Arc<Device>);

impl Service {
    /// Starts the helper thread if it is not running.
    pub fn new(device: &Arc<Device>) -> Self {
        device.helper.add_service();
        Self(device.clone())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.0.helper.services.fetch_sub(1, Ordering::Relaxed);
    }
}
