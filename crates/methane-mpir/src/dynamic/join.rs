//! Joining two processes that are connected by a socket, which carries only their addresses.

use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd};

use methane_device::Context;
use methane_pmi::protocol::{frame, read_frame};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{self, RecvFlags, SendFlags};

use super::chore::Chore;
use super::contact::{Contact, LONGEST_NOTE};
use crate::{Channel, Comm, Courier, Process, Result, error};

/// Who is at one end, and its half of the context.
type Greeting = (Contact, [u64; 2]);

impl Process {
    /// Makes an intercommunicator with the process at the other end of a connected stream socket.
    /// Nothing is left unread on the socket, and nothing that follows is read.
    pub fn join(&self, socket: BorrowedFd) -> Result<Comm> {
        let own = self.mint_context();
        let (first, _) = self.greet(socket, own)?;
        // Either side may need a netmod, and then has a new card.
        let prepared = self.prepare_to_reach(&[first.card]);
        let (other, theirs) = self.greet(socket, own)?;
        prepared?;

        let context = Context::from_words(theirs.min(own.words())).derive(theirs.max(own.words()));
        let group = self.alone();
        let courier = Courier::new(Channel::new(self.device(), own, group.map(), 0), 0);
        self.meet((&group, courier), 0, Some(Ok((other.open(self)?, context))))
    }

    fn greet(&self, socket: BorrowedFd, context: Context) -> Result<Greeting> {
        let failed = |cause| error!(Other, "cannot join over the socket: {cause}");
        let mut socket = Socket(socket.try_clone_to_owned().map_err(failed)?);
        let greeting = frame(&(Contact::of(self), context.words()));
        let swap = move || {
            socket.write_all(&greeting)?;
            read_frame(socket.take(LONGEST_NOTE as u64))
        };
        Chore::start(self, swap)?.wait()?.map_err(failed)
    }
}

/// The program's socket, which may be non-blocking, and must raise no `SIGPIPE`.
struct Socket(OwnedFd);

impl Socket {
    fn when_ready(
        &self,
        ready: PollFlags,
        mut attempt: impl FnMut() -> rustix::io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match attempt() {
                Err(rustix::io::Errno::AGAIN) => poll(&mut [PollFd::new(&self.0, ready)], None)?,
                done => return Ok(done?),
            };
        }
    }
}

impl Read for Socket {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::IN, || {
            Ok(net::recv(&self.0, &mut *room, RecvFlags::empty())?.0)
        })
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::OUT, || {
            net::send(&self.0, bytes, SendFlags::NOSIGNAL)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
