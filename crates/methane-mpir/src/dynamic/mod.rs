//! Dynamic processes: spawning worlds, connecting to others through ports or sockets, and parting.
//!
//! Each way in only brings two leaders into contact. From there a
//! [`Meeting`](crate::Meeting) makes the intercommunicator, and a bond makes the two sides
//! wait for each other at the end. The standard has no nonblocking form of these calls, so they
//! block, making progress meanwhile.

mod bond;
mod children;
mod chore;
mod command;
mod connect;
mod contact;
mod join;
mod names;
mod port;
mod spawn;

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

pub(crate) use bond::{Parting, bond_context};
pub use command::Command;
pub use spawn::{Spawned, Tally};

use crate::{Comm, Process};

/// A process's dealings with other worlds.
#[derive(Default)]
pub(crate) struct Dynamic {
    bonds: Mutex<bond::Bonds>,
    children: children::Children,
    names: names::Published,
    ports: port::Ports,
    /// Until a binding takes it.
    parent: Mutex<Option<Comm>>,
    /// Held while a netmod is opened, so that only one is.
    opening_netmod: Mutex<()>,
    chores: AtomicUsize,
}

impl Process {
    /// Whether something outside its own world could still end one of its waits: a caller at an
    /// open port, a process of a connected world, a launcher that is spawning, a socket or a time
    /// limit. While this holds, the world cannot be known to be deadlocked.
    pub fn may_be_woken_from_outside(&self) -> bool {
        let dynamic = self.dynamic();
        dynamic.chores.load(Ordering::SeqCst) > 0
            || dynamic.ports.any_open()
            || self.device().table_count() > 1
    }
}
