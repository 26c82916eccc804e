//! Epochs in which the target takes part: fence, and post, start, complete and wait.
//!
//! They are made of a barrier, or of short messages. On one node those cost what a shared flag would,
//! and they wake a sleeper and report a death. An origin that completes tells each target how many
//! requests to serve, which spares it the round trip of a flush.

use std::sync::atomic::Ordering;
use std::task::Poll;

use methane_datatype::{Buffer, BufferMut};
use methane_device::SendOptions;
use smallvec::SmallVec;

use super::origin::Extent;
use super::{Flavor, Window};
use crate::coll::Barrier;
use crate::{Group, Outcome, Plane, Result, error};

const POSTED: u32 = 0;
const COMPLETED: u32 = 1;

impl Window {
    /// Completes every rank's accesses, and opens an epoch to all unless this fence `is_last`.
    pub fn fence(&self, is_last: bool) -> Result<()> {
        self.epochs.fence(is_last)?;
        let completed = self.origin.complete_all(&self.core, Extent::Remote);
        completed.and(self.core.comm.perform(Barrier))
    }

    /// Opens this process's memory to `origins`. If it `is_known` to them all that this has been
    /// called, and they say so in [`start`](Self::start), they are not told.
    pub fn post(&self, origins: &Group, is_known: bool) -> Result<()> {
        let origins = self.ranks_of(origins)?;
        let untold = SmallVec::<[_; 8]>::from_slice(if is_known { &[] } else { &origins });
        self.epochs.post(origins)?;
        // The death of an origin is reported by the wait, which then closes the epoch.
        drop(self.tell(&untold, POSTED));
        Ok(())
    }

    /// Opens an epoch to `targets`, once each has called [`post`](Self::post) or if that `is_known`.
    pub fn start(&self, targets: &Group, is_known: bool) -> Result<()> {
        let targets = self.ranks_of(targets)?;
        let unheard = SmallVec::<[_; 8]>::from_slice(if is_known { &[] } else { &targets });
        self.epochs.start(targets)?;
        self.hear(&unheard, POSTED).inspect_err(|_| {
            // The living targets are waiting for this epoch to end.
            drop(self.complete());
        })
    }

    /// Completes the accesses since [`start`](Self::start), and closes that epoch.
    pub fn complete(&self) -> Result<()> {
        let targets = self.epochs.complete()?;
        // Only a flush would show that a target has refused an access.
        let is_dynamic = self.flavor() == Flavor::Dynamic;
        let extent = if is_dynamic {
            Extent::Remote
        } else {
            Extent::Local
        };
        let completed = self.origin.complete_all(&self.core, extent);
        completed.and(self.tell(&targets, COMPLETED))
    }

    /// Closes the epoch of [`post`](Self::post), once each origin has completed.
    pub fn wait(&self) -> Result<()> {
        self.hear(&self.epochs.end_exposure()?, COMPLETED)
    }

    /// As [`wait`](Self::wait) if that would not block. Returns whether the epoch was closed.
    pub fn test(&self) -> Result<bool> {
        let origins = self.epochs.end_exposure()?;
        let channel = self.core.comm.channel(Plane::PointToPoint);
        let has_completed = |&rank: &usize| {
            let (process, pattern) = channel.pattern(Some(rank), Some(COMPLETED));
            channel.device().probe(process, pattern).is_ready()
        };
        let check = || match origins.iter().all(has_completed) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        };
        match channel.device().test(check) {
            Poll::Ready(()) => self.hear(&origins, COMPLETED).map(|()| true),
            Poll::Pending => self.epochs.post(origins).map(|()| false),
        }
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<usize>> {
        let translate = |rank| {
            let found = group.translate(rank, self.group())?;
            found.ok_or_else(|| error!(Group, "rank {rank} of the group is not in the window"))
        };
        (0..group.size()).map(translate).collect()
    }

    /// Tells every rank, even after a failure, how many requests it has been sent.
    fn tell(&self, ranks: &[usize], tag: u32) -> Result<()> {
        let channel = self.core.comm.channel(Plane::PointToPoint);
        let tell = |&rank: &usize| {
            let sent = [self.origin.sent(rank)];
            let transfer =
                channel.send(rank, tag, Buffer::from_slice(&sent), SendOptions::default());
            Outcome::from(transfer.wait()).result
        };
        ranks.iter().map(tell).fold(Ok(()), Result::and)
    }

    /// Hears from every rank, even after a failure, and waits until its requests have been served.
    fn hear(&self, ranks: &[usize], tag: u32) -> Result<()> {
        let channel = self.core.comm.channel(Plane::PointToPoint);
        let hear = |&rank: &usize| {
            let mut sent = [0_u64];
            let room = BufferMut::from_slice(&mut sent);
            Outcome::from(channel.receive(Some(rank), Some(tag), room, 0).wait()).result?;
            let served = &self.core.served[rank];
            channel
                .device()
                .wait_until(|| match served.load(Ordering::Acquire) >= sent[0] {
                    true => Poll::Ready(Ok(())),
                    false => Poll::Pending,
                })
        };
        ranks.iter().map(hear).fold(Ok(()), Result::and)
    }
}
