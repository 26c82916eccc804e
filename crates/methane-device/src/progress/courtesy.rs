//! Yielding, unless that has lately given the core to something that keeps it.
//!
//! A thread that yields to a long computation waits out its time slice, while one that sleeps is run
//! as soon as it is woken. So after such a yield the next few become sleeps, and if it soon happens
//! again, as beside a busy process that is no rank, twice as many do. Long yields do no harm, though,
//! if the thread has its fair share of the CPU between them: then the ranks just take long turns.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use methane_transport::tick;
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use super::patience::{AWAKE, Idle};
use super::spread::{Place, Spread};

const PENALTIES: RangeInclusive<i32> = 32..=8192;

/// After this many short yields, a long one counts as the first.
const FORGIVEN: i32 = 32;

/// A yield may last this much longer for each rank on the CPU, since each has a turn meanwhile.
const TURN: Duration = Duration::from_micros(100);

/// A share is judged over this many long yields, and is too small if it is this far below a fair one.
const EVIDENCE: u32 = 2;
const STARVED: u32 = 8;

/// Where yields are long, a tick of the kernel has few. So only its first ones are timed.
const TIMED: u32 = 8;

/// Only hints are kept, so threads may race on them.
pub(crate) struct Courtesy {
    /// What makes a yield a long one.
    limit: Duration,
    ranks_per_cpu: u32,
    /// When its share of the CPU was last judged, and the CPU time that the thread had had.
    judged: Mutex<(Instant, Duration)>,
    /// Above zero, the sleeps that are owed. Below, the yields since, down to `-FORGIVEN`.
    account: AtomicI32,
    penalty: AtomicI32,
    /// The tick of the last yield, and how many there have been in it.
    tick: AtomicU64,
    in_tick: AtomicU32,
    spread: Spread,
}

impl Courtesy {
    pub fn new(place: Place) -> Self {
        let ranks_per_cpu = place.of.checked_div(place.cpus).unwrap_or(1) as u32;
        Self {
            limit: AWAKE + TURN * ranks_per_cpu,
            ranks_per_cpu,
            judged: Mutex::new((Instant::now(), cpu_time())),
            account: AtomicI32::new(-FORGIVEN),
            penalty: AtomicI32::new(0),
            tick: AtomicU64::new(0),
            in_tick: AtomicU32::new(0),
            spread: Spread::new(place),
        }
    }

    /// Yields if that is what `idle` says and it has been working. Returns what was chosen.
    #[inline(always)]
    pub(super) fn apply(&self, idle: Idle) -> Idle {
        let chosen = if idle == Idle::Yield {
            self.give_way()
        } else {
            idle
        };
        if chosen == Idle::Sleep {
            self.spread.note_absence();
        }
        chosen
    }

    fn give_way(&self) -> Idle {
        let account = self.account.load(Relaxed);
        self.account.store((account - 1).max(-FORGIVEN), Relaxed);
        if account > 0 {
            return Idle::Sleep;
        }
        let start = (self.count_yield() < TIMED).then(Instant::now);
        std::thread::yield_now();
        match start.map(|start| start.elapsed()) {
            Some(lost) if lost > self.limit => self.judge(lost),
            _ => self.spread.note_yield(),
        }
        Idle::Yield
    }

    /// How many came before it in the present tick.
    #[inline(always)]
    fn count_yield(&self) -> u32 {
        let now = tick();
        let before = if self.tick.load(Relaxed) == now {
            self.in_tick.load(Relaxed)
        } else {
            0
        };
        self.tick.store(now, Relaxed);
        self.in_tick.store(before + 1, Relaxed);
        before
    }

    /// Follows a long yield. One says little, so the share is taken over the time of several.
    #[cold]
    fn judge(&self, lost: Duration) {
        let mut judged = self.judged.lock();
        let (now, used) = (Instant::now(), cpu_time());
        let period = now - judged.0;
        if period >= EVIDENCE * lost {
            if used.saturating_sub(judged.1) * self.ranks_per_cpu * STARVED < period {
                self.penalise();
            }
            *judged = (now, used);
        }
    }

    fn penalise(&self) {
        let penalty = match self.account.load(Relaxed) > -FORGIVEN {
            true => 2 * self.penalty.load(Relaxed),
            false => 0,
        };
        let penalty = penalty.clamp(*PENALTIES.start(), *PENALTIES.end());
        self.penalty.store(penalty, Relaxed);
        self.account.store(penalty, Relaxed);
    }
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}
