//! Looking at a message before receiving it.

use std::task::Poll;

use crate::data::zeroed_vec;
use crate::point_to_point::stamp;
use crate::request::Kind;
use crate::runtime::{check_running, process};
use crate::watch::call;
use crate::{AnyBits, Comm, Request, Result, Room, Source, Status, Tag};

/// A message that a [matched probe](Comm::matched_probe) has taken, so that no other receive can.
/// To drop it is to discard it.
#[derive(Debug)]
#[must_use = "a message that is dropped is lost"]
pub struct Message {
    inner: methane_mpir::Message,
    status: Status,
}

/// Probes.
impl Comm {
    /// Blocks until there is a message that a receive would match, and leaves it where it is.
    pub fn probe(&self, from: impl Into<Source>, tag: impl Into<Tag>) -> Result<Status> {
        call!("Comm::probe");
        let (from, tag) = (from.into(), tag.into());
        process().wait_until(|| self.look(from, tag))
    }

    /// As [`probe`](Self::probe), but returns at once.
    pub fn try_probe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Status>> {
        call!("Comm::try_probe");
        let (from, tag) = (from.into(), tag.into());
        if_ready(process().test(|| self.look(from, tag)))
    }

    /// Blocks until there is a message that a receive would match, and takes it.
    pub fn matched_probe(&self, from: impl Into<Source>, tag: impl Into<Tag>) -> Result<Message> {
        call!("Comm::matched_probe");
        let (from, tag) = (from.into(), tag.into());
        process().wait_until(|| self.take(from, tag))
    }

    /// As [`matched_probe`](Self::matched_probe), but returns at once.
    pub fn try_matched_probe(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Option<Message>> {
        call!("Comm::try_matched_probe");
        let (from, tag) = (from.into(), tag.into());
        if_ready(process().test(|| self.take(from, tag)))
    }

    /// Receives a message of any length into a new vector.
    pub fn receive_vec<T: AnyBits>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(Vec<T>, Status)> {
        let message = self.matched_probe(from, tag)?;
        let mut values = zeroed_vec(message.status.count::<T>()?)?;
        let status = message.receive(&mut values)?;
        Ok((values, status))
    }

    fn look(&self, from: Source, tag: Tag) -> Poll<Result<Status>> {
        self.live()?.probe(from, tag.checked()?).map_ok(Status)
    }

    fn take(&self, from: Source, tag: Tag) -> Poll<Result<Message>> {
        let found = self.live()?.matched_probe(from, tag.checked()?);
        found.map_ok(|(inner, status)| {
            let status = Status(status);
            Message { inner, status }
        })
    }
}

fn if_ready<T>(polled: Poll<Result<T>>) -> Result<Option<T>> {
    match polled {
        Poll::Ready(result) => result.map(Some),
        Poll::Pending => Ok(None),
    }
}

impl Message {
    /// Its source, tag and length.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Blocks until it has been received.
    pub fn receive(self, mut room: impl Room) -> Result<Status> {
        call!("Message::receive");
        check_running()?;
        let outcome = self.inner.receive(room.buffer_mut()?);
        outcome.into_result().map(Status)
    }

    /// Starts to receive it.
    pub fn ireceive<R: Room + Send + 'static>(self, room: R) -> Result<Request<(R, Status)>> {
        call!("Message::ireceive");
        check_running()?;
        let buffers = (room, self.status);
        // SAFETY: the request keeps the room.
        Request::start(buffers, Kind::Receive, stamp(), |(room, _)| unsafe {
            self.inner.ireceive(room.buffer_mut()?)
        })
    }
}
