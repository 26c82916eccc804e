#![doc = include_str!("../README.md")]

mod address;
mod calls;
mod context;
mod device;
mod engine;
mod launch;
mod lock;
mod matching;
#[cfg(all(feature = "sim", feature = "shm"))]
mod neighbours;
mod progress;
mod seat;
#[cfg(feature = "sim")]
pub mod simulation;
mod survey;
mod transfer;
mod transports;
mod trouble;
mod unwinding;

pub use address::{AvTable, Card, Directory, MapForm, Member, Node, RankMap};
pub use context::Context;
pub use device::{Device, Parts};
pub use engine::{
    Completion, Fault, Fold, Mark, Message, Probed, RequestId, Routine, SendOptions, Taker,
};
pub use engine::{MESSAGE_OVERHEAD, Side, Snapshot, UnfinishedSend, Unmatched};
pub use launch::{LaunchError, OwnNetmod, launch};
pub use lock::{BiasedLock, Guard};
pub use matching::{Envelope, Pattern};
pub use methane_transport::cache;
pub use methane_transport::{
    NodeMemory, PeerMemory, PeerRegion, ProcessId, Region, Segment, WorldId,
};
pub use progress::Witness;
pub use progress::{Hoard, Manner, Onlooker, Place, Presence, Runs, Service, Task, Vigil};
pub use seat::{Seat, current_thread};
pub use survey::survey;
pub use transfer::Transfer;
pub use transports::{Exposure, open_netmod, shared_segments};
pub use trouble::Obituaries;
