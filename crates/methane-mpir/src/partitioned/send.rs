//! The sending end.

use std::sync::Arc;
use std::task::Waker;

use methane_datatype::Buffer;
use methane_device::{BiasedLock, Device, Runs, SendOptions};

use super::{Introduction, Numbers, Round, Stage, already_active, check_inactive, check_partition};
use crate::request::{Operation, State};
use crate::{Comm, Destination, Lent, Outcome, Plane, Request, Result, Tag, ensure, error};

struct Sender {
    comm: Comm,
    data: Lent,
    to: Option<usize>,
    introduction: Introduction,
    _numbers: Numbers,
    /// The elements in each partition.
    elements: usize,
    active: BiasedLock<Option<Active>>,
}

struct Active {
    round: Round,
    /// How many partitions are not yet ready.
    unready: usize,
    /// Who is waiting for the round, which may be held up by a partition that is not yet ready.
    waker: Option<Waker>,
}

impl Comm {
    /// Makes a partitioned send of `data`, cut into equal `partitions`. Sends and receives with one
    /// rank and tag pair up in the order in which they were made.
    pub fn partitioned_send_init(
        &self,
        data: Lent,
        partitions: usize,
        to: Destination,
        tag: Tag,
    ) -> Result<Request> {
        let to = self.check_destination(to)?;
        let elements = super::elements_per_partition(data.get(), partitions)?;
        let numbers = self.process().number_partitions(partitions)?;
        let introduction = Introduction {
            first: numbers.first,
            partitions,
            len: elements * data.get().datatype().size(),
        };
        if let Some(rank) = to {
            let comm = self.clone();
            // If this fails then so do the partitions, which report it.
            let introduce = async move {
                let bytes = Buffer::from_bytes(bytemuck::bytes_of(&introduction));
                let pairing = comm.channel(Plane::Pairing);
                pairing
                    .send(rank, tag.get(), bytes, SendOptions::default())
                    .await;
            };
            self.device().spawn(Runs::Anywhere, Box::pin(introduce));
        }
        Ok(Request::Other(Arc::new(Sender {
            comm: self.clone(),
            data,
            to,
            introduction,
            _numbers: numbers,
            elements,
            active: BiasedLock::new(None),
        })))
    }
}

impl Request {
    /// Sends partitions of an active partitioned send. If one of them does not exist, or is ready
    /// already, none is sent.
    #[inline]
    pub fn mark_ready(&self, partitions: impl Iterator<Item = usize> + Clone) -> Result<()> {
        let found = self.downcast_with_staging::<Sender>();
        let (sender, staging) =
            found.ok_or_else(|| error!(Request, "the request is no partitioned send"))?;
        let mut active = sender.active.lock();
        let active = active.as_mut();
        let active = active.ok_or_else(|| error!(Request, "the request has not been started"))?;
        for partition in partitions.clone() {
            check_partition(partition, sender.introduction.partitions)?;
            let is_new = active.round.stages[partition] == Stage::Unstarted;
            ensure!(is_new, Arg, "partition {partition} is already ready");
        }
        if let Some(staging) = staging {
            (partitions.clone()).for_each(|partition| staging.take_in(Some(partition)));
        }
        for partition in partitions {
            // One may be named twice in a call.
            if active.round.stages[partition] == Stage::Unstarted {
                sender.send(&mut active.round, partition);
                active.unready -= 1;
            }
        }
        if active.unready == 0 {
            active.waker.take().into_iter().for_each(Waker::wake);
            sender.comm.device().notify();
        }
        Ok(())
    }
}

impl Sender {
    fn send(&self, round: &mut Round, partition: usize) {
        match self.to {
            None => round.stages[partition] = Stage::Over,
            Some(rank) => {
                let data = self
                    .data
                    .get()
                    .slice(partition * self.elements, self.elements);
                let (channel, tag) = (
                    self.comm.channel(Plane::Partitions),
                    self.introduction.tag(partition),
                );
                // SAFETY: lent memory is valid whenever it is used.
                unsafe {
                    round.start(
                        partition,
                        channel.send(rank, tag, data, SendOptions::default()),
                    )
                };
            }
        }
    }
}

impl Operation for Sender {
    fn state(&self, device: &Device) -> State {
        let mut active = self.active.lock();
        active.as_mut().map_or(State::Inactive, |it| {
            State::of(it.round.poll_all(device, None))
        })
    }

    fn outcome(&self, _: &Device) -> Outcome {
        self.active
            .lock()
            .as_ref()
            .map_or(Ok(()), |it| it.round.result())
            .into()
    }

    fn finish(&self, _: &Device) -> Outcome {
        self.active
            .lock()
            .take()
            .map_or(Ok(()), |it| it.round.result())
            .into()
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn start(&self, _: &Device) -> Result<()> {
        let mut active = self.active.lock();
        if active.is_some() {
            return Err(already_active());
        }
        let unready = self.introduction.partitions;
        let (round, waker) = (Round::new(unready), None);
        *active = Some(Active {
            round,
            unready,
            waker,
        });
        Ok(())
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        self.free(device)
    }

    fn free(&self, device: &Device) -> Result<()> {
        check_inactive(self.state(device) == State::Pending)
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        if let Some(active) = &mut *self.active.lock() {
            active.waker = Some(waker.clone());
            active.round.poll_all(device, Some(waker));
        }
    }
}
