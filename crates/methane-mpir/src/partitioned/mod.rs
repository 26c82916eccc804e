//! Partitioned communication: a persistent message whose parts leave as each is ready.
//!
//! A send introduces itself once, in a message that its receive matches by source and tag. From
//! then on each partition is an ordinary message with a tag of its own, which goes straight to its
//! place in the receiver's buffer, however that is partitioned.

mod numbering;
mod receive;
mod send;

use std::task::{Poll, Waker};

use bytemuck::{Pod, Zeroable};
use methane_datatype::Buffer;
use methane_device::{Device, RequestId, Transfer};

use crate::{Error, Result, ensure, error};

pub(crate) use numbering::{Numbering, Numbers};

/// What a send tells its receive.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Introduction {
    /// The tag of the first partition.
    first: usize,
    partitions: usize,
    /// The bytes in each.
    len: usize,
}

impl Introduction {
    fn tag(&self, partition: usize) -> u32 {
        (self.first + partition) as u32
    }
}

/// Where one of the sender's partitions stands, at either end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unstarted,
    Moving(RequestId),
    Over,
}

/// One start of a request.
struct Round {
    stages: Vec<Stage>,
    /// The partitions before this one are all over.
    over: usize,
    error: Option<Error>,
}

impl Round {
    fn new(partitions: usize) -> Self {
        Self {
            stages: vec![Stage::Unstarted; partitions],
            over: 0,
            error: None,
        }
    }

    /// # Safety
    /// The transfer's buffer stays valid until the partition is over.
    #[inline(always)]
    unsafe fn start(&mut self, partition: usize, transfer: Transfer) {
        // SAFETY: the caller's promise.
        let started = unsafe { transfer.into_request() }.unwrap_or_else(|fault| {
            self.error.get_or_insert(fault.into());
            None
        });
        self.stages[partition] = started.map_or(Stage::Over, Stage::Moving);
    }

    /// Whether a partition is over. If it is on its way, `waker` is woken when it is.
    #[inline(always)]
    fn poll(&mut self, device: &Device, partition: usize, waker: Option<&Waker>) -> bool {
        if let Stage::Moving(id) = self.stages[partition]
            && let Poll::Ready(completion) = device.poll(id, waker)
        {
            self.stages[partition] = Stage::Over;
            if let Some(fault) = completion.and_then(|it| it.fault) {
                self.error.get_or_insert((*fault).into());
            }
        }
        self.stages[partition] == Stage::Over
    }

    /// As [`poll`](Self::poll), for them all.
    fn poll_all(&mut self, device: &Device, waker: Option<&Waker>) -> bool {
        while self.over < self.stages.len() && self.poll(device, self.over, waker) {
            self.over += 1;
        }
        self.over == self.stages.len()
    }

    fn result(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }
}

/// The elements in each partition of a buffer.
fn elements_per_partition(buffer: Buffer, partitions: usize) -> Result<usize> {
    // The receiver needs a request for each of the sender's.
    let (count, most) = (buffer.count(), RequestId::LIMIT);
    ensure!(
        partitions <= most,
        Arg,
        "{partitions} partitions are more than the limit of {most}"
    );
    ensure!(
        count.is_multiple_of(partitions),
        Arg,
        "{count} elements cannot be cut into {partitions} equal partitions"
    );
    Ok(count.checked_div(partitions).unwrap_or(0))
}

#[inline(always)]
fn check_partition(partition: usize, partitions: usize) -> Result<()> {
    ensure!(
        partition < partitions,
        Arg,
        "there is no partition {partition} among {partitions}"
    );
    Ok(())
}

fn already_active() -> Error {
    error!(Request, "the request is already active")
}

/// Its transfers could not be told from those of a later start, so it has to run to its end.
fn check_inactive(is_active: bool) -> Result<()> {
    ensure!(
        !is_active,
        Request,
        "an active partitioned request cannot be freed or cancelled"
    );
    Ok(())
}
