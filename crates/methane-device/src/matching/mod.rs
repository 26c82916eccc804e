//! Pairing messages with receives, in the standard's order and in amortised constant time.
//!
//! Both queues work the same way. Entries wait in order, and a search tries the oldest first, which
//! is all that most programs need. Whatever a search passes over goes into a hash index, once, so
//! no later search walks over it again.

mod envelope;
mod fresh;
mod lists;
mod posted;
mod unexpected;

pub use envelope::{Envelope, Pattern};
pub(crate) use posted::Posted;
pub(crate) use unexpected::{MessageId, Unexpected};

#[cfg(test)]
mod tests;
