//! How long a waiting thread keeps its core.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Rounds of polling between looks at the clock.
const ROUNDS_PER_LOOK: u32 = 256;

/// Until this long, a wait never gives up its core.
const SPIN: Duration = Duration::from_micros(20);

/// After this long it pages the peers that hold it up, which costs each a tenth of that.
const FIRST_PAGE: Duration = Duration::from_micros(100);

/// After this long it sleeps. Waking takes up to a tenth of this.
pub(super) const AWAKE: Duration = Duration::from_millis(1);

/// With [`Stamina`], not before the whole wait has lasted this long.
const LONGEST_AWAKE: Duration = Duration::from_millis(8);

/// Stamina lasts for so many waits that outlast it.
const OUTLASTINGS: u8 = 3;

/// On a crowded node one yield can last a whole time slice, so a few are allowed regardless.
const CROWDED_YIELDS: u32 = 8;

/// An answer from a peer that was not busy comes within so many rounds.
const PROMPT: u32 = 12;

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

/// Whether a process's sleeps have lately been brief, as where its peers' work is a little longer than
/// its own. It then stays awake, since a collective would wake one sleeper after another.
#[derive(Default)]
pub(crate) struct Stamina(AtomicU8);

impl Stamina {
    fn awake(&self) -> Duration {
        match self.0.load(Relaxed) {
            0 => AWAKE,
            _ => LONGEST_AWAKE,
        }
    }

    /// Follows a wait that slept, and lasted so long. Threads may race on this hint.
    #[cold]
    fn learn(&self, waited: Duration) {
        if waited >= LONGEST_AWAKE {
            self.0
                .store(self.0.load(Relaxed).saturating_sub(1), Relaxed);
        } else if waited >= AWAKE {
            self.0.store(OUTLASTINGS, Relaxed);
        }
    }
}

/// The state of one wait.
#[derive(Default)]
pub(super) struct Patience {
    rounds: u32,
    since: Option<Instant>,
    /// When it was first seen to be idle, whatever has moved since.
    began: Option<Instant>,
    has_slept: bool,
    /// How long it had lasted when it last paged.
    paged: Duration,
}

impl Patience {
    /// When ranks outnumber cores, the rank being waited for may need this one's, so never spin.
    #[inline(always)]
    pub fn next(&mut self, crowded: bool, stamina: &Stamina) -> Idle {
        self.rounds = self.rounds.wrapping_add(1);
        match crowded {
            false if !self.rounds.is_multiple_of(ROUNDS_PER_LOOK) => Idle::Spin,
            true if self.rounds <= CROWDED_YIELDS => Idle::Yield,
            _ => self.by_the_clock(crowded, stamina),
        }
    }

    /// Starts afresh, since something has moved.
    #[inline(always)]
    pub fn renew(&mut self) {
        (self.rounds, self.since, self.paged) = (0, None, Duration::ZERO);
    }

    /// The wait is over.
    #[inline(always)]
    pub fn end(&self, stamina: &Stamina) {
        if let (true, Some(began)) = (self.has_slept, self.began) {
            stamina.learn(began.elapsed());
        }
    }

    /// Whether the wait has time for other work.
    #[inline(always)]
    pub fn has_leisure(&self) -> bool {
        self.rounds >= PROMPT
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

    /// Whether to page now. A peer may go on call only later, so this recurs as the wait doubles.
    pub fn is_time_to_page(&mut self) -> bool {
        let waited = self.waited();
        let is_time = waited >= FIRST_PAGE.max(2 * self.paged);
        if is_time {
            self.paged = waited;
        }
        is_time
    }

    /// How long to sleep if nothing would wake the sleeper: it adds an eighth to a wait at most.
    pub fn nap(&self) -> Duration {
        (self.waited() / 8).min(LONGEST_NAP)
    }

    fn waited(&self) -> Duration {
        self.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    #[cold]
    fn by_the_clock(&mut self, crowded: bool, stamina: &Stamina) -> Idle {
        let now = Instant::now();
        let has_stamina = !crowded && now - *self.began.get_or_insert(now) < stamina.awake();
        match now - *self.since.get_or_insert(now) {
            waited if waited < SPIN && !crowded => Idle::Spin,
            waited if waited < AWAKE || has_stamina => Idle::Yield,
            _ => {
                // A wake-up that brings nothing leads straight back to sleep.
                self.rounds = ROUNDS_PER_LOOK - 1;
                self.has_slept = true;
                Idle::Sleep
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ago(time: Duration) -> Option<Instant> {
        Instant::now().checked_sub(time)
    }

    /// What a wait that has lasted so long does, when nothing has moved for as long as it may stay awake.
    fn after(lasted: Duration, crowded: bool, stamina: &Stamina) -> Idle {
        let mut patience = Patience {
            began: ago(lasted),
            ..Patience::default()
        };
        patience.renew();
        patience.since = ago(AWAKE);
        patience.by_the_clock(crowded, stamina)
    }

    #[test]
    fn a_brief_sleep_gives_stamina_until_waits_outlast_it() {
        let stamina = Stamina::default();
        stamina.learn(AWAKE / 2);
        assert_eq!(stamina.awake(), AWAKE);
        stamina.learn(2 * AWAKE);
        assert_eq!(after(AWAKE, true, &stamina), Idle::Sleep);
        for _ in 0..OUTLASTINGS {
            assert_eq!(stamina.awake(), LONGEST_AWAKE);
            assert_eq!(after(LONGEST_AWAKE, false, &stamina), Idle::Sleep);
            stamina.learn(LONGEST_AWAKE);
        }
        assert_eq!(after(AWAKE, false, &stamina), Idle::Sleep);
    }
}
