//! Sends and receives. The generic methods only describe their buffers; the work is compiled once.

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::{Lent, LentMut, Mode, ensure};

use crate::data::zeroed;
use crate::envelope::checked;
use crate::request::{Kind, Slot, Stamp, Started};
use crate::watch::call;
use crate::{
    AnyBits, Comm, Data, Destination, Owned, Persistent, Request, Result, Room, Scope, Scoped,
    Source, Status, Tag,
};

macro_rules! sends {
    ($($(#[$doc:meta])* $mode:ident: $send:ident, $isend:ident, $init:ident;)*) => {
        /// Sends. A destination is a rank, or an `Option` of one that is `None` for nowhere.
        impl Comm {$(
            $(#[$doc])*
            #[inline]
            pub fn $send(&self, data: impl Data, to: impl Into<Destination>, tag: u32) -> Result<()> {
                call!("Comm::", $send);
                self.send_buffer(data.buffer()?, to.into(), tag, Mode::$mode)
            }

            #[doc = concat!("Starts a [`", stringify!($send), "`](Self::", stringify!($send), ").")]
            #[inline]
            pub fn $isend<D: Data + Send + 'static>(
                &self,
                data: D,
                to: impl Into<Destination>,
                tag: u32,
            ) -> Result<Request<D>> {
                call!("Comm::", $isend);
                // SAFETY: the request keeps the data.
                Request::start(data, Kind::Send, None, |data| unsafe {
                    self.start_send(data.buffer()?, to.into(), tag, Mode::$mode)
                })
            }

            #[doc = concat!("A persistent [`", stringify!($send), "`](Self::", stringify!($send), ").")]
            pub fn $init<D: Data + Owned>(
                &self,
                data: D,
                to: impl Into<Destination>,
                tag: u32,
            ) -> Result<Persistent<D>> {
                Persistent::init(data, Kind::Send, |data| {
                    // SAFETY: the request keeps the data.
                    let data = unsafe { Lent::new(data.buffer()?) };
                    self.live()?.send_init(data, to.into(), checked(tag)?, Mode::$mode)
                })
            }
        )*}

        impl<'s> Scope<'s, '_> {$(
            #[doc = concat!("Starts a [`Comm::", stringify!($send), "`].")]
            #[inline]
            pub fn $isend<D: Data + 's>(
                self,
                data: D,
                to: impl Into<Destination>,
                tag: u32,
            ) -> Result<Scoped<'s, D>> {
                call!("Comm::", $isend);
                // SAFETY: the scope keeps the data.
                self.keep(data, None, |data| unsafe {
                    self.enter_send(data.buffer()?, to.into(), tag, Mode::$mode)
                })
            }
        )*}
    };
}

sends! {
    /// Sends, and blocks until the data may be changed. A long message waits for its receive.
    Standard: send, isend, send_init;
    /// Sends, and blocks until the message has met its receive.
    Synchronous: send_synchronous, isend_synchronous, send_synchronous_init;
}

