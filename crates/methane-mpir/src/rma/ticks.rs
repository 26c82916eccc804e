//! Progress in the calls with which a program may be polling a window: flushes, unlocks, syncs and
//! accesses that give a request.
//!
//! Most programs are not polling, and such a call takes them a few nanoseconds. So only some do more.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Window;

/// One call in this many looks for errands, or at the clock on a crowded node.
const TICKS_PER_LOOK: u32 = 8;

/// One in this many makes progress.
const TICKS_PER_POLL: u32 = 128;

/// On a crowded node the loop may be keeping the rank that it waits for off the core. So it gives way
/// after this long, which is a few times what that costs.
const TURN: Duration = Duration::from_micros(20);

/// Counts those calls. Threads may lose each other's counts.
#[derive(Default)]
pub(super) struct Ticks {
    count: AtomicU32,
    /// When the window last gave way.
    gave_way: Mutex<Option<Instant>>,
}

impl Ticks {
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.count.load(Relaxed)
    }
}

impl Window {
    #[inline(always)]
    pub(super) fn tick(&self) {
        self.tick_within(TURN);
    }

    /// The same, for a call that a loop would only make in order to poll.
    #[inline(always)]
    pub(super) fn tick_idly(&self) {
        self.tick_within(Duration::ZERO);
    }

    #[inline(always)]
    fn tick_within(&self, turn: Duration) {
        let count = self.ticks.count().wrapping_add(1);
        self.ticks.count.store(count, Relaxed);
        if count.is_multiple_of(TICKS_PER_LOOK) {
            self.look_up(count, turn);
        }
    }

    #[inline(never)]
    fn look_up(&self, count: u32, turn: Duration) {
        let (device, last) = (self.core.device(), &self.ticks.gave_way);
        if device.node().is_crowded() {
            if last.lock().is_none_or(|then| then.elapsed() >= turn) {
                self.catch_up();
                *last.lock() = Some(Instant::now());
            }
        } else if count.is_multiple_of(TICKS_PER_POLL) {
            self.catch_up();
        } else {
            device.keep_vigils();
        }
    }

    /// Does whatever another rank may be waiting for.
    fn catch_up(&self) {
        self.core.origin.end_bursts(&self.core);
        self.notice_offers();
        self.core.device().drop_in();
    }
}
