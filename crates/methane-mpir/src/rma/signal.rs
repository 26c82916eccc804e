//! The signals that epochs with an active target are made of.
//!
//! Between nodes a signal is a message. On one node it is a count in a [hatch](super::hatch), which
//! the rank that expects it watches briefly. After that it asks for a message, which wakes it from
//! its sleep, or reports a death or a hang.

use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::{Duration, Instant};

use methane_datatype::{Buffer, BufferMut};
use methane_device::SendOptions;

use super::Core;
use super::hatch::{Hatch, Semaphore};
use crate::{Outcome, Plane, Result};

/// The looks at a count before any progress is made, which its giver may be waiting for.
const LOOKS: u32 = 12;

/// How long it is then watched. A wait does not yet give up its core, so nothing has to wake it.
const WATCH: Duration = Duration::from_micros(20);

/// Rounds of progress between looks at the clock.
const ROUNDS_PER_LOOK: u32 = 64;

/// What one rank tells another. It is also the tag of the message.
#[derive(Clone, Copy)]
pub(super) enum Signal {
    /// An origin has closed its epoch.
    Completed,
    /// A round of a fence.
    Fenced,
}

/// The tag of the message that says that a target has opened its memory.
const POSTED: u32 = Signal::Fenced as u32 + 1;

impl Core {
    /// Gives a signal. [`Signal::Completed`] carries how many requests have been `sent`.
    #[inline(always)]
    pub(super) fn tell(&self, rank: usize, signal: Signal, sent: u32) -> Result<()> {
        if let Some(mate) = self.peers[rank].mate {
            let (hatch, semaphore) = self.semaphore(signal, self.own.seat, mate.seat);
            if let Signal::Completed = signal {
                hatch.sent.store(sent, Relaxed);
            }
            if semaphore.raise() {
                return Ok(());
            }
        }
        self.send(rank, signal as u32, sent)
    }

    /// Waits for a signal, and gives the number that [`Signal::Completed`] carries.
    #[inline(always)]
    pub(super) fn hear(&self, rank: usize, signal: Signal) -> Result<u32> {
        let Some(mate) = self.peers[rank].mate else {
            return self.receive(rank, signal as u32);
        };
        let (hatch, semaphore) = self.semaphore(signal, mate.seat, self.own.seat);
        self.expect(|| semaphore.is_raised());
        match semaphore.lower() {
            true => Ok(hatch.sent.load(Relaxed)),
            // No signal will come to restore the count.
            false => (self.receive(rank, signal as u32)).inspect_err(|_| _ = semaphore.raise()),
        }
    }

    /// Tells an origin that will not see it at a door that this process has posted.
    pub(super) fn send_post(&self, rank: usize) -> Result<()> {
        self.send(rank, POSTED, 0)
    }

    /// Waits until a target has posted.
    pub(super) fn hear_post(&self, rank: usize) -> Result<()> {
        if let Some(mate) = self.peers[rank].mate {
            let door = &self.hatches.between(self.own.seat, mate.seat).door;
            self.expect(|| door.sign().is_posted());
            if door.enter() {
                return Ok(());
            }
        }
        self.receive(rank, POSTED).map(drop)
    }

    /// Whether [`hear`](Self::hear) would return at once.
    pub(super) fn has_news(&self, rank: usize, signal: Signal) -> bool {
        let is_raised = |seat| self.semaphore(signal, seat, self.own.seat).1.is_raised();
        self.peers[rank].mate.is_some_and(|it| is_raised(it.seat)) || {
            let channel = self.comm.channel(Plane::PointToPoint);
            let (process, pattern) = channel.pattern(Some(rank), Some(signal as u32));
            channel.device().probe(process, pattern).is_ready()
        }
    }

    /// A barrier by dissemination, in log p rounds. It does not pass on news of a failure.
    pub(super) fn meet(&self) -> Result<()> {
        let (me, ranks) = (self.comm.rank(), self.peers.len());
        let distances = (0..).map(|round| 1 << round);
        let wrap = |rank| if rank < ranks { rank } else { rank - ranks };
        for distance in distances.take_while(|&distance| distance < ranks) {
            self.tell(wrap(me + distance), Signal::Fenced, 0)?;
            self.hear(wrap(me + ranks - distance), Signal::Fenced)?;
        }
        Ok(())
    }

    /// Waits for what a mate is about to do, for as long as that is quicker than a message.
    #[inline(always)]
    pub(super) fn expect(&self, has_come: impl Fn() -> bool) {
        if !self.device().node().is_crowded() && !self.glance(LOOKS, &has_come) {
            self.watch(&has_come);
        }
    }

    /// Makes progress until it has come, or for a short while.
    fn watch(&self, has_come: &dyn Fn() -> bool) {
        let (mut rounds, mut since) = (0, None);
        self.device().watch_until(|| {
            rounds += 1;
            let is_late = rounds % ROUNDS_PER_LOOK == 0
                && since.get_or_insert_with(Instant::now).elapsed() > WATCH;
            match is_late || has_come() {
                true => Poll::Ready(()),
                false => Poll::Pending,
            }
        });
    }

    fn send(&self, rank: usize, tag: u32, sent: u32) -> Result<()> {
        let (channel, sent) = (self.comm.channel(Plane::PointToPoint), [sent]);
        let (data, options) = (Buffer::from_slice(&sent), SendOptions::default());
        Outcome::from(channel.send(rank, tag, data, options).wait()).result
    }

    fn receive(&self, rank: usize, tag: u32) -> Result<u32> {
        let (channel, mut sent) = (self.comm.channel(Plane::PointToPoint), [0]);
        let room = BufferMut::from_slice(&mut sent);
        let arrival = channel.receive(Some(rank), Some(tag), room, 0);
        Outcome::from(arrival.wait()).result.map(|()| sent[0])
    }

    /// Signals that answer each other share a line, with each other, the door and the epoch's errand.
    #[inline(always)]
    fn semaphore(&self, signal: Signal, from: u32, to: u32) -> (&Hatch, &Semaphore) {
        let (origin, target, index) = match signal {
            Signal::Completed => (from, to, 0),
            Signal::Fenced if from < to => (from, to, 1),
            Signal::Fenced => (to, from, 2),
        };
        let hatch = self.hatches.between(origin, target);
        (hatch, &hatch.signals[index])
    }
}
