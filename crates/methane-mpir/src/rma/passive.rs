//! Epochs in which the target takes no part: locks and flushes.
//!
//! A rank of the target's node takes a lock in the target's control block. Any other asks the
//! target's server to take it there.

use std::collections::BTreeMap;
use std::sync::atomic::{Ordering, fence};

use methane_datatype::BufferMut;
use methane_device::{Transfer, current_thread};

use super::control::Control;
use super::epoch::Held;
use super::origin::Extent;
use super::wire::{self, Kind};
use super::{Flavor, Lock, Peer, Window};
use crate::{Destination, Plane, Result};

/// How many rounds a rank holds back for those that were waiting for a lock before it.
const DEFERENCE: u32 = 8;

impl Window {
    /// Opens an epoch to one rank, and returns once it has the lock. If the program knows that the
    /// lock `is_uncontested`, none is taken. On an error no epoch is opened.
    #[inline]
    pub fn lock(&self, rank: Destination, lock: Lock, is_uncontested: bool) -> Result<()> {
        let Some(rank) = self.core.check_rank(rank)? else {
            return Ok(());
        };
        let (mate, is_taken) = (self.core.peers[rank].mate, !is_uncontested);
        self.epochs.lock(rank, Held { lock, is_taken })?;
        let taken = match mate {
            _ if is_uncontested => Ok(()),
            Some(mate) => self.take(rank, mate.control, lock),
            None => wire::granted(self.ask_for(rank, lock).wait(), rank),
        };
        taken.inspect_err(|_| drop(self.epochs.unlock(rank)))
    }

    /// Completes the accesses to a rank, and closes the epoch to it, even on an error.
    #[inline]
    pub fn unlock(&self, rank: Destination) -> Result<()> {
        let Some(rank) = self.core.check_rank(rank)? else {
            return Ok(());
        };
        let peer = &self.core.peers[rank];
        let held = self.epochs.unlock(rank)?;
        let lock = held.is_taken.then_some(held.lock);
        self.begin_release(rank, peer, lock);
        // To give back a mapped rank's lock makes the lighter fence a full one.
        let extent = match (peer.mapped, lock) {
            (Some(_), Some(_)) => Extent::Local,
            _ => Extent::Remote,
        };
        let completed = self.finish(rank, peer, extent);
        self.end_release(rank, peer, lock);
        self.tick();
        completed
    }

    /// As [`lock`](Self::lock), with a shared lock on every rank.
    pub fn lock_all(&self, is_uncontested: bool) -> Result<()> {
        self.epochs.lock_all(!is_uncontested)?;
        if is_uncontested {
            return Ok(());
        }
        let ranks = 0..self.core.peers.len();
        let strangers = (ranks.clone()).filter(|&rank| self.core.peers[rank].mate.is_none());
        let asked = Vec::from_iter(strangers.map(|rank| (rank, self.ask_for(rank, Lock::Shared))));
        let mut refusals = BTreeMap::new();
        for &rank in &self.core.mates {
            if let Err(error) = self.take(rank, self.core.control_of(rank), Lock::Shared) {
                refusals.insert(rank, error);
            }
        }
        for (rank, grant) in asked {
            if let Err(error) = wire::granted(grant.wait(), rank) {
                refusals.insert(rank, error);
            }
        }
        let Some(error) = refusals.values().next() else {
            return Ok(());
        };
        self.epochs.unlock_all()?;
        let held = ranks.filter(|rank| !refusals.contains_key(rank));
        drop(self.release_all(held, Some(Lock::Shared)));
        Err(error.clone())
    }

    /// Completes all accesses, and closes the epoch of [`lock_all`](Self::lock_all).
    pub fn unlock_all(&self) -> Result<()> {
        let lock = self.epochs.unlock_all()?.then_some(Lock::Shared);
        self.release_all(0..self.core.peers.len(), lock)
    }

    /// Completes the accesses to a locked rank, here and there.
    #[inline(always)]
    pub fn flush(&self, rank: Destination) -> Result<()> {
        self.flush_to(rank, Extent::Remote)
    }

    /// Completes them here, so that their buffers can be used.
    #[inline(always)]
    pub fn flush_local(&self, rank: Destination) -> Result<()> {
        self.flush_to(rank, Extent::Local)
    }

    /// As [`flush`](Self::flush), for every rank.
    pub fn flush_all(&self) -> Result<()> {
        self.flush_to_all(Extent::Remote)
    }

    /// As [`flush_local`](Self::flush_local), for every rank.
    pub fn flush_local_all(&self) -> Result<()> {
        self.flush_to_all(Extent::Local)
    }

    /// Orders this process's own loads and stores with the accesses of others.
    pub fn sync(&self) {
        fence(Ordering::SeqCst);
        self.tick_idly();
    }

