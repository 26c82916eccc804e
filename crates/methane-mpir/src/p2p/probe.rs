//! Probes, and matched probes with their receives. A probe makes no progress by itself: pass it to
//! [`Process::wait_until`](crate::Process::wait_until) or [`test`](crate::Process::test).

use std::task::Poll;

use methane_datatype::BufferMut;
use methane_device::Transfer;

use super::receive::request_for;
use crate::{Comm, Outcome, Plane, Request, Result, Source, Status, Tag};

/// A message that a matched probe has taken, so that no other receive can. To drop it is to
/// discard it.
#[derive(Debug)]
pub struct Message {
    comm: Comm,
    /// `None` for the message from [`Source::Null`].
    claim: Option<methane_device::Message>,
}

impl Comm {
    /// The status of the message that a receive would match now.
    #[inline(always)]
    pub fn probe(&self, from: Source, tag: Option<Tag>) -> Poll<Result<Status>> {
        let Some(from) = self.check_source(from)? else {
            return Poll::Ready(Ok(Status::FROM_NULL));
        };
        let (process, pattern) = self
            .channel(Plane::PointToPoint)
            .pattern(from, tag.map(Tag::get));
        self.device()
            .probe(process, pattern)
            .map(|found| Ok(found?.into()))
    }

    /// Takes the message that a receive would match now.
    #[inline(always)]
    pub fn matched_probe(&self, from: Source, tag: Option<Tag>) -> Poll<Result<(Message, Status)>> {
        let message = |claim| Message {
            comm: self.clone(),
            claim,
        };
        let Some(from) = self.check_source(from)? else {
            return Poll::Ready(Ok((message(None), Status::FROM_NULL)));
        };
        let (process, pattern) = self
            .channel(Plane::PointToPoint)
            .pattern(from, tag.map(Tag::get));
        let (claim, probed) = std::task::ready!(self.device().claim(process, pattern))?;
        Poll::Ready(Ok((message(Some(claim)), probed.into())))
    }
}

impl Message {
    /// The communicator that it came on.
    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    /// Whether it is the message from [`Source::Null`].
    pub fn is_from_null(&self) -> bool {
        self.claim.is_none()
    }

    /// Blocks until it has been received.
    pub fn receive(mut self, room: BufferMut<'_>) -> Outcome {
        (self.start(room)).map_or(Status::FROM_NULL.into(), |receive| receive.wait().into())
    }

    /// Starts to receive it.
    ///
    /// # Safety
    /// As for [`Comm::ireceive`].
    pub unsafe fn ireceive(mut self, room: BufferMut<'_>) -> Result<Request> {
        // SAFETY: the caller's promise.
        unsafe { request_for(self.start(room)) }
    }

    fn start<'a>(&'a mut self, room: BufferMut<'a>) -> Option<Transfer<'a>> {
        let claim = self.claim.take()?;
        Some(
            self.comm
                .device()
                .receive_claimed(claim, room, self.comm.cookie()),
        )
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        // SAFETY: an empty buffer is valid for ever.
        let receive = self
            .start(BufferMut::empty())
            .map(|r| unsafe { r.into_request() });
        if let Some(Ok(Some(id))) = receive {
            self.comm.device().detach(id);
        }
    }
}
