//! Receives: blocking, nonblocking and persistent.

use methane_datatype::BufferMut;
use methane_device::Transfer;

use crate::{Comm, LentMut, Outcome, Plane, Request, Result, Source, Status, Tag};

impl Comm {
    /// Starts a receive, which can be awaited. There is none from [`Source::Null`]. With no tag,
    /// any matches.
    #[inline(always)]
    pub fn start_receive<'a>(
        &'a self,
        room: BufferMut<'a>,
        from: Source,
        tag: Option<Tag>,
    ) -> Result<Option<Transfer<'a>>> {
        let Some(from) = self.check_source(from)? else {
            return Ok(None);
        };
        let channel = self.channel(Plane::PointToPoint);
        Ok(Some(channel.receive(
            from,
            tag.map(Tag::get),
            room,
            self.cookie(),
        )))
    }

    /// Blocks until a message has been received.
    #[inline(always)]
    pub fn receive(&self, room: BufferMut<'_>, from: Source, tag: Option<Tag>) -> Outcome {
        match self.check_source(from) {
            Ok(None) => self.check_not_revoked().map(|()| Status::FROM_NULL).into(),
            Ok(Some(from)) => {
                let channel = self.channel(Plane::PointToPoint);
                channel
                    .receive_now(from, tag.map(Tag::get), room, self.cookie())
                    .into()
            }
            Err(error) => Err::<(), _>(error).into(),
        }
    }

    /// Starts a receive that outlasts the call.
    ///
    /// # Safety
    /// The room stays valid, and otherwise unused, until the request is over.
    #[inline(always)]
    pub unsafe fn ireceive(
        &self,
        room: BufferMut<'_>,
        from: Source,
        tag: Option<Tag>,
    ) -> Result<Request> {
        if let Some(from) = self.check_source(from)? {
            let (process, pattern) = self
                .channel(Plane::PointToPoint)
                .pattern(from, tag.map(Tag::get));
            // SAFETY: the caller's promise.
            let posted = unsafe {
                self.device()
                    .post_at_once(process, pattern, room, self.cookie())
            };
            if let Some(id) = posted {
                return Ok(Request::Transfer(id));
            }
        }
        std::hint::cold_path();
        // SAFETY: the caller's promise.
        unsafe { self.ireceive_in_turn(room.anew(), from, tag) }
    }

    /// # Safety
    /// As for [`ireceive`](Self::ireceive).
    #[inline(never)]
    unsafe fn ireceive_in_turn(
        &self,
        room: BufferMut<'_>,
        from: Source,
        tag: Option<Tag>,
    ) -> Result<Request> {
        // SAFETY: the caller's promise.
        unsafe { request_for(self.start_receive(room, from, tag)?) }
    }

    /// Makes a persistent receive.
    pub fn receive_init(&self, room: LentMut, from: Source, tag: Option<Tag>) -> Result<Request> {
        self.check_source(from)?;
        let comm = self.clone();
        // SAFETY: lent memory is valid whenever it is used.
        let start = move || unsafe { comm.ireceive(room.get(), from, tag) };
        Ok(Request::persistent(start))
    }
}

/// # Safety
/// As for [`Comm::ireceive`].
#[inline(always)]
pub(super) unsafe fn request_for(receive: Option<Transfer<'_>>) -> Result<Request> {
    match receive {
        // SAFETY: the caller's promise.
        Some(receive) => unsafe { Request::of_transfer(receive) },
        None => Ok(Request::finished(Status::FROM_NULL.into())),
    }
}
