#![doc = include_str!("../README.md")]

mod address;
mod attach;
mod bell;
mod channel;
mod contact;
mod direct;
mod distance;
mod events;
mod home;
mod huge;
mod inbound;
mod ledger;
mod link;
mod memfd;
mod method;
mod node;
mod outbound;
mod parting;
mod peer;
mod pool;
mod progress;
mod relay;
mod ring;
mod send;
mod shuttle;
mod sleep;
mod stopwatch;
mod sync;
mod transfer;
mod transfers;
mod transport;
mod valgrind;
mod views;

use methane_transport::cache;

pub use node::shared_segments;
pub use transport::{Options, SharedMemory};