/// Receives. A source is a rank, [`Source::Any`], or an `Option` of a rank that is `None` for
/// nowhere. A message may be shorter than its room, but it is an error if it is longer.
impl Comm {
    /// Blocks until a message has been received.
    #[inline]
    pub fn receive(
        &self,
        mut room: impl Room,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Status> {
        call!("Comm::receive");
        self.receive_buffer(room.buffer_mut()?, from.into(), tag.into())
    }

    /// Receives a message that is exactly one `T`.
    #[inline]
    pub fn receive_value<T: AnyBits>(
        &self,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<(T, Status)> {
        let mut value = [zeroed()];
        let status = self.receive(&mut value, from, tag)?;
        let (bytes, size) = (status.bytes(), T::datatype().size());
        let name = std::any::type_name::<T>();
        ensure!(
            bytes == size,
            Type,
            "{bytes} bytes came for a {name}, which has {size}"
        );
        Ok((value[0], status))
    }

    /// Starts a [`receive`](Self::receive).
    #[inline]
    pub fn ireceive<R: Room + Send + 'static>(
        &self,
        room: R,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Request<(R, Status)>> {
        call!("Comm::ireceive");
        let buffers = (room, Status::EMPTY);
        // SAFETY: the request keeps the room.
        Request::start(buffers, Kind::Receive, stamp(), |(room, _)| unsafe {
            self.start_receive(room.buffer_mut()?, from.into(), tag.into())
        })
    }

    /// A persistent [`receive`](Self::receive).
    pub fn receive_init<R: Room + Owned>(
        &self,
        room: R,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Persistent<R>> {
        Persistent::init(room, Kind::Receive, |room| {
            // SAFETY: the request keeps the room.
            let room = unsafe { LentMut::new(room.buffer_mut()?) };
            self.live()?
                .receive_init(room, from.into(), tag.into().checked()?)
        })
    }

    /// Sends a copy of the data, and never waits for the receiver.
    pub fn send_buffered(
        &self,
        data: impl Data,
        to: impl Into<Destination>,
        tag: u32,
    ) -> Result<()> {
        call!("Comm::send_buffered");
        self.send_buffer(data.buffer()?, to.into(), tag, Mode::Buffered)
    }

    /// Sends and receives at once, with one tag, so that a ring of ranks cannot deadlock.
    pub fn send_receive(
        &self,
        data: impl Data,
        to: impl Into<Destination>,
        mut room: impl Room,
        from: impl Into<Source>,
        tag: u32,
    ) -> Result<Status> {
        call!("Comm::send_receive");
        self.exchange(
            Some(data.buffer()?),
            to.into(),
            room.buffer_mut()?,
            from.into(),
            tag,
        )
    }

    /// Sends what is in `buffer`, and replaces it with what is received.
    pub fn send_receive_replace(
        &self,
        mut buffer: impl Room,
        to: impl Into<Destination>,
        from: impl Into<Source>,
        tag: u32,
    ) -> Result<Status> {
        call!("Comm::send_receive_replace");
        self.exchange(None, to.into(), buffer.buffer_mut()?, from.into(), tag)
    }
}

impl<'s> Scope<'s, '_> {
    /// Starts a [`Comm::receive`].
    #[inline]
    pub fn ireceive<R: Room + 's>(
        self,
        room: R,
        from: impl Into<Source>,
        tag: impl Into<Tag>,
    ) -> Result<Scoped<'s, (R, Status)>> {
        call!("Comm::ireceive");
        // SAFETY: the scope keeps the room.
        self.keep((room, Status::EMPTY), stamp(), |(room, _)| unsafe {
            self.enter_receive(room.buffer_mut()?, from.into(), tag.into())
        })
    }

    /// # Safety
    /// As for [`Comm::start_send`].
    unsafe fn enter_send(
        self,
        data: Buffer<'_>,
        to: Destination,
        tag: u32,
        mode: Mode,
    ) -> Result<Option<Slot>> {
        // SAFETY: the caller's promise.
        let request = unsafe { self.comm.live()?.isend(data, to, checked(tag)?, mode) };
        Ok(self.ledger.enter(request?))
    }

    /// # Safety
    /// As for [`Comm::start_receive`].
    unsafe fn enter_receive(
        self,
        room: BufferMut<'_>,
        from: Source,
        tag: Tag,
    ) -> Result<Option<Slot>> {
        // SAFETY: the caller's promise.
        let request = unsafe { self.comm.live()?.ireceive(room, from, tag.checked()?) };
        Ok(self.ledger.enter(request?))
    }
}

#[inline(always)]
pub(crate) fn stamp<R>() -> Stamp<(R, Status)> {
    Some(|received, status| received.1 = status)
}

impl Comm {
    fn send_buffer(&self, data: Buffer<'_>, to: Destination, tag: u32, mode: Mode) -> Result<()> {
        self.live()?.send(data, to, checked(tag)?, mode)
    }

    fn receive_buffer(&self, room: BufferMut<'_>, from: Source, tag: Tag) -> Result<Status> {
        let outcome = self.live()?.receive(room, from, tag.checked()?);
        outcome.into_result().map(Status)
    }

    /// # Safety
    /// The data stays valid until the request is over.
    unsafe fn start_send(
        &self,
        data: Buffer<'_>,
        to: Destination,
        tag: u32,
        mode: Mode,
    ) -> Result<Started> {
        // SAFETY: the caller's promise.
        unsafe { self.live()?.isend(data, to, checked(tag)?, mode) }
    }

    /// # Safety
    /// The room stays valid, and otherwise unused, until the request is over.
    unsafe fn start_receive(&self, room: BufferMut<'_>, from: Source, tag: Tag) -> Result<Started> {
        // SAFETY: the caller's promise.
        unsafe { self.live()?.ireceive(room, from, tag.checked()?) }
    }

    fn exchange(
        &self,
        data: Option<Buffer<'_>>,
        to: Destination,
        room: BufferMut<'_>,
        from: Source,
        tag: u32,
    ) -> Result<Status> {
        let (comm, tag) = (self.live()?, checked(tag)?);
        let outcome = comm.sendreceive_now((data, to, tag), (room, from, Some(tag)));
        outcome.into_result().map(Status)
    }
}
