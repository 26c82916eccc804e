//! What an origin still awaits from one target.
//!
//! It is one queue, retired from the front. A flush adds any errand and receipt, and waits until all
//! that was then in the queue has been retired, by whichever thread.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use methane_device::{Device, RequestId, Runs, Task, Transfer};

use super::Core;
use super::batch::Batch;
use super::errand::Errand;
use super::offer::Wariness;
use super::origin::Extent;
use super::wire::{self, Header, INLINE_BETWEEN_NODES};
use crate::{Error, Outcome, Request, Result};

#[derive(Default)]
pub(super) struct Route {
    pub awaited: VecDeque<Awaited>,
    pub retired: u64,
    pub errand: Option<Errand>,
    pub wariness: Wariness,
    pub bursts: Bursts,
    pub batch: Option<Box<Batch>>,
    /// How many requests have been sent.
    pub sent: u64,
    /// How many had been at the last flush, and whether that flush was for only one.
    pub flushed: u64,
    pub is_flushed_singly: bool,
    /// The receive for a write's receipt, which only a flush waits for.
    pub receipt: Option<RequestId>,
    /// Whether nothing that is awaited would show that the last write has taken effect.
    pub is_unconfirmed: bool,
    pub is_active: bool,
    /// The first failure since the last was reported.
    pub error: Option<Error>,
}

/// Whether there has been an access since the last flush or poll, by each way that has batches. The
/// first only begins its burst, since a program might wait for its effect without flushing.
#[derive(Default)]
pub(super) struct Bursts {
    pub to_kernel: bool,
    pub to_server: bool,
}

pub(super) enum Awaited {
    /// A transfer, with the bytes that it sends if they are not the program's.
    Transfer { id: RequestId, _bytes: Vec<u8> },
    /// The transfers of an access that has a request.
    Task(Task<Outcome>),
    /// A mate's tally reaching this number.
    Served(u64),
    /// The answer to the route's errand.
    Errand,
    /// The results of this batch, which are there once any errand and all before them are over.
    Batch(Box<Batch>),
}

impl Route {
    /// Whether every access is known to have got that far.
    #[inline(always)]
    pub fn is_complete(&self, extent: Extent) -> bool {
        self.awaited.is_empty()
            && !self.has_batch()
            && !self.awaits_errand(extent)
            && !((self.is_unconfirmed || self.receipt.is_some()) && extent == Extent::Remote)
    }

