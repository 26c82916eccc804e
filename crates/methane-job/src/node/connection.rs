//! The launcher's end of one rank's socket. It never blocks, whatever the rank does.

use std::fs::File;
use std::io::{ErrorKind, IoSlice, Read};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use methane_pmi::protocol::{self, FromRank};
use rustix::event::{PollFd, PollFlags};
use rustix::net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Pid, geteuid};

/// Far more than any card or message. A process that sends more in one frame is cut off.
const LONGEST_FRAME: usize = 16 << 20;

pub(super) struct Connection {
    socket: UnixStream,
    pid: Pid,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
    is_closed: bool,
}

impl Connection {
    /// Greets a process of this user with the card file. Any other is turned away.
    pub(super) fn greet(socket: UnixStream, cards: &File) -> Option<Self> {
        let peer = net::sockopt::socket_peercred(&socket).ok()?;
        if peer.uid != geteuid() {
            return None;
        }
        let descriptors = [cards.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let greeting = [IoSlice::new(&[protocol::VERSION])];
        net::sendmsg(&socket, &greeting, &mut control, SendFlags::NOSIGNAL).ok()?;
        socket.set_nonblocking(true).ok()?;
        Some(Self {
            socket,
            pid: peer.pid,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            is_closed: false,
        })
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
        const PF_EXITING: u64 = 4;
        const FLAGS_FIELD: usize = 9;
        let flags = methane_pmi::process_statistic(self.pid.as_raw_pid() as u32, FLAGS_FIELD);
        flags.is_some_and(|flags| flags & PF_EXITING != 0)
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
            let read = (&self.socket)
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
