//! The whole API, on real ranks.

#![forbid(unsafe_code)]

mod collectives;
mod communicators;
mod data;
mod futures;
mod harness;
mod point_to_point;
mod recovery;
mod reductions;
mod requests;
mod topologies;

use methane::{Class, Comm, Result};

/// The ranks before and after this one in a ring.
fn ring(world: &Comm) -> (usize, usize) {
    let (rank, size) = (world.rank(), world.size());
    ((rank + size - 1) % size, (rank + 1) % size)
}

/// The class of the error that a call must give.
#[track_caller]
fn class_of<T>(result: Result<T>) -> Class {
    result.err().expect("the call should fail").class()
}

/// Enough `u64`s that a message waits for its receive.
const LONG: usize = 1 << 17;
