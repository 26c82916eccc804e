//! The whole API, on real ranks.

#![forbid(unsafe_code)]

mod collectives;
mod communicators;
mod data;
mod dynamic;
mod files;
mod futures;
mod harness;
mod mismatches;
mod misuse;
mod point_to_point;
mod profiles;
mod recovery;
mod reductions;
mod requests;
mod sessions;
mod topologies;
mod windows;

use std::path::PathBuf;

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

/// A path that is the same on every rank, in a directory that lasts while rank 0 keeps it.
fn scratch_path(world: &Comm) -> Result<(Option<tempfile::TempDir>, PathBuf)> {
    let directory = (world.rank() == 0).then(|| tempfile::tempdir().unwrap());
    let name = directory.as_ref().and_then(|it| it.path().to_str());
    let mut name = Vec::from(name.unwrap_or_default());
    world.broadcast_vec(&mut name, 0)?;
    Ok((
        directory,
        PathBuf::from(String::from_utf8(name).unwrap()).join("scratch"),
    ))
}

/// Enough `u64`s that a message waits for its receive.
const LONG: usize = 1 << 17;
