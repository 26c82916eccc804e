//! The receiving end.
//!
//! It posts a receive for each of the sender's partitions, as soon as it has been both started and
//! introduced. If those would cut through its elements, they arrive in a packed copy first.

use std::ops::Range;
use std::sync::Arc;
use std::task::{Poll, Waker};

use methane_datatype::{BufferMut, Datatype, Predefined, Scratch};
use methane_device::{Device, MESSAGE_OVERHEAD, Manner, Runs, Service};
use parking_lot::Mutex;

use super::{Introduction, Round, already_active, check_inactive, check_partition};
use crate::request::{Operation, State};
use crate::{Comm, LentMut, Outcome, Plane, Request, Result, Source, Status, Tag, ensure, error};

struct Receiver {
    comm: Comm,
    room: LentMut,
    partitions: usize,
    from: Option<usize>,
    tag: Tag,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    /// `None` until the sender has been heard from.
    pairing: Option<Result<Pairing>>,
    is_active: bool,
    /// `None` until it is both active and paired.
    round: Option<Round>,
    /// Which of the sender's partitions have been taken out of the packed copy.
    unpacked: Vec<bool>,
    waker: Option<Waker>,
    /// Held while it is active and the sender may have to wait for this process.
    service: Option<Service>,
}

#[derive(Default)]
struct Pairing {
    sender: Introduction,
    /// Boxed, since a short one holds its own bytes, which may have to outlive the request.
    packed: Option<Box<Scratch>>,
}

impl Comm {
    /// Makes a partitioned receive into `room`, cut into equal `partitions`. The sender may cut its
    /// data otherwise.
    pub fn partitioned_receive_init(
        &self,
        room: LentMut,
        partitions: usize,
        from: Source,
        tag: Tag,
    ) -> Result<Request> {
        ensure!(
            from != Source::Any,
            Rank,
            "a partitioned receive cannot take MPI_ANY_SOURCE"
        );
        super::elements_per_partition(room.get().as_buffer(), partitions)?;
        let receiver = Arc::new(Receiver {
            comm: self.clone(),
            room,
            partitions,
            from: self.check_source(from)?.flatten(),
            tag,
            progress: Mutex::default(),
        });
        self.device()
            .spawn(Runs::Anywhere, Box::pin(receiver.clone().pair()));
        Ok(Request::Other(receiver))
    }
}

impl Request {
    /// Whether a partition of a partitioned receive is in its buffer, or the request is inactive.
    pub fn has_arrived(&self, partition: usize) -> Result<bool> {
        let found = self.downcast_with_staging::<Receiver>();
        let (receiver, staging) =
            found.ok_or_else(|| error!(Request, "the request is no partitioned receive"))?;
        check_partition(partition, receiver.partitions)?;
        let device = receiver.comm.device();
        let arrival = device.test(|| receiver.poll_partition(partition))?;
        if let Some(staging) = staging.filter(|_| arrival.is_ready()) {
            staging.hand_back(Some(partition));
        }
        Ok(arrival.is_ready())
    }
}

impl Receiver {
    async fn pair(self: Arc<Self>) {
        let pairing = self.hear_from_sender().await;
        let mut progress = self.progress.lock();
        progress.pairing = Some(pairing);
        self.post(&mut progress);
        self.arrange_help(&mut progress);
        progress.waker.take().into_iter().for_each(Waker::wake);
    }

    async fn hear_from_sender(&self) -> Result<Pairing> {
        let mut sender = Introduction::default();
        if self.from.is_none() {
            return Ok(Pairing::default());
        }
        let bytes = BufferMut::from_bytes(bytemuck::bytes_of_mut(&mut sender));
        let channel = self.comm.channel(Plane::Pairing);
        Outcome::from(
            channel
                .receive(self.from, Some(self.tag.get()), bytes, 0)
                .await,
        )
        .result?;

        let (len, room) = (
            sender.partitions.saturating_mul(sender.len),
            self.room.get(),
        );
        let is_aligned = sender.len.is_multiple_of(room.datatype().size());
        let needs_copy = !is_aligned && len <= room.len();
        let packed = needs_copy.then(|| Scratch::new(len, Datatype::of(Predefined::Byte)));
        let packed = packed.transpose()?.map(Box::new);
        Ok(Pairing { sender, packed })
    }

    /// Begins a round, if it is both active and paired.
    fn post(&self, progress: &mut Progress) {
        let (true, Some(pairing)) = (progress.is_active, &progress.pairing) else {
            return;
        };
        let mut round = Round::new(pairing.as_ref().map_or(0, |it| it.sender.partitions));
        round.error = pairing
            .as_ref()
            .map_or_else(|error| Some(error.clone()), |it| self.check_fit(it).err());
        if let Ok(pairing) = pairing {
            let (channel, fits) = (self.comm.channel(Plane::Partitions), round.error.is_none());
            for partition in 0..pairing.sender.partitions {
                // What does not fit is still received, so that its sender can finish.
                let room = if fits {
                    self.room_for(pairing, partition)
                } else {
                    BufferMut::empty()
                };
                let transfer =
                    channel.receive(self.from, Some(pairing.sender.tag(partition)), room, 0);
                // SAFETY: lent memory is valid whenever it is used, and the copy outlives the round.
                unsafe { round.start(partition, transfer) };
            }
            progress.unpacked =
                vec![false; pairing.packed.as_ref().map_or(0, |_| round.stages.len())];
        }
        progress.round = Some(round);
    }

