//! Transfers in which the receiver reads the offer remotely, and then says so.

use methane_transport::{Error, Key, Region, Sink};
use rustc_hash::FxHashMap;

use super::{Sequel, Transfers};
use crate::fabric::{Fabric, Remote, Verb};
use crate::loans::Loans;
use crate::object::Registration;
use crate::operation::{Operation, Operations};
use crate::outbox::Outbox;
use crate::packet::{FETCHED, Record};
use crate::sys::FI_READ;

/// A key holds the address of the source, and the key of its registration.
#[derive(Default)]
pub struct Reads {
    /// What is left of each target after the read that is under way, by the number of its offer.
    remaining: FxHashMap<u64, usize>,
}

impl Transfers for Reads {
    fn expose(&self, fabric: &Fabric, source: Region) -> Option<(Option<Registration>, [u64; 2])> {
        let (registration, Remote { address, key }) = fabric.expose(source).ok()?;
        Some((Some(registration), [address, key]))
    }

    fn fetch(
        &mut self,
        operations: &mut Operations,
        outbox: &mut Outbox,
        Key([offer, address, key]): Key,
        target: Region,
    ) -> Option<Result<(), Error>> {
        let ((place, _), fabric) = (outbox.route?, &operations.fabric);
        let registration = fabric.register_local(target, FI_READ).ok()?;
        tracing::trace!(bytes = target.len, "reading remotely");
        let len = target.len.min(fabric.longest_transfer);
        let verb = Verb::Read(place, Remote { address, key });
        let mut read = Operation::new(verb, Region { len, ..target }, registration);
        read.offer = offer;
        self.remaining.insert(offer, target.len - len);
        Some(outbox.start(operations, read))
    }

    fn hear(
        &mut self,
        loans: &mut Loans,
        sink: &mut dyn Sink,
        record: Record,
    ) -> Result<(), Error> {
        let [offer, ..] = record.words_of(FETCHED)?;
        loans.end_offer(sink, offer);
        Ok(())
    }

    fn finished(
        &mut self,
        loans: &mut Loans,
        sink: &mut dyn Sink,
        mut read: Operation,
        _: usize,
    ) -> Result<Sequel, Error> {
        let (offer, remaining) = (read.offer, self.remaining.remove(&read.offer));
        let (Some(remaining @ 1..), Verb::Read(_, remote)) = (remaining, &mut read.verb) else {
            // Its registration must end before the loan.
            drop(read);
            loans.end_fetch(sink, offer);
            return Ok(Sequel::Say(Record::remark(FETCHED, [offer, 0])));
        };
        let Region { start, len } = &mut read.region;
        remote.address = remote.address.wrapping_add(*len as u64);
        (*start, *len) = (start.wrapping_add(*len), remaining.min(*len));
        self.remaining.insert(offer, remaining - *len);
        Ok(Sequel::Start(read))
    }
}
