//! Waiting for a note.
//!
//! A wait that lasts asks the writer for an empty message, and receives that. So it sleeps, ends
//! with a death or a revocation, and is explained if it hangs, as any receive is. It never fails
//! for want of a request: a rank that gave up would write no note, or miss one, and strand others.

use std::sync::atomic::{Ordering, fence};

use methane_datatype::{Buffer, BufferMut};
use methane_device::{Fault, SendOptions};

use super::turns::Stay;
use super::{Board, OwnNote};
use crate::coll::Team;

/// The ranks whose bits are set.
#[inline(always)]
pub fn ranks_in(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

impl Board {
    /// Wakes the ranks that wait for this one's note. It comes before any wait or message, but not
    /// sooner, since its fence lasts until the note's line has come from the other caches.
    #[inline(always)]
    pub(super) fn announce(&mut self, team: &Team<'_>) {
        if self.own_note == OwnNote::Unannounced {
            self.own_note = OwnNote::Settled;
            // Pairs with the fence in `await_message`: one of the two sees the other's write.
            fence(Ordering::SeqCst);
            if self
                .memory
                .note(self.rank, self.call)
                .waiters
                .load(Ordering::Relaxed)
                != 0
            {
                self.wake_waiters(team);
            }
        }
    }

    #[cold]
    fn wake_waiters(&mut self, team: &Team<'_>) {
        let waiters = &self.memory.note(self.rank, self.call).waiters;
        for rank in ranks_in(waiters.swap(0, Ordering::Acquire) & self.living) {
            let tag = self.memory.desk(rank).awaited_tag.load(Ordering::Relaxed);
            let wake = team
                .channel
                .send(rank, tag, Buffer::empty(), SendOptions::default());
            // After any other fault, the waiter is dead or its receive fails too.
            self.was_refused |= wake.wait().fault.as_deref() == Some(&Fault::TooManyRequests);
        }
    }

    /// `false` if the wait has failed.
    #[inline(never)]
    pub(super) fn await_note(&mut self, team: &Team<'_>, from: usize, call: u64) -> bool {
        self.announce(team);
        let mut stay = Stay::for_note_of(from, self);
        let note = self.memory.note(from, call);
        if team
            .channel
            .device()
            .give_way_until(|| note.is_written(call) || stay.outlasts(self, note, call))
        {
            return true;
        }
        while !note.is_written(call) {
            if let Some(fault) = self.await_message(&team.aside(), from, call) {
                if let Fault::Lost { .. } = *fault {
                    self.living &= !(1 << from);
                    self.unread &= self.living;
                }
                return false;
            }
        }
        true
    }

    /// The team's tag is not that of the collective's own messages.
    #[cold]
    fn await_message(&self, team: &Team<'_>, from: usize, call: u64) -> Option<Box<Fault>> {
        let (note, bit) = (self.memory.note(from, call), 1 << self.rank);
        (self.memory.desk(self.rank).awaited_tag).store(team.tag, Ordering::Relaxed);
        note.waiters.fetch_or(bit, Ordering::Release);
        fence(Ordering::SeqCst);
        // If the writer has already taken the bit, its message is on the way.
        if note.is_written(call) && note.waiters.fetch_and(!bit, Ordering::Relaxed) & bit != 0 {
            return None;
        }
        let wake = team
            .channel
            .receive(Some(from), Some(team.tag), BufferMut::empty(), 0);
        let fault = wake.wait().fault?;
        if *fault != Fault::TooManyRequests {
            return Some(fault);
        }
        let (process, pattern) = team.channel.pattern(Some(from), Some(team.tag));
        let device = team.channel.device();
        let skipped = device.wait_until(|| device.skip(process, pattern));
        skipped.err().map(Box::new)
    }

    /// Brings `finished` up to date.
    pub(super) fn count_finished(&mut self) {
        // Pairs with `end`.
        let count_of = |rank: usize| self.memory.desk(rank).finished.load(Ordering::Acquire);
        // A rank that runs ahead comes here in every call, mostly to find that nothing has changed.
        if self.living & 1 << self.slowest != 0 && count_of(self.slowest) <= self.finished {
            return;
        }
        let counts = ranks_in(self.living).map(|rank| (count_of(rank), rank));
        let (least, slowest) = counts.fold((self.call, self.rank), Ord::min);
        (self.finished, self.slowest) = (least.max(self.finished), slowest);
    }

    /// Waits until every living rank has finished a call, which is not the one before the present.
    /// `false` if that will never be known, as on a revoked communicator.
    #[cold]
    pub(super) fn await_finish(&mut self, team: &Team<'_>, call: u64) -> bool {
        self.count_finished();
        for rank in ranks_in(if self.finished > call { 0 } else { self.living }) {
            let is_past = self.memory.note(rank, call + 1).is_written(call + 1)
                || self.await_note(team, rank, call + 1);
            if !is_past && self.living & 1 << rank != 0 {
                return false;
            }
        }
        self.finished = self.finished.max(call + 1);
        true
    }
}
