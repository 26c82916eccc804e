//! Epochs in which the target takes part: fence, and post, start, complete and wait.
//!
//! They are made of [signals](super::signal). An origin that completes tells each target how many
//! requests to serve, which spares it the round trip of a flush.

use std::sync::atomic::Ordering;
use std::task::Poll;

use super::origin::Extent;
use super::signal::Signal;
use super::{Flavor, Window};
use crate::coll::Barrier;
use crate::{Group, Result};

impl Window {
    /// Completes every rank's accesses, and opens an epoch to all unless this fence `is_last`.
    pub fn fence(&self, is_last: bool) -> Result<()> {
        self.epochs.fence(is_last)?;
        let completed = self.core.origin.complete_all(&self.core, Extent::Remote);
        completed.and(match self.core.needs_barrier {
            true => self.core.comm.perform(Barrier),
            false => self.core.meet(),
        })
    }

    /// Opens this process's memory to `origins`. If it `is_known` to them all that this has been
    /// called, and they say so in [`start`](Self::start), they are not told.
    pub fn post(&self, origins: &Group, is_known: bool) -> Result<()> {
        let origins = self.epochs.post(origins, self.group())?;
        if !is_known {
            // The death of an origin is reported by the wait, which then closes the epoch.
            drop(origins.each(
                #[inline(always)]
                |rank| self.post_to(rank),
            ));
        }
        Ok(())
    }

    /// Opens an epoch to `targets`. This call or an access waits until a target has called
    /// [`post`](Self::post), unless that `is_known` or the accesses can be left for it.
    pub fn start(&self, targets: &Group, is_known: bool) -> Result<()> {
        let targets = self.epochs.start(targets, self.group())?;
        let started = targets.each(
            #[inline(always)]
            |rank| self.start_to(rank, is_known),
        );
        started.inspect_err(|_| {
            // The living targets are waiting for this epoch to end.
            drop(self.complete());
        })
    }

    /// Completes the accesses since [`start`](Self::start), and closes that epoch.
    pub fn complete(&self) -> Result<()> {
        let targets = self.epochs.complete()?;
        // Only a flush would show that a target has refused an access.
        let flushed = match self.flavor() {
            Flavor::Dynamic => self.core.origin.complete_all(&self.core, Extent::Remote),
            _ => Ok(()),
        };
        flushed.and(targets.each(
            #[inline(always)]
            |rank| match self.leave_parcel(rank) {
                Ok(true) => Ok(()),
                unpacked => self.complete_to(rank).and(unpacked.map(drop)),
            },
        ))
    }

    /// Closes the epoch of [`post`](Self::post), once each origin has completed.
    pub fn wait(&self) -> Result<()> {
        self.epochs.exposure(true)?.each(
            #[inline(always)]
            |rank| match self.forget_parcel(rank) {
                true => Ok(()),
                false => self.await_origin(rank),
            },
        )
    }

    /// As [`wait`](Self::wait) if that would not block. Returns whether the epoch was closed.
    pub fn test(&self) -> Result<bool> {
        let origins = self.epochs.exposure(false)?;
        let has_completed =
            |rank| self.has_had_parcel(rank) || self.core.has_news(rank, Signal::Completed);
        let check = || match origins.iter().all(has_completed) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        };
        match self.core.device().test(check) {
            Poll::Ready(()) => self.wait().map(|()| true),
            Poll::Pending => Ok(false),
        }
    }

    #[inline(always)]
    fn start_to(&self, rank: usize, is_known: bool) -> Result<()> {
        if !is_known {
            if self.begin_parcel(rank).is_some() {
                return Ok(());
            }
            self.await_target(rank)?;
        }
        self.epochs.open(rank);
        Ok(())
    }

    fn complete_to(&self, rank: usize) -> Result<()> {
        let completed = self.finish(rank, &self.core.peers[rank], Extent::Local);
        let sent = self.core.origin.sent(rank) as u32;
        completed.and(self.core.tell(rank, Signal::Completed, sent))
    }

    #[inline(always)]
    fn post_to(&self, rank: usize) -> Result<()> {
        match self.core.peers[rank].mate {
            Some(mate) => self.open_door(rank, mate.seat),
            None => self.core.send_post(rank),
        }
    }

    /// Waits until a target has posted.
    pub(super) fn await_target(&self, rank: usize) -> Result<()> {
        self.core.hear_post(rank)?;
        self.core.origin.confirm(&self.core, rank);
        Ok(())
    }

    /// Waits until an origin has completed, and its errand and requests have been served.
    fn await_origin(&self, rank: usize) -> Result<()> {
        let (core, device) = (&*self.core, self.core.device());
        let sent = core.hear(rank, Signal::Completed)?;
        if let Some(mate) = core.peers[rank].mate
            && core.empty_hatch(mate.seat).is_pending()
        {
            device.watch_until(|| core.empty_hatch(mate.seat));
        }
        let unserved = || sent.wrapping_sub(core.served[rank].load(Ordering::Acquire) as u32);
        let is_served = || match unserved() as i32 <= 0 {
            true => Poll::Ready(()),
            false => Poll::Pending,
        };
        if is_served().is_pending() {
            device.wait_until(is_served);
        }
        Ok(())
    }
}
