//! Receiving with no request, by watching the one sender for a moment.

use std::task::Poll;

use methane_datatype::BufferMut;
use methane_transport::Warmer;

use super::{Manner, Runs};
use crate::engine::{Glance, Taker};
use crate::unwinding::without_unwinding;
use crate::{Device, Member, Pattern};

impl Device {
    /// Tries to do a whole receive into `room`, by offering `taker` the message that it
    /// would match. If this gives `false`, nothing has happened, and a receive must be started.
    ///
    /// If the pattern names a source, `from` is that process. The taker must not call the device.
    #[inline(always)]
    pub fn take(
        &self,
        from: Option<Member<'_>>,
        pattern: &Pattern,
        room: &BufferMut<'_>,
        manner: Manner,
        taker: impl Taker,
    ) -> Poll<bool> {
        let mut locked = self.locked.lock();
        let is_uncontested = locked.is_uncontested();
        let glance = || {
            let from =
                from.filter(|_| !(self.tasks.has_ready(Runs::OnUserThreads) | self.vigils.any()))?;
            // To wait could keep other threads from the lock, or other ranks from the core.
            let may_wait = manner == Manner::Block && is_uncontested && !self.node.is_crowded();
            let awaited = may_wait.then_some(room.len());
            let warmer = |start: *mut u8| Warmer::new(start, room.len());
            let room = room.contiguous().map(warmer).unwrap_or_default();
            Some(Glance {
                from,
                awaited,
                room,
            })
        };
        let is_taken = without_unwinding(
            #[inline(always)]
            || locked.engine.take(pattern, glance, taker),
        );
        self.helper.ask_if_holding(&locked.engine);
        self.unlock(locked);
        match manner {
            Manner::Defer if !is_taken && Manner::may_defer(room.len()) => Poll::Pending,
            _ => Poll::Ready(is_taken),
        }
    }
}