    #[inline(always)]
    pub fn has_batch(&self) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.len() > 0)
    }

    /// Whether the server of the mate `rank` has anything left to do for this rank.
    #[inline(always)]
    pub fn is_owed(&mut self, core: &Core, rank: usize) -> bool {
        self.batch.as_ref().is_some_and(|it| it.is_for_server)
            || self.sent > core.control_of(rank).served(core.own.seat)
            || self.collect(core, rank).is_pending()
    }

    /// Keeps the memory of a batch that is over for the next.
    pub fn reuse(&mut self, mut batch: Box<Batch>) {
        batch.clear();
        self.batch.get_or_insert(batch);
    }

    #[inline(always)]
    pub fn awaits_errand(&self, extent: Extent) -> bool {
        (self.errand.as_ref()).is_some_and(|errand| extent == Extent::Remote || errand.fetches())
    }

    /// Changes a request with `len` bytes of data so that it takes fewer messages, since each costs a
    /// system call between nodes. Only a target that keeps up is worth holding long copies for.
    pub fn spare_messages(&self, header: &mut Header, len: usize) {
        header.is_apart &= len > INLINE_BETWEEN_NODES || !self.awaited.is_empty();
        header.wants_receipt =
            self.is_flushed_singly && self.sent == self.flushed && !header.kind.is_answered();
    }

    /// Is ready once the route has no errand.
    #[inline(always)]
    pub fn collect(&mut self, core: &Core, rank: usize) -> Poll<()> {
        if let Some(errand) = &self.errand {
            if let Err(error) = std::task::ready!(errand.poll(core, rank)) {
                self.error.get_or_insert(error);
            }
            self.errand = None;
        }
        Poll::Ready(())
    }

    fn poll_errand(&mut self, core: &Core, rank: usize) -> Poll<Result<()>> {
        // Asked first, so that a rank that answered before it died is not blamed.
        let alive = core.check_alive(rank);
        match self.collect(core, rank) {
            Poll::Ready(()) => Poll::Ready(Ok(())),
            Poll::Pending if alive.is_ok() => Poll::Pending,
            Poll::Pending => {
                self.errand = None;
                Poll::Ready(alive)
            }
        }
    }

    /// How many entries will have been retired once those that are awaited now have been.
    pub fn end(&self) -> u64 {
        self.retired + self.awaited.len() as u64
    }

    /// The id of a transfer that is not over.
    ///
    /// # Safety
    /// Its buffer stays valid until it is.
    pub unsafe fn start(&mut self, transfer: Transfer) -> Option<RequestId> {
        // SAFETY: the caller's promise.
        unsafe { transfer.into_request() }.unwrap_or_else(|fault| {
            self.error.get_or_insert(fault.into());
            None
        })
    }

    pub fn keep(&mut self, id: RequestId, _bytes: Vec<u8>) {
        self.awaited.push_back(Awaited::Transfer { id, _bytes });
    }

    /// Turns the entries from `first` on into one, which the program can wait for too.
    pub fn bundle(&mut self, core: &Core, rank: usize, first: usize) -> Request {
        let (parts, comm) = (self.awaited.split_off(first), core.comm.clone());
        let task = async move {
            let mut result = Ok(());
            for part in parts {
                let device = comm.device();
                let over = poll_fn(move |context| part.poll(device, rank, Some(context.waker())));
                result = result.and(over.await);
            }
            Outcome::from(result)
        };
        let task = core.device().spawn(Runs::Anywhere, Box::pin(task));
        self.awaited.push_back(Awaited::Task(task.clone()));
        Request::Task(task)
    }

    pub fn retire(&mut self, core: &Core, rank: usize) {
        while let Some(front) = self.awaited.front() {
            let polled = match *front {
                Awaited::Served(count) => poll_tally(core, rank, count),
                Awaited::Errand | Awaited::Batch(_) => self.poll_errand(core, rank),
                _ => front.poll(core.device(), rank, None),
            };
            match polled {
                Poll::Pending => return,
                Poll::Ready(Ok(())) => {}
                Poll::Ready(Err(error)) => drop(self.error.get_or_insert(error)),
            }
            if let Some(Awaited::Batch(batch)) = self.awaited.pop_front() {
                // SAFETY: whoever deferred the accesses vouches for their rooms until now.
                unsafe { batch.deliver() };
                self.reuse(batch);
            }
            self.retired += 1;
        }
    }
}

impl Awaited {
    fn poll(&self, device: &Device, rank: usize, waker: Option<&Waker>) -> Poll<Result<()>> {
        match self {
            Self::Transfer { id, .. } => {
                let completion = std::task::ready!(device.poll(*id, waker));
                Poll::Ready(wire::judge(completion.unwrap_or_default(), rank))
            }
            Self::Task(task) => task
                .output()
                .map_or(Poll::Pending, |it| Poll::Ready(it.result)),
            Self::Served(_) | Self::Errand | Self::Batch(_) => unreachable!("no request has these"),
        }
    }
}

fn poll_tally(core: &Core, rank: usize, count: u64) -> Poll<Result<()>> {
    let (control, seat) = (core.control_of(rank), core.own.seat);
    // Asked first, so that a rank that served the requests before it died is not blamed.
    let alive = core.check_alive(rank);
    match control.served(seat) >= count {
        true if control.take_refusal(seat) => Poll::Ready(Err(wire::refusal(rank))),
        true => Poll::Ready(Ok(())),
        false if alive.is_ok() => Poll::Pending,
        false => Poll::Ready(alive),
    }
}
