#![doc = include_str!("../README.md")]

pub mod attributes;
mod closing;
pub mod coll;
mod comm;
pub mod dynamic;
pub mod error;
mod group;
pub mod hardware;
pub mod info;
mod lent;
mod p2p;
mod partitioned;
mod process;
mod recorder;
mod recovery;
pub mod request;
pub mod rma;
mod session;
#[cfg(feature = "sim")]
pub mod simulation;
mod stall;
mod status;
pub mod topology;
mod world;

pub use comm::{Channel, Comm, Courier, Meeting, Plane, RESOURCE_TYPE, SplitType};
pub use error::{Class, Error, Result};
pub use group::{Group, Likeness, RankRange, Roster};
pub use info::Info;
pub use lent::{Lent, LentMut};
pub use methane_device as device;
pub use p2p::{Attachment, Destination, Message, Mode, SendBuffer, Source, Tag};
pub use process::Process;
pub use recorder::Recorder;
pub use recovery::Agreed;
pub use request::Request;
pub use session::{ProcessSet, Session};
pub use stall::{Binding, Bystander};
pub use status::{Outcome, Status};
pub use world::World;
