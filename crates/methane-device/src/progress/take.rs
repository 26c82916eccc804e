//! Receiving with no request, by watching the one sender for a moment.

use std::task::Poll;

use methane_transport::Peeked;

use super::{Manner, Runs};
use crate::engine::{LARGE, Taker};
use crate::unwinding::without_unwinding;
use crate::{Device, Member, Pattern};

/// How often to look for a message that is about to come. This takes a few microseconds, in which
/// no other peer is served.
const LOOKS: u32 = 4096;

impl Device {
    /// Tries to do a whole receive of about `len` bytes, by offering `taker` the message that it
    /// would match. If this gives `false`, nothing has happened, and a receive must be started.
    ///
    /// If the pattern names a source, `from` is that process. The taker must not call the device.
    #[inline(always)]
    pub fn take(
        &self,
        from: Option<Member<'_>>,
        pattern: &Pattern,
        len: usize,
        manner: Manner,
        taker: Taker,
    ) -> Poll<bool> {
        let is_soon = manner == Manner::Block && len <= 2 * LARGE;
        match self.offer(from, pattern, is_soon, taker) {
            Peeked::Taken => Poll::Ready(true),
            // No peer can be waiting for a short receive to be posted.
            _ if manner == Manner::Defer && len < LARGE => Poll::Pending,
            _ => Poll::Ready(false),
        }
    }

    #[inline(never)]
    fn offer(
        &self,
        from: Option<Member<'_>>,
        pattern: &Pattern,
        is_soon: bool,
        taker: Taker,
    ) -> Peeked {
        let from =
            from.filter(|_| !self.tasks.has_ready(Runs::OnUserThreads) && !self.vigils.any());
        self.helper.note_poll();
        let mut locked = self.locked.lock();
        // To wait would keep other threads from the lock, or other ranks from the core.
        let may_wait = is_soon && locked.is_uncontested() && !self.node.crowded;
        let from = from.map(|from| (from, if may_wait { LOOKS } else { 1 }));
        let peeked = without_unwinding(
            #[inline(always)]
            || locked.engine.take(pattern, from, taker),
        );
        self.helper.ask_if_urgent(locked.engine.need());
        self.unlock(locked);
        peeked
    }
}
