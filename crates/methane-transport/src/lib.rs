//! What Methane asks of anything that moves bytes between processes.
//!
//! A [`Transport`] delivers frames reliably and in order between pairs of processes. It knows
//! nothing of tags, communicators or datatypes: matching, rendezvous and flow control are written
//! once, above it. A [`Shm`] reaches the processes of one node and a [`Netmod`] reaches the rest.
//! Either may offer [`Direct`] transfers, which move a large message without frames.
//!
//! A poll tells a [`Sink`] what it has found, as a netmod's would here:
//!
//! ```
//! use methane_transport::{Endpoint, Error, Flow, Header, ProcessId, Sink, Token};
//!
//! /// Hands over the frames that have arrived, until the sink has had enough.
//! fn deliver(arrived: &mut Vec<(Header, Vec<u8>)>, from: Endpoint, sink: &mut dyn Sink) {
//!     while !arrived.is_empty() {
//!         let (header, payload) = arrived.remove(0);
//!         if sink.frame(from, &header, &payload) == Flow::Pause {
//!             break;
//!         }
//!     }
//! }
//!
//! struct First(Vec<u8>);
//!
//! impl Sink for First {
//!     fn frame(&mut self, _: Endpoint, _: &Header, payload: &[u8]) -> Flow {
//!         self.0 = payload.to_vec();
//!         Flow::Pause
//!     }
//!     fn connected(&mut self, _: Endpoint, _: ProcessId) {}
//!     fn transferred(&mut self, _: Token, _: Result<(), Error>) {}
//!     fn lost(&mut self, _: Endpoint, _: Error) {}
//! }
//!
//! let mut arrived = vec![(Header::default(), vec![1]), (Header::default(), vec![2])];
//! let mut first = First(Vec::new());
//! deliver(&mut arrived, Endpoint(0), &mut first);
//! assert_eq!((first.0, arrived.len()), (vec![1], 1));
//! ```

mod burst;
mod clock;
#[cfg(feature = "conformance")]
pub mod conformance;
mod direct;
mod error;
mod identity;
mod node;
mod pager;
mod parts;
mod payload;
mod transport;

pub use burst::Burst;
pub use clock::tick;
pub use direct::{Direct, Key, Region, Token};
pub use error::Error;
pub use identity::{Endpoint, ProcessId, WorldId};
pub use methane_hw::{Warmer, cache, copy, streaming};
pub use node::{NodeMemory, PeerMemory, PeerRegion, Segment};
pub use pager::{Line, Pager};
pub use parts::{NEVER_IN_PARTS, Partial, Parts};
pub use payload::Payload;
pub use transport::{Flow, Header, Limits, Netmod, Sent, Shm, Sink, Sleep, Transport};
