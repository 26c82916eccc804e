//! Large messages between this process and one other, from one user's buffer into the other's.

mod pushes;
mod reads;

use methane_transport::{Error, Key, Region, Sink};

use crate::fabric::Fabric;
use crate::loans::Loans;
use crate::object::Registration;
use crate::operation::{Operation, Operations};
use crate::outbox::Outbox;
use crate::packet::Record;

pub use pushes::Pushes;
pub use reads::Reads;

/// What must follow an operation of a transfer.
pub enum Sequel {
    Nothing,
    Start(Operation),
    Say(Record),
    /// The peer is owed a [receipt](crate::receipts) for a push of this length.
    Confirm(usize),
}

/// A way of moving large messages. A [`Key`] is an offer's number, and two words of the way's own.
pub trait Transfers: Send {
    /// Makes `source` ready to be fetched, and returns those two words. `None` declines.
    fn expose(&self, fabric: &Fabric, source: Region) -> Option<(Option<Registration>, [u64; 2])>;

    /// Starts to fill `target`. `None` declines. After an error, the loan ends with the peer.
    fn fetch(
        &mut self,
        operations: &mut Operations,
        outbox: &mut Outbox,
        key: Key,
        target: Region,
    ) -> Option<Result<(), Error>>;

    /// Takes what the peer says about an offer.
    fn hear(&mut self, loans: &mut Loans, sink: &mut dyn Sink, record: Record)
    -> Result<(), Error>;

    /// One of its operations has succeeded, and received `len` bytes.
    fn finished(
        &mut self,
        loans: &mut Loans,
        sink: &mut dyn Sink,
        done: Operation,
        len: usize,
    ) -> Result<Sequel, Error>;

    /// Whether the peer has asked for an offer that only [`serve`](Self::serve) will send.
    fn has_requests(&self) -> bool {
        false
    }

    /// Starts to send what the peer has asked for.
    fn serve(&mut self, _: &mut Operations, _: &mut Outbox, _: &Loans) -> Result<(), Error> {
        Ok(())
    }
}