    #[inline(always)]
    fn flush_to(&self, rank: Destination, extent: Extent) -> Result<()> {
        let Some(rank) = self.core.check_rank(rank)? else {
            return Ok(());
        };
        let peer = &self.core.peers[rank];
        self.epochs.check_passive()?;
        self.epochs.check_access(rank)?;
        let finished = self.finish(rank, peer, extent);
        self.tick();
        finished
    }

    fn flush_to_all(&self, extent: Extent) -> Result<()> {
        self.epochs.check_passive()?;
        fence(Ordering::SeqCst);
        self.tick();
        self.core.origin.complete_all(&self.core, extent)
    }

    #[inline(always)]
    pub(super) fn finish(&self, rank: usize, peer: &Peer, extent: Extent) -> Result<()> {
        if peer.mapped.is_none() {
            return self.core.origin.complete(&self.core, rank, extent);
        }
        match extent {
            Extent::Remote => self.fence_stores(),
            // No instruction on x86-64. AArch64 would let a later load pass a get, or an unlock.
            Extent::Local => fence(Ordering::AcqRel),
        }
        Ok(())
    }

    /// Only a plain store needs the full fence, which is half the cost of a short access. The
    /// program makes stores of its own to a shared window.
    #[inline(always)]
    fn fence_stores(&self) {
        let thread = current_thread();
        if self.last_fencer.load(Ordering::Relaxed) == thread {
            return fence(Ordering::AcqRel);
        }
        if self.flavor() != Flavor::Shared {
            self.last_fencer.store(thread, Ordering::Relaxed);
        }
        fence(Ordering::SeqCst);
    }

    /// Makes the next flush a full fence, in every thread.
    #[inline(always)]
    pub(super) fn note_store(&self) {
        self.last_fencer.store(0, Ordering::Relaxed);
    }

    #[inline(always)]
    fn take(&self, rank: usize, control: Control, lock: Lock) -> Result<()> {
        control.draw_locks();
        if control.is_contended() || control.try_lock(self.rank(), lock).is_err() {
            return self.take_in_turn(rank, control, lock);
        }
        Ok(())
    }

    /// Holding back keeps a rank that locks in a loop from starving others. It is bounded, since
    /// the waiters may be waiting for a lock that this rank holds.
    #[cold]
    fn take_in_turn(&self, rank: usize, control: Control, lock: Lock) -> Result<()> {
        // The attempt before this may have left a mark in the server's way for a moment.
        self.nudge(rank, control);
        for _ in (0..DEFERENCE).take_while(|_| control.is_contended()) {
            self.core.device().drop_in();
        }
        let announces = lock == Lock::Exclusive && self.core.has_strangers();
        let attempt = || {
            if announces {
                control.announce_writer(self.rank());
            }
            // The holder may be accessing this process.
            self.notice_offers();
            control.check_available(lock)?;
            Ok(control.mark(self.rank(), lock).is_ok())
        };
        let taken = control.contend(|| {
            while !self.core.insist(attempt)? {
                // So may this one, and the lock may wait for a rank that the server turned away.
                self.nudge(rank, control);
            }
            Ok(())
        });
        if announces {
            control.retire_writer(self.rank());
        }
        taken
    }

    /// Starts to receive the grant of a lock.
    fn ask_for(&self, rank: usize, lock: Lock) -> Transfer<'_> {
        let replies = self.core.comm.channel(Plane::Replies);
        let grant = replies.receive(Some(rank), Some(wire::GRANT), BufferMut::empty(), 0);
        self.core.origin.order(&self.core, rank, Kind::lock(lock));
        grant
    }

    fn release_all(
        &self,
        ranks: impl Iterator<Item = usize> + Clone,
        lock: Option<Lock>,
    ) -> Result<()> {
        let peers = ranks.map(|rank| (rank, &self.core.peers[rank]));
        (peers.clone()).for_each(|(rank, peer)| self.begin_release(rank, peer, lock));
        fence(Ordering::SeqCst);
        let completed = self.core.origin.complete_all(&self.core, Extent::Remote);
        peers.for_each(|(rank, peer)| self.end_release(rank, peer, lock));
        self.tick();
        completed
    }

    /// A server takes requests in order, so it can be asked before the accesses are complete.
    #[inline(always)]
    fn begin_release(&self, rank: usize, peer: &Peer, lock: Option<Lock>) {
        if let (None, Some(lock)) = (peer.mate, lock) {
            self.core.origin.order(&self.core, rank, Kind::unlock(lock));
        }
    }

    #[inline(always)]
    fn end_release(&self, rank: usize, peer: &Peer, lock: Option<Lock>) {
        if let (Some(mate), Some(lock)) = (peer.mate, lock) {
            mate.control.unlock(self.rank(), lock);
            self.nudge(rank, mate.control);
        }
    }

    /// Has a mate's server look at its queue again, if it has one.
    #[inline(always)]
    fn nudge(&self, rank: usize, control: Control) {
        if control.has_queue() && self.server.is_some() {
            self.core.origin.order(&self.core, rank, Kind::Nudge);
        }
    }
}
