//! What all the connections of one process share.

use std::collections::HashSet;
use std::time::Duration;

use methane_transport::ProcessId;

use crate::address::Host;
use crate::handshake::Identity;
use crate::interfaces::Interface;
use crate::poller::Poller;

pub struct Context {
    pub identity: Identity,
    pub host: Host,
    pub interfaces: Vec<Interface>,
    pub timeout: Duration,
    pub poller: Poller,
    /// How many polls there have been.
    pub polls: u64,
    /// Receive buffers. A connection holds one only while part of a record is in it.
    pub spare_buffers: Vec<Vec<u8>>,
    /// Processes that were reported lost, and so may never come back.
    pub dead: HashSet<ProcessId>,
}

impl Context {
    /// Sees to it that connections to other hosts are checked for silence before long.
    pub fn check_hosts_soon(&mut self) {
        self.poller.wake_within(self.timeout / 8);
    }
}
