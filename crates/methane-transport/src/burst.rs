//! Telling a burst of frames from a lone one, where a write costs microseconds whatever its length.

use std::time::{Duration, Instant};

/// A frame belongs to a burst if it follows a write within this time, with no poll between.
const GAP: Duration = Duration::from_micros(20);

/// The rhythm of the frames for one peer. Its calls take the transport's count of polls.
#[derive(Debug)]
pub struct Burst {
    /// The count of polls, and the time, at the end of the last write of a frame.
    last_write: (u64, Instant),
    /// Whether the last frame came straight after another.
    followed: bool,
}

impl Default for Burst {
    fn default() -> Self {
        Self {
            last_write: (0, Instant::now()),
            followed: false,
        }
    }
}

impl Burst {
    /// Notes a frame, and says whether it is best [held](crate::Sent::Held) for the next poll.
    #[inline]
    pub fn holds_next(&mut self, polls: u64, others_wait: bool) -> bool {
        let follows =
            others_wait || self.last_write.0 == polls && self.last_write.1.elapsed() < GAP;
        // A pair is no burst: to hold back its second frame would save no call, and wake the helper.
        let followed = std::mem::replace(&mut self.followed, follows);
        others_wait || follows && followed
    }

    /// A frame that was not held has just been written.
    #[inline]
    pub fn wrote(&mut self, polls: u64) {
        self.last_write = (polls, Instant::now());
    }
}
