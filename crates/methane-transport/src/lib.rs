//! What Methane asks of anything that moves bytes between processes.
//!
//! A [`Transport`] delivers frames reliably and in order between pairs of processes. It knows
//! nothing of tags, communicators or datatypes: matching, rendezvous and flow control are written
//! once, above it. A [`Shm`] reaches the processes of one node and a [`Netmod`] reaches the rest.
//! Either may offer [`Direct`] transfers, which move a large message without frames.

#[cfg(feature = "conformance")]
pub mod conformance;
mod direct;
mod error;
mod identity;
mod node;
mod transport;

pub use direct::{Direct, Key, Region, Token};
pub use error::Error;
pub use identity::{Endpoint, ProcessId, WorldId};
pub use node::{Extent, NodeMemory, PeerMemory, Segment};
pub use transport::{Flow, Header, Limits, Netmod, Sent, Shm, Sink, Sleep, Transport};