    /// The device brings its helper thread only to a receive that is large by itself, which neither
    /// an introduction nor one of many short partitions is.
    fn arrange_help(&self, progress: &mut Progress) {
        let is_large = |sender: Introduction| {
            let credit = sender.len.saturating_add(MESSAGE_OVERHEAD);
            !Manner::may_defer(sender.partitions.saturating_mul(credit))
        };
        let may_hold_up = match &progress.pairing {
            Some(pairing) => pairing.as_ref().is_ok_and(|it| is_large(it.sender)),
            None => true,
        };
        progress.service =
            (progress.is_active && may_hold_up).then(|| Service::new(self.comm.process().device()));
    }

    fn check_fit(&self, pairing: &Pairing) -> Result<()> {
        let Introduction {
            partitions, len, ..
        } = pairing.sender;
        let room = self.room.get().len();
        ensure!(
            partitions.saturating_mul(len) <= room,
            Truncate,
            "{partitions} partitions of {len} bytes do not fit in a buffer of {room}"
        );
        Ok(())
    }

    fn room_for<'a>(&'a self, pairing: &'a Pairing, partition: usize) -> BufferMut<'a> {
        let whole = pairing
            .packed
            .as_deref()
            .map_or(self.room.get(), Scratch::buffer);
        let elements = pairing
            .sender
            .len
            .checked_div(whole.datatype().size())
            .unwrap_or(0);
        whole.slice(partition * elements, elements)
    }

    fn poll_partition(&self, partition: usize) -> Poll<Result<()>> {
        let progress = &mut *self.progress.lock();
        let (Some(round), Some(pairing)) = (&mut progress.round, &progress.pairing) else {
            return if progress.is_active {
                Poll::Pending
            } else {
                Poll::Ready(Ok(()))
            };
        };
        let (own, sender) = (
            self.room.get().len() / self.partitions,
            pairing.as_ref().map_err(Clone::clone)?.sender,
        );
        let overlapping = match own.min(sender.len) {
            0 => 0..sender.partitions,
            _ => {
                let end = ((partition + 1) * own).div_ceil(sender.len);
                partition * own / sender.len..end.min(sender.partitions)
            }
        };
        if !overlapping
            .clone()
            .all(|it| round.poll(self.comm.device(), it, None))
        {
            return Poll::Pending;
        }
        round.result()?;
        self.unpack(progress, overlapping);
        Poll::Ready(Ok(()))
    }

    /// Takes partitions that have arrived out of the packed copy, if there is one. Each is taken
    /// once, since the program may then change it.
    fn unpack(&self, progress: &mut Progress, partitions: Range<usize>) {
        let Some(Ok(
            pairing @ Pairing {
                packed: Some(_), ..
            },
        )) = &progress.pairing
        else {
            return;
        };
        for partition in partitions {
            if !std::mem::replace(&mut progress.unpacked[partition], true) {
                let arrived = self.room_for(pairing, partition);
                let bytes = arrived
                    .as_buffer()
                    .as_bytes()
                    .expect("the copy is of plain bytes");
                let start = partition * pairing.sender.len;
                // SAFETY: lent memory is used by nothing else until its partition has arrived.
                unsafe { self.room.get().unpack(start, bytes) };
            }
        }
    }

    fn report(&self, progress: &mut Progress) -> Outcome {
        let Some(round) = &progress.round else {
            return Status::EMPTY.into();
        };
        let (result, partitions) = (round.result(), round.stages.len());
        if result.is_ok() {
            self.unpack(progress, 0..partitions);
        }
        let sent = progress
            .pairing
            .iter()
            .flatten()
            .map(|it| partitions * it.sender.len);
        let status = self.from.map_or(Status::FROM_NULL, |rank| Status {
            source: Source::Rank(rank),
            tag: Some(self.tag),
            bytes: if result.is_ok() { sent.sum() } else { 0 },
            cancelled: false,
        });
        Outcome {
            result,
            ..status.into()
        }
    }
}

impl Operation for Receiver {
    fn state(&self, device: &Device) -> State {
        let progress = &mut *self.progress.lock();
        match &mut progress.round {
            Some(round) => State::of(round.poll_all(device, None)),
            None if progress.is_active => State::Pending,
            None => State::Inactive,
        }
    }

    fn outcome(&self, _: &Device) -> Outcome {
        self.report(&mut self.progress.lock())
    }

    fn finish(&self, _: &Device) -> Outcome {
        let progress = &mut *self.progress.lock();
        let outcome = self.report(progress);
        (progress.is_active, progress.round, progress.service) = (false, None, None);
        outcome
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn start(&self, _: &Device) -> Result<()> {
        let progress = &mut *self.progress.lock();
        if std::mem::replace(&mut progress.is_active, true) {
            return Err(already_active());
        }
        self.post(progress);
        self.arrange_help(progress);
        Ok(())
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        self.free(device)
    }

    fn free(&self, device: &Device) -> Result<()> {
        check_inactive(self.state(device) == State::Pending)
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        let progress = &mut *self.progress.lock();
        match &mut progress.round {
            Some(round) => drop(round.poll_all(device, Some(waker))),
            None => progress.waker = Some(waker.clone()),
        }
    }
}

/// The device may still be writing to the packed copy of a request that was given up while active.
impl Drop for Progress {
    fn drop(&mut self) {
        if self
            .round
            .as_ref()
            .is_some_and(|round| round.over < round.stages.len())
        {
            std::mem::forget(self.pairing.take());
        }
    }
}
