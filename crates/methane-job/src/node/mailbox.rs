//! A channel into a node's thread that it can wait on together with its sockets.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd};

use crate::Exit;
use crate::message::Order;

pub(super) enum Mail {
    Order(Order),
    /// The process that was started as this rank has ended.
    Exited(u32, Exit),
    /// All the ranks' output has been passed on.
    Drained,
}

#[derive(Clone)]
pub(super) struct Postbox {
    sender: Sender<Mail>,
    bell: Arc<OwnedFd>,
}

pub(super) struct Mailbox {
    receiver: Receiver<Mail>,
    postbox: Postbox,
}

impl Postbox {
    /// Posts `mail`, which is dropped if the node has finished.
    pub(super) fn post(&self, mail: Mail) {
        if self.sender.send(mail).is_ok() {
            let _ = rustix::io::write(&self.bell, &1_u64.to_ne_bytes());
        }
    }
}

impl Mailbox {
    pub(super) fn new() -> io::Result<Self> {
        let (sender, receiver) = crossbeam_channel::unbounded();
        let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        let postbox = Postbox { sender, bell };
        Ok(Self { receiver, postbox })
    }

    pub(super) fn postbox(&self) -> Postbox {
        self.postbox.clone()
    }

    /// Ready when mail has come since [`take`](Self::take) last gave `None`.
    pub(super) fn source(&self) -> PollFd<'_> {
        PollFd::new(&self.postbox.bell, PollFlags::IN)
    }

    pub(super) fn take(&self) -> Option<Mail> {
        self.receiver.try_recv().ok().or_else(|| {
            // Look again after silencing the bell, or mail that came in between would be missed.
            let _ = rustix::io::read(&self.postbox.bell, &mut [0; 8]);
            self.receiver.try_recv().ok()
        })
    }
}
