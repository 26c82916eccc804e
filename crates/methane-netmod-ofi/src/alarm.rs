//! The descriptor that a rank sleeps on.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::{Errno, Result};

/// An epoll set of the lifeline's handle and, during a sleep, the provider's. The kernel passes each
/// arrival up through every set that contains its socket, so the provider's is not left in it.
pub struct Alarm(OwnedFd);

impl Alarm {
    pub fn new(lifeline: Option<BorrowedFd>) -> Result<Self> {
        let alarm = Self(epoll::create(CreateFlags::CLOEXEC)?);
        lifeline.map(|handle| alarm.watch(handle)).transpose()?;
        Ok(alarm)
    }

    pub fn handle(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    pub fn watch(&self, handle: BorrowedFd) -> Result<()> {
        match epoll::add(&self.0, handle, EventData::new_u64(0), EventFlags::IN) {
            Err(Errno::EXIST) => Ok(()),
            result => result,
        }
    }

    pub fn ignore(&self, handle: BorrowedFd) {
        // It fails only if the handle was not watched.
        _ = epoll::delete(&self.0, handle);
    }
}
