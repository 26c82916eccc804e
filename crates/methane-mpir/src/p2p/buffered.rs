//! Buffered sends.
//!
//! The attached buffer sets how much may be pending, as the standard's model implementation would
//! count it. The copies themselves live on the heap, which cannot fragment the program's buffer.
//! A message that can leave at once needs none.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use methane_datatype::Buffer;
use methane_device::{Device, SendOptions, Task};
use parking_lot::Mutex;

use super::recall::Recallable;
use crate::request::{Operation, State};
use crate::{Comm, Outcome, Plane, Request, Result, Session, Status, Tag, ensure, error};

/// What a program has set aside for buffered sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// Its own memory, which it gets back on detaching.
    Memory {
        /// Where that is.
        address: usize,
        /// How many bytes.
        size: usize,
    },
    /// As much as it takes: `MPI_BUFFER_AUTOMATIC`.
    Automatic,
}

/// The place for an [`Attachment`], with the messages that are using it.
#[derive(Default)]
pub struct SendBuffer(Mutex<Option<Box<Attached>>>);

struct Attached {
    attachment: Attachment,
    used: usize,
    pending: VecDeque<(Task<Outcome>, usize)>,
}

impl SendBuffer {
    /// Attaches a buffer where there is none.
    pub fn attach(&self, attachment: Attachment) -> Result<()> {
        let mut attached = self.0.lock();
        ensure!(attached.is_none(), Buffer, "a buffer is already attached");
        *attached = Some(Box::new(Attached {
            attachment,
            used: 0,
            pending: VecDeque::new(),
        }));
        Ok(())
    }

    /// Waits until the messages that are in it at this call have been sent.
    pub fn flush(&self) -> impl Future<Output = ()> + Send + use<> {
        let attached = self.0.lock();
        let pending = attached.iter().flat_map(|attached| &attached.pending);
        let tasks: Vec<_> = pending.map(|(task, _)| task.clone()).collect();
        async move {
            for task in tasks {
                let _ = task.await;
            }
        }
    }

    /// Flushes it, and gives back what was attached.
    pub async fn detach(&self) -> Option<Attachment> {
        self.flush().await;
        self.0.lock().take().map(|attached| attached.attachment)
    }

    /// Whether something is attached.
    pub fn is_attached(&self) -> bool {
        self.0.lock().is_some()
    }

    /// Takes room for `len` bytes, or says how much there is.
    fn reserve(&self, len: usize) -> Result<()> {
        let mut attached = self.0.lock();
        let none = || error!(Buffer, "no buffer is attached for a send of {len} bytes");
        let attached = attached.as_mut().ok_or_else(none)?;
        while let Some((_, len)) = attached
            .pending
            .pop_front_if(|(task, _)| task.is_finished())
        {
            attached.used -= len;
        }
        if let Attachment::Memory { size, .. } = attached.attachment {
            if len > size - attached.used {
                attached.reap();
            }
            let free = size - attached.used;
            ensure!(
                len <= free,
                Buffer,
                "{len} bytes do not fit the {free} free of {size} attached"
            );
        }
        attached.used += len;
        Ok(())
    }

    /// Ready unless a message has been sent, and the helper thread has yet to give its room back.
    fn settled(&self) -> Poll<()> {
        let attached = self.0.lock();
        let mut pending = attached.iter().flat_map(|attached| &attached.pending);
        match pending.any(|(task, _)| task.is_due()) {
            true => Poll::Pending,
            false => Poll::Ready(()),
        }
    }

    /// Gives back room that no message has come to use.
    fn release(&self, len: usize) {
        if let Some(attached) = &mut *self.0.lock() {
            attached.used -= len;
        }
    }
}

impl Attached {
    fn reap(&mut self) {
        self.pending.retain(|(task, len)| {
            let finished = task.is_finished();
            self.used -= if finished { *len } else { 0 };
            !finished
        });
    }
}

impl Comm {
    /// Returns `None` if the send failed at once, as any other to that rank would.
    #[inline(never)]
    pub(super) fn send_buffered(
        &self,
        data: Buffer<'_>,
        to: usize,
        tag: Tag,
    ) -> Result<Option<Request>> {
        let of_session = self.group().session().map(Session::send_buffer);
        let mut nearer = [self.send_buffer()].into_iter().chain(of_session);
        let own = nearer.find(|buffer| buffer.is_attached());
        let buffer = own.unwrap_or(self.process().send_buffer());
        buffer.reserve(data.len()).or_else(|_| {
            self.device().watch_until(|| buffer.settled());
            buffer.reserve(data.len())
        })?;

        if self
            .channel(Plane::PointToPoint)
            .send_at_once(to, tag.0, data)
        {
            buffer.release(data.len());
            return Ok(Some(Request::Sent));
        }
        let copy = (data.try_to_vec()).inspect_err(|_| buffer.release(data.len()))?;
        let comm = self.clone();
        let send = Recallable::spawn(self.device(), |recall| async move {
            let (channel, copy) = (comm.channel(Plane::PointToPoint), Buffer::from_bytes(&copy));
            let transfer = channel.send(to, tag.0, copy, SendOptions::default());
            recall.watch(transfer).await.into()
        });
        if let Some(attached) = &mut *buffer.0.lock() {
            attached.pending.push_back((send.task.clone(), data.len()));
        }
        Ok(match send.task.output() {
            Some(outcome) => outcome.result.is_ok().then_some(Request::Sent),
            None => Some(Request::Other(Arc::new(Buffered(send)))),
        })
    }
}

/// A send whose message is still in the buffer. It is complete from the start, but a cancellation
/// makes it pending until the receiver has answered.
struct Buffered(Recallable);

impl Operation for Buffered {
    fn state(&self, _: &Device) -> State {
        State::of(!self.0.recall.is_made() || self.0.task.is_finished())
    }

    /// A receiver that was lost after the send had started is reported by the next operation.
    fn outcome(&self, device: &Device) -> Outcome {
        Status {
            cancelled: self.0.outcome(device).status.cancelled,
            ..Status::EMPTY
        }
        .into()
    }

    fn cancel(&self, device: &Device) -> Result<()> {
        self.0.cancel(device)
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        self.0.wake_when_complete(device, waker);
    }
}
