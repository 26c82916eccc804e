//! Gathers all of a transport's descriptors behind the one that its owner sleeps on.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use methane_transport::Endpoint;
use rustix::event::epoll;
use rustix::io::Errno;

/// The most events that one look returns.
const BATCH: usize = 64;

/// What a readable descriptor stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The listener, or a connection that has not yet said who made it.
    Caller,
    /// Keeps the handle readable for a sleeper whose events another thread has taken.
    Latch,
    Inbound(Endpoint),
    Outbound(Endpoint),
    Exit(Endpoint),
}

impl Source {
    fn encode(self) -> epoll::EventData {
        let (kind, Endpoint(endpoint)) = match self {
            Self::Caller => (0, Endpoint(0)),
            Self::Latch => (1, Endpoint(0)),
            Self::Inbound(endpoint) => (2, endpoint),
            Self::Outbound(endpoint) => (3, endpoint),
            Self::Exit(endpoint) => (4, endpoint),
        };
        epoll::EventData::new_u64(kind << 32 | u64::from(endpoint))
    }

    fn decode(data: u64) -> Self {
        let endpoint = Endpoint(data as u32);
        match data >> 32 {
            0 => Self::Caller,
            1 => Self::Latch,
            2 => Self::Inbound(endpoint),
            3 => Self::Outbound(endpoint),
            _ => Self::Exit(endpoint),
        }
    }
}

pub struct Events(Arc<OwnedFd>);

impl Events {
    pub fn new() -> Result<Self, Errno> {
        Ok(Self(Arc::new(epoll::create(epoll::CreateFlags::CLOEXEC)?)))
    }

    pub fn watch(&self, fd: OwnedFd, source: Source) -> Result<Watched, Errno> {
        epoll::add(&self.0, &fd, source.encode(), epoll::EventFlags::IN)?;
        let epoll = Arc::clone(&self.0);
        Ok(Watched { fd, epoll })
    }

    /// What is readable now.
    pub fn ready(&self) -> impl Iterator<Item = Source> + use<> {
        let mut events = [libc::epoll_event { events: 0, u64: 0 }; BATCH];
        // rustix's version leaves an argument unset, which valgrind reports.
        // SAFETY: there is room for `BATCH` events.
        let found =
            unsafe { libc::epoll_wait(self.0.as_raw_fd(), events.as_mut_ptr(), BATCH as i32, 0) };
        let events = events.into_iter().take(found.try_into().unwrap_or(0));
        events.map(|event| Source::decode(event.u64))
    }
}

impl AsFd for Events {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A descriptor that is watched until it is dropped.
pub struct Watched {
    fd: OwnedFd,
    epoll: Arc<OwnedFd>,
}

impl Watched {
    pub fn relabel(&self, source: Source) -> Result<(), Errno> {
        epoll::modify(&self.epoll, self, source.encode(), epoll::EventFlags::IN)
    }
}

impl AsFd for Watched {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // Closing is not enough while a forked child has a copy.
        let _ = epoll::delete(&self.epoll, &self.fd);
    }
}
