//! The unix socket beside each channel. It hands over the memory, wakes a sleeper, and shows by
//! the way it ends whether the other process left in order.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use bytemuck::{Pod, Zeroable};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketAddrUnix, SocketFlags, SocketType,
};
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::address::Name;
use crate::events::{Events, Source, Watched};

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

/// The first thing that a channel's writer says. Its home and the channel come with it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hello {
    pub name: Name,
    pub world: u64,
    /// Where its [`Beacon`](crate::attach::Beacon) lies.
    pub beacon: u64,
    pub index: u32,
    pub slots: u16,
    /// Whether it takes part in heavy barriers.
    pub barriers: u8,
    /// Whether it connects only because the reader did.
    pub answer: u8,
}

/// A hello with its two files, which are missing if this process is out of descriptors.
pub type Greeting = (Hello, Option<[OwnedFd; 2]>);

/// Everything that is said after the hello, each as one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Poll.
    Wake,
    /// The writer has finished with this channel, and the reader should finish with its own.
    Disconnect,
    /// The writer has finished with this channel because it was asked to.
    Retire,
    /// The transport has closed in order.
    Close,
    /// The process lives, but has had to give the other up.
    Sever,
}

/// What has come over a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    Open,
    Ended(Signal),
    /// It ended without a word.
    Broken,
}

/// Raises the soft limit on descriptors, as far as it can, if so many peers might leave the program
/// short of them. Each takes three, and a fourth while its hello waits.
pub fn allow_descriptors_for(peers: u32) {
    const FOR_THE_PROGRAM: u64 = 512;
    let (wanted, mut limit) = (
        4 * u64::from(peers) + FOR_THE_PROGRAM,
        getrlimit(Resource::Nofile),
    );
    if peers > 0 && limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(limit.maximum.unwrap_or(wanted).min(wanted));
        // Running out is reported when it happens.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

pub struct Listener {
    socket: Watched,
    /// Given up when descriptors run out, so that a caller gets an error instead of no answer.
    reserve: Option<OwnedFd>,
}

impl Listener {
    pub fn bind(name: Name, events: &Events) -> Result<Self, Errno> {
        let socket = stream()?;
        net::bind(&socket, &address(name)?)?;
        net::listen(&socket, i32::MAX)?;
        Ok(Self {
            socket: events.watch(socket, Source::Caller)?,
            reserve: Some(stream()?),
        })
    }

    /// Takes a descriptor into reserve if there is none, before the program can use it.
    pub fn restock(&mut self) {
        if self.reserve.is_none() {
            self.reserve = stream().ok();
        }
    }

    /// The next caller that runs as this user.
    pub fn accept(&mut self, events: &Events) -> Option<Link> {
        self.restock();
        loop {
            let socket = match net::accept_with(&self.socket, FLAGS) {
                Ok(socket) => socket,
                Err(Errno::MFILE | Errno::NFILE) if self.reserve.take().is_some() => continue,
                Err(_) => return None,
            };
            if let Ok(link) = Link::new(socket, events, Source::Caller) {
                return Some(link);
            }
        }
    }

    /// Refuses new callers. Those that are waiting can still be accepted.
    pub fn refuse(&self) {
        let _ = net::shutdown(&self.socket, Shutdown::Read);
    }
}

pub struct Link {
    socket: Watched,
    /// The other process's id, or zero if it lies outside this pid namespace.
    pid: i32,
    news: News,
}

impl Link {
    /// Connects without waiting for the listener's owner.
    pub fn dial(name: Name, events: &Events, source: Source) -> Result<Self, Errno> {
        let socket = stream()?;
        net::connect(&socket, &address(name)?)?;
        Self::new(socket, events, source)
    }

    fn new(socket: OwnedFd, events: &Events, source: Source) -> Result<Self, Errno> {
        let other = credentials(socket.as_fd())?;
        if other.uid != rustix::process::geteuid().as_raw() {
            return Err(Errno::ACCESS);
        }
        Ok(Self {
            socket: events.watch(socket, source)?,
            pid: other.pid,
            news: News::Open,
        })
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    pub fn relabel(&self, source: Source) -> Result<(), Errno> {
        self.socket.relabel(source)
    }

    pub fn greet(&self, hello: &Hello, files: [BorrowedFd<'_>; 2]) -> Result<(), Errno> {
        let mut room = [MaybeUninit::new(0); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(&files));
        let text = [IoSlice::new(bytemuck::bytes_of(hello))];
        net::sendmsg(&self.socket, &text, &mut control, SendFlags::NOSIGNAL).map(drop)
    }

    /// The caller's greeting. The error is `AGAIN` while that may still come.
    pub fn greeting(&self) -> Result<Greeting, Errno> {
        let mut hello = Hello::zeroed();
        let mut room = [MaybeUninit::new(0); rustix::cmsg_space!(ScmRights(2))];
        let mut control = RecvAncillaryBuffer::new(&mut room);
        let mut text = [IoSliceMut::new(bytemuck::bytes_of_mut(&mut hello))];
        let flags = RecvFlags::CMSG_CLOEXEC;
        if net::recvmsg(&self.socket, &mut text, &mut control, flags)?.bytes != size_of::<Hello>() {
            return Err(Errno::PROTO);
        }
        let files = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut files) => Some([files.next()?, files.next()?]),
            _ => None,
        });
        Ok((hello, files))
    }

    /// Failure needs no handling: the other side has either gone or has unread signals to wake it.
    pub fn signal(&self, signal: Signal) {
        let _ = net::send(&self.socket, &[signal as u8], SendFlags::NOSIGNAL);
    }

    /// Reads what has come. Once a link has ended, this keeps saying how.
    pub fn listen(&mut self) -> News {
        let mut bytes = [0; 512];
        if self.news == News::Open {
            self.news = match net::recv(&self.socket, &mut bytes, RecvFlags::empty()) {
                Err(Errno::AGAIN | Errno::INTR) => News::Open,
                Ok((0, _)) | Err(_) => News::Broken,
                Ok((len, _)) => [
                    Signal::Disconnect,
                    Signal::Retire,
                    Signal::Close,
                    Signal::Sever,
                ]
                .into_iter()
                .find(|&last| last as u8 == bytes[len - 1])
                .map_or(News::Open, News::Ended),
            };
        }
        self.news
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The other side must see the end even while a forked child has a copy.
        let _ = net::shutdown(&self.socket, Shutdown::Both);
    }
}

fn stream() -> Result<OwnedFd, Errno> {
    net::socket_with(AddressFamily::UNIX, SocketType::STREAM, FLAGS, None)
}

fn address(name: Name) -> Result<SocketAddrUnix, Errno> {
    SocketAddrUnix::new_abstract_name(name.socket().as_bytes())
}

/// rustix's version cannot represent the zero that stands for a process in another pid namespace.
fn credentials(socket: BorrowedFd<'_>) -> Result<libc::ucred, Errno> {
    let mut other = libc::ucred {
        pid: 0,
        uid: 0,
        gid: 0,
    };
    let mut len = size_of_val(&other) as libc::socklen_t;
    let (fd, value) = (socket.as_raw_fd(), (&raw mut other).cast());
    // SAFETY: `value` points to `len` writable bytes.
    match unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut len) } {
        0 => Ok(other),
        _ => Err(last_errno()),
    }
}

/// Why the last call through libc failed.
pub fn last_errno() -> Errno {
    Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)
}
