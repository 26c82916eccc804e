//! The client of Methane's own launcher.

use std::fs::File;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::{Mutex, TryLockError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};

use crate::launcher::{Launcher, lock, show};
use crate::protocol::{self, CardTable, FromRank, Seat, ToRank};
use crate::socket::{connect, send_all};
use crate::{Birth, Command, Error, Job, Notice, Placement, Result, Tripwire};

pub(crate) const NAME: &str = "Methane's mpiexec";

const PATIENCE: Timespec = Timespec {
    tv_sec: 5,
    tv_nsec: 0,
};

pub(crate) struct Native {
    address: SocketAddr,
    socket: UnixStream,
    seat: Seat,
    world: (Job, Placement),
    cards: File,
    table: Mutex<CardTable>,
    writing: Mutex<()>,
    /// Held while reading the socket. Keeps the notices that arrive during an exchange.
    inbox: Mutex<Vec<Notice>>,
}

impl Native {
    /// Joins as `rank`, or gives `None` if a living process has done so already.
    pub(crate) fn join(address: &str, rank: u32) -> Result<Option<Self>> {
        let address = SocketAddr::from_abstract_name(address)?;
        let (socket, cards) = call(&address, &FromRank::Join(rank))?;
        match protocol::read_frame(&socket)? {
            ToRank::Seated {
                seat,
                job,
                placement,
                tripwire,
            } => {
                // SAFETY: the launcher made it for this process, and waits to hear that it is armed.
                if tripwire.is_some_and(|offset| unsafe { Tripwire::arm(&cards, offset) }.is_ok()) {
                    send_all(&socket, &protocol::frame(&FromRank::Armed))?;
                }
                Ok(Some(Self {
                    address,
                    world: (job, placement),
                    socket,
                    seat,
                    cards,
                    table: Mutex::default(),
                    writing: Mutex::default(),
                    inbox: Mutex::default(),
                }))
            }
            ToRank::Taken => Ok(None),
            other => Err(unexpected(&other)),
        }
    }

    fn send(&self, message: &FromRank) -> io::Result<()> {
        let _writing = lock(&self.writing);
        send_all(&self.socket, &protocol::frame(message))
    }

    fn is_readable(&self) -> bool {
        let flags = RecvFlags::PEEK | RecvFlags::DONTWAIT;
        net::recv(&self.socket, &mut [0; 1], flags) != Err(Errno::AGAIN)
    }
}

impl Launcher for Native {
    fn name(&self) -> &'static str {
        NAME
    }

    fn seat(&self) -> Seat {
        self.seat
    }

    fn world(&self) -> Result<(Job, Placement)> {
        Ok(self.world.clone())
    }

    fn exchange(&self, card: &[u8]) -> Result<()> {
        let mut inbox = lock(&self.inbox);
        self.send(&FromRank::Card(card.to_vec()))?;
        loop {
            match protocol::read_frame(&self.socket)? {
                ToRank::Notice(notice) => inbox.push(notice),
                ToRank::Exchanged(table) => {
                    *lock(&self.table) = table;
                    return Ok(());
                }
                other => return Err(unexpected(&other)),
            }
        }
    }

    fn card(&self, rank: u32) -> Result<Vec<u8>> {
        Ok(lock(&self.table).read(&self.cards, rank)?)
    }

    fn abort(&self, status: u8, message: &str) {
        let abort = FromRank::Abort {
            status,
            message: message.to_owned(),
        };
        if self.send(&abort).is_err() {
            return show(message);
        }
        // The launcher hangs up once it knows of every earlier failure, so that it does not take
        // those that this process's exit will cause for the abort's cause.
        let mut hang_up = [PollFd::new(&self.socket, PollFlags::RDHUP)];
        let _ = retry_on_intr(|| poll(&mut hang_up, Some(&PATIENCE)));
    }

    /// Each request has a connection of its own, so that threads can wait for answers at once.
    fn spawn(&self, commands: &[Command]) -> Option<Birth> {
        let ask = || {
            let request = FromRank::Spawn(self.seat.rank, commands.to_vec());
            let (socket, _) = call(&self.address, &request)?;
            match protocol::read_frame(&socket)? {
                ToRank::Spawned(birth) => Ok(birth),
                other => Err(unexpected(&other)),
            }
        };
        Some(ask().unwrap_or_else(|error| Err(error.to_string())))
    }

    fn finalize(&self) {
        self.set_active(false);
    }

    fn set_active(&self, active: bool) {
        // A launcher that has gone has no use for this.
        let _ = self.send(&FromRank::Active(active));
    }

    fn testify(&self, testimony: crate::testimony::Testimony) {
        let _ = self.send(&FromRank::Testimony(testimony));
    }

    fn census(&self) -> Option<u64> {
        protocol::read_census(&self.cards).ok()
    }

    fn notice_fd(&self) -> Option<BorrowedFd<'_>> {
        Some(self.socket.as_fd())
    }

    fn take_notices(&self) -> Result<Vec<Notice>> {
        let mut inbox = match self.inbox.try_lock() {
            Ok(inbox) => inbox,
            Err(TryLockError::Poisoned(inbox)) => inbox.into_inner(),
            Err(TryLockError::WouldBlock) => return Ok(Vec::new()),
        };
        while self.is_readable() {
            match protocol::read_frame(&self.socket)? {
                ToRank::Notice(notice) => inbox.push(notice),
                other => return Err(unexpected(&other)),
            }
        }
        Ok(std::mem::take(&mut inbox))
    }
}

/// Opens a connection with `message`, and gives the card file that greets it.
fn call(address: &SocketAddr, message: &FromRank) -> Result<(UnixStream, File)> {
    let socket = connect(address)?;
    send_all(&socket, &protocol::frame(message))?;
    let cards = receive_greeting(&socket)?;
    Ok((socket, cards))
}

fn unexpected(message: &ToRank) -> Error {
    Error::Launcher(format!("it sent {message:?} out of turn"))
}

fn receive_greeting(socket: &UnixStream) -> Result<File> {
    let mut version = [0];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        let data = &mut [IoSliceMut::new(&mut version)];
        net::recvmsg(socket, data, &mut control, RecvFlags::CMSG_CLOEXEC)
    })
    .map_err(io::Error::from)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    let refusal = match (file, version) {
        (Some(file), [protocol::VERSION]) => return Ok(file.into()),
        (Some(_), _) => "it belongs to another version of Methane than this library",
        // The kernel drops a descriptor for which there is no room.
        (None, [protocol::VERSION]) => "this process has too many open files",
        (None, _) => "it turned this process away",
    };
    Err(Error::Launcher(refusal.to_owned()))
}
