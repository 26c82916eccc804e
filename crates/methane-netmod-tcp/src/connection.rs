//! An established connection: when its records are written, and how it is watched and ended.
//!
//! A write costs microseconds whatever its length. So a lone frame is written at once, but those
//! that follow close behind it are gathered until the next poll.

use std::cell::Cell;
use std::net::Shutdown;
use std::time::Duration;

use methane_transport::{Burst, Header, Payload, Sent, Sink};

use crate::context::Context;
use crate::inbox::Inbox;
use crate::outbox::Outbox;
use crate::poller::Watched;
use crate::record::{LONGEST_QUEUED, Record, append_frame};
use crate::socket;

/// How many copied bytes may wait for one peer before a send is busy.
pub const MOST_WAITING: usize = 128 << 10;

/// A burst is written as soon as it is this long.
const LONGEST_BURST: usize = 48 << 10;

/// A longer payload is not copied on its way to the kernel.
const LONGEST_COPY: usize = 4096;

/// The kernel is asked whether it has sent everything only after this much was written, since less
/// fits in the window of a peer that has been reading.
const SURE_TO_FIT: usize = 32 << 10;

pub struct Connection {
    pub socket: Watched,
    pub inbox: Inbox,
    pub outbox: Outbox,
    pub frames_sent: u64,
    pub frames_read: u64,
    /// The count of polls when the last of those came.
    pub last_read: u64,
    /// Whether a release has been sent and not answered.
    pub releasing: bool,
    /// Whether writing has failed. What the peer sent before is still read.
    broken: bool,
    remote: bool,
    burst: Burst,
    /// Bytes written since the kernel was last seen to have sent everything.
    unchecked: Cell<usize>,
}

impl Connection {
    pub fn new(socket: Watched) -> Self {
        let local = socket.local_addr().ok().and_then(|it| it.as_socket());
        Self {
            socket,
            inbox: Inbox::default(),
            outbox: Outbox::default(),
            frames_sent: 0,
            frames_read: 0,
            last_read: 0,
            releasing: false,
            broken: false,
            remote: local.is_none_or(|address| !address.ip().is_loopback()),
            burst: Burst::default(),
            unchecked: Cell::new(0),
        }
    }

    #[inline]
    pub fn send(&mut self, context: &mut Context, header: Header, payload: Payload) -> Sent {
        let waiting = self.outbox.bytes.len();
        if waiting >= MOST_WAITING || payload.size() > LONGEST_QUEUED && !self.can_write_now() {
            return Sent::Busy;
        }
        self.frames_sent += 1;
        let in_burst = self.burst.holds_next(context.polls, waiting > 0)
            && waiting + payload.size() < LONGEST_BURST;
        if in_burst || !self.can_write_now() {
            append_frame(&mut self.outbox.bytes, header, payload);
            return Sent::Held;
        }
        match payload {
            Payload::Ready(bytes) if bytes.len() > LONGEST_COPY => {
                self.outbox
                    .introduce(Record::Frame(header, bytes.len()), bytes.as_ptr());
                self.write_with(context, bytes);
            }
            payload => {
                append_frame(&mut self.outbox.bytes, header, payload);
                self.write_with(context, &[]);
            }
        }
        self.burst.wrote(context.polls);
        match self.outbox.bytes.is_empty() {
            true => Sent::Done,
            false => Sent::Held,
        }
    }

    pub fn queue(&mut self, record: Record) {
        self.outbox.bytes.extend_from_slice(&record.encode());
    }

    /// Sends a record of the transport's own, at once if it can.
    pub fn say(&mut self, context: &mut Context, record: Record) {
        self.queue(record);
        if self.can_write_now() {
            self.write_with(context, &[]);
        }
    }

    /// Loans are written only in a poll, which can report them.
    fn can_write_now(&self) -> bool {
        self.is_writable() && !self.outbox.is_in_loan()
    }

    pub fn is_writable(&self) -> bool {
        !self.broken && !self.socket.awaits_room()
    }

    fn write_with(&mut self, context: &mut Context, extra: &[u8]) {
        match self.outbox.write_with(&self.socket, extra) {
            Ok(count) => self.wrote(context, count, !self.outbox.bytes.is_empty()),
            Err(_) => self.abandon(),
        }
    }

    /// Writes what waits, until the kernel will take no more. Returns whether it took any.
    pub fn flush(&mut self, context: &mut Context, sink: &mut dyn Sink) -> bool {
        let mut moved = false;
        while !self.broken {
            // The answer to a frame of this poll may be a fetch. Behind a loan, it would keep the
            // two directions from running at once.
            if self.last_read != context.polls {
                self.outbox.begin_loan();
            }
            if self.outbox.bytes.is_empty() {
                break;
            }
            let Ok((count, finished)) = self.outbox.write(&self.socket) else {
                self.abandon();
                return true;
            };
            moved |= count > 0;
            self.wrote(
                context,
                count,
                finished.is_none() && !self.outbox.bytes.is_empty(),
            );
            let Some(token) = finished else { break };
            sink.transferred(token, Ok(()));
        }
        moved
    }

    fn wrote(&mut self, context: &mut Context, count: usize, is_full: bool) {
        *self.unchecked.get_mut() += count;
        self.socket.await_room(is_full);
        if self.remote && !context.poller.has_alarm() {
            context.check_hosts_soon();
        }
    }

    /// Stops writing, and makes reading end after what has already arrived.
    fn abandon(&mut self) {
        self.broken = true;
        self.socket.set_linger(Some(Duration::ZERO)).ok();
        self.socket.shutdown(Shutdown::Read).ok();
    }

    /// Whether anything waits to be written, or to be fetched.
    pub fn is_busy(&self) -> bool {
        !self.outbox.is_empty() || self.inbox.has_fetches()
    }

    pub fn may_be_backed_up(&self) -> bool {
        self.unchecked.get() > SURE_TO_FIT
    }

    /// Whether the kernel holds bytes for which the peer has no room yet. They would be lost if
    /// this process exited and the peer then wrote to it.
    pub fn is_backed_up(&self) -> bool {
        if self.may_be_backed_up() && !socket::has_unsent(&self.socket) {
            self.unchecked.set(0);
        }
        self.may_be_backed_up()
    }

    /// Gives up on another host that has stopped answering.
    pub fn check_host(&mut self, context: &mut Context) {
        if self.remote && socket::has_unacknowledged(&self.socket) {
            if socket::is_silent(&self.socket, context.timeout) {
                return self.abandon();
            }
            context.check_hosts_soon();
        }
    }

    /// One round of leaving: drops what has come, and returns whether the peer's kernel has all
    /// that was sent, or never will.
    pub fn has_left(&mut self, context: &mut Context) -> bool {
        self.check_host(context);
        if !self.broken && !self.outbox.is_empty() && !self.outbox.has_loans() {
            self.write_with(context, &[]);
        }
        let mut unwanted = [0; 16 << 10];
        let hung_up = socket::receive(&self.socket, &mut unwanted).is_err();
        // On loopback, to be sent is to arrive, and the acknowledgement may be delayed.
        let under_way = match self.remote {
            true => socket::has_unacknowledged(&self.socket),
            false => socket::has_unsent(&self.socket),
        };
        hung_up || self.broken || self.outbox.has_loans() || self.outbox.is_empty() && !under_way
    }
}
