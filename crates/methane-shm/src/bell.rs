//! One word through which all of a process's peers get its attention, and learn that it sleeps.

use super::sync::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use super::sync::{AtomicU64, fence};

/// How many tones there are. Peers whose numbers differ by a multiple of this share one.
pub const TONES: u64 = 62;

const NUDGED: u64 = 1 << TONES;
const ASLEEP: u64 = NUDGED << 1;

/// A bit for each tone that has been rung, and one for whether the owner sleeps.
#[repr(C, align(128))]
#[derive(Default)]
pub struct Bell(AtomicU64);

impl Bell {
    /// Rings a tone. Returns whether the caller must wake the owner, which only the first does.
    #[must_use]
    pub fn ring(&self, tone: u64) -> bool {
        // Pairs with `answer`.
        self.0.fetch_or(1 << (tone % TONES), AcqRel) == ASLEEP
    }

    /// Follows a change that the owner looks for whenever it is awake. Returns whether the caller
    /// must wake it.
    #[must_use]
    pub fn nudge(&self) -> bool {
        fence(SeqCst);
        self.0.load(Relaxed) == ASLEEP && self.0.fetch_or(NUDGED, AcqRel) == ASLEEP
    }

    /// Whether the owner seems to be asleep.
    pub fn is_asleep(&self) -> bool {
        self.0.load(Relaxed) & ASLEEP != 0
    }

    /// Whether [`answer`](Self::answer) has anything to do.
    #[inline(always)]
    pub fn rung(&self) -> bool {
        self.0.load(Relaxed) & !ASLEEP != 0
    }

    /// Silences the bell, and returns the tones that were rung.
    pub fn answer(&self) -> impl Iterator<Item = u64> + use<> {
        // Pairs with `ring`.
        let mut tones = self.0.swap(0, Acquire) & (NUDGED - 1);
        std::iter::from_fn(move || {
            let lowest = (tones != 0).then(|| tones.trailing_zeros())?;
            tones &= tones - 1;
            Some(lowest.into())
        })
    }

    /// Says that the owner is about to sleep, unless the bell has been rung. A fence must follow,
    /// and then a last look at everything for which it could be nudged.
    #[must_use]
    pub fn doze(&self) -> bool {
        self.0.fetch_or(ASLEEP, AcqRel) & !ASLEEP == 0
    }

    /// Says that the owner is awake.
    pub fn rise(&self) {
        self.0.fetch_and(!ASLEEP, Relaxed);
    }
}
