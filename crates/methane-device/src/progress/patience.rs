//! How long a waiting thread keeps its core.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use methane_transport::tick;

use super::spread::{Place, Spread};

/// Rounds of polling between looks at the clock.
const ROUNDS_PER_LOOK: u32 = 256;

/// Until this long, a wait never gives up its core.
const SPIN: Duration = Duration::from_micros(20);

/// After this long it sleeps. Waking takes some tens of microseconds, a few percent of this.
const AWAKE: Duration = Duration::from_millis(1);

/// On a crowded node one yield can last a whole time slice, so a few are allowed regardless.
const CROWDED_YIELDS: u32 = 8;

/// A wait that has been idle for this many rounds is likely to last.
const SETTLED: u32 = 64;

/// The longest sleep of a wait that nothing would wake. It keeps that wait under 1% of a core.
const LONGEST_NAP: Duration = Duration::from_millis(5);

/// What to do after a round of polling that found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Idle {
    Spin,
    Yield,
    Sleep,
}

/// The state of one wait.
#[derive(Default)]
pub(super) struct Patience {
    rounds: u32,
    since: Option<Instant>,
}

impl Patience {
    /// When ranks outnumber cores, the rank being waited for may need this one's, so never spin.
    #[inline(always)]
    pub fn next(&mut self, crowded: bool) -> Idle {
        self.rounds = self.rounds.wrapping_add(1);
        match crowded {
            false if !self.rounds.is_multiple_of(ROUNDS_PER_LOOK) => Idle::Spin,
            true if self.rounds <= CROWDED_YIELDS => Idle::Yield,
            _ => self.by_the_clock(crowded),
        }
    }

    /// Whether the last round was the one that showed the wait to be no brief one.
    #[inline(always)]
    pub fn has_just_settled(&self) -> bool {
        self.rounds == SETTLED
    }

    /// Whether every rank of a crowded node has probably had a turn since the wait began.
    #[inline(always)]
    pub fn is_past_first_turns(&self) -> bool {
        self.rounds > 2
    }

    /// How long to sleep if nothing would wake the sleeper: it adds an eighth to a wait at most.
    pub fn nap(&self) -> Duration {
        let waited = self.since.map(|since| since.elapsed());
        (waited.unwrap_or_default() / 8).min(LONGEST_NAP)
    }

    #[cold]
    fn by_the_clock(&mut self, crowded: bool) -> Idle {
        match self.since.get_or_insert_with(Instant::now).elapsed() {
            waited if waited < SPIN && !crowded => Idle::Spin,
            waited if waited < AWAKE => Idle::Yield,
            _ => {
                // A wake-up that brings nothing leads straight back to sleep.
                self.rounds = ROUNDS_PER_LOOK - 1;
                Idle::Sleep
            }
        }
    }
}

/// Remembers whether yielding has lately given the core to something that keeps it.
///
/// A thread that yields to a long computation waits out its time slice, while one that sleeps is
/// run as soon as it is woken. So after such a yield the next few become sleeps, and if it soon
/// happens again, as beside a busy process that is no rank, twice as many do.
pub(crate) struct Courtesy {
    /// Above zero, the sleeps that are owed. Below, the yields since, down to `-FORGIVEN`.
    account: AtomicI32,
    penalty: AtomicI32,
    /// The kernel's tick at the last yield, and how many yields there have been in it.
    tick: AtomicU64,
    yields: AtomicU32,
    spread: Spread,
}

impl Courtesy {
    const PENALTIES: RangeInclusive<i32> = 32..=8192;
    const FORGIVEN: i32 = 32;
    /// Where yields are long, a tick has few. So only its first ones are timed, which is not free.
    const TIMED: u32 = 8;

    pub fn new(place: Place) -> Self {
        Self {
            account: AtomicI32::new(-Self::FORGIVEN),
            penalty: AtomicI32::new(0),
            tick: AtomicU64::new(0),
            yields: AtomicU32::new(0),
            spread: Spread::new(place),
        }
    }

    /// Yields if that is what `idle` says and it has been working. Returns what was chosen.
    #[inline(always)]
    pub(super) fn apply(&self, idle: Idle) -> Idle {
        if idle == Idle::Yield {
            self.give_way()
        } else {
            idle
        }
    }

    fn give_way(&self) -> Idle {
        let account = self.account.load(Relaxed);
        self.account
            .store((account - 1).max(-Self::FORGIVEN), Relaxed);
        if account > 0 {
            return Idle::Sleep;
        }
        let start = (self.count_yield() < Self::TIMED).then(Instant::now);
        std::thread::yield_now();
        if start.is_some_and(|start| start.elapsed() > AWAKE) {
            self.penalise();
        } else {
            self.spread.note_yield();
        }
        Idle::Yield
    }

    /// How many came before it in the present tick.
    #[inline(always)]
    fn count_yield(&self) -> u32 {
        let now = tick();
        let before = if self.tick.load(Relaxed) == now {
            self.yields.load(Relaxed)
        } else {
            0
        };
        self.tick.store(now, Relaxed);
        self.yields.store(before + 1, Relaxed);
        before
    }

    #[cold]
    fn penalise(&self) {
        let penalty = match self.account.load(Relaxed) > -Self::FORGIVEN {
            true => 2 * self.penalty.load(Relaxed),
            false => 0,
        };
        let penalty = penalty.clamp(*Self::PENALTIES.start(), *Self::PENALTIES.end());
        self.penalty.store(penalty, Relaxed);
        self.account.store(penalty, Relaxed);
    }
}
