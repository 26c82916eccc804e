//! The launcher's end of one rank's socket. It never blocks, whatever the rank does.

use std::fs::File;
use std::io::{ErrorKind, IoSlice, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};
use std::time::Duration;

use methane_pmi::Tripwire;
use methane_pmi::protocol::{self, FromRank};
use rustix::event::{PollFd, PollFlags};
use rustix::net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::Pid;

use crate::{peer_of_own_user, spawn_thread};

/// Far more than any card or message. A process that sends more in one frame is cut off.
const LONGEST_FRAME: usize = 16 << 20;

/// The pauses between looks at a process that has tripped its wire double from the one to the other.
const FIRST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Connection {
    socket: Arc<UnixStream>,
    pid: Pid,
    /// Until it is armed.
    tripwire: Option<Tripwire>,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    is_closed: bool,
}

impl Connection {
    /// Takes a process of this user. Any other is turned away, as is one that could not be
    /// signalled.
    pub(super) fn admit(socket: UnixStream) -> Option<Self> {
        let pid = peer_of_own_user(&socket).ok()??;
        socket.set_nonblocking(true).ok()?;
        Some(Self {
            socket: Arc::new(socket),
            pid,
            tripwire: None,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            is_closed: false,
        })
    }

    /// Sends the card file, which must come before anything else.
    pub(super) fn greet(&self, cards: &File) -> rustix::io::Result<()> {
        let descriptors = [cards.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let greeting = [IoSlice::new(&[protocol::VERSION])];
        net::sendmsg(&self.socket, &greeting, &mut control, SendFlags::NOSIGNAL).map(drop)
    }

    pub(super) fn pid(&self) -> Pid {
        self.pid
    }

    /// Whether the process has hung up or spoken nonsense, as of the last [`receive`](Self::receive).
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether the process is past saving, though its descriptors may not all be closed yet.
    pub(super) fn is_dying(&self) -> bool {
        methane_pmi::is_exiting(self.pid.as_raw_pid() as u32)
    }

    /// Gives the offset of a tripwire for the process. Without one, its death is only seen later.
    pub(super) fn lay_tripwire(&mut self, cards: &File) -> Option<u64> {
        self.tripwire = Tripwire::append(cards).ok();
        self.tripwire.as_ref().map(Tripwire::offset)
    }

    /// Has the connection close as soon as the process has died, however long its memory takes to
    /// free. What it had sent can still be read.
    pub(super) fn watch_tripwire(&mut self) {
        let (socket, pid) = (Arc::downgrade(&self.socket), self.pid.as_raw_pid() as u32);
        if let Some(tripwire) = self.tripwire.take() {
            let _ = spawn_thread("tripwire", move || {
                tripwire.wait();
                hang_up_at_death(&socket, pid);
            });
        }
    }

    pub(super) fn source(&self) -> PollFd<'_> {
        let mut interest = PollFlags::IN;
        interest.set(PollFlags::OUT, !self.outgoing.is_empty());
        PollFd::new(&self.socket, interest)
    }

    /// The next message, if all of it has arrived.
    pub(super) fn receive(&mut self) -> Option<FromRank> {
        if !self.is_closed {
            let room = LONGEST_FRAME - self.incoming.len();
            let read = (&*self.socket)
                .take(room as u64)
                .read_to_end(&mut self.incoming);
            self.is_closed = !read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        }
        protocol::take_frame(&mut self.incoming).unwrap_or_else(|_| {
            self.is_closed = true;
            None
        })
    }

    /// Sends as much as the socket takes of what is waiting, and then of `frame`.
    pub(super) fn send(&mut self, frame: &[u8]) {
        self.outgoing.extend(frame);
        if !self.outgoing.is_empty() {
            // A rank that has gone is noticed by reading.
            let sent = net::send(&self.socket, &self.outgoing, SendFlags::NOSIGNAL);
            self.outgoing.drain(..sent.unwrap_or(0));
        }
    }
}

/// One thread of the process has ended. The others follow at once if it was killed, but may also
/// run on for the whole job.
fn hang_up_at_death(socket: &Weak<UnixStream>, pid: u32) {
    let mut pause = FIRST_PAUSE;
    while socket.strong_count() > 0 && !methane_pmi::has_died(pid) {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    if let Some(socket) = socket.upgrade() {
        let _ = socket.shutdown(Shutdown::Read);
    }
}
