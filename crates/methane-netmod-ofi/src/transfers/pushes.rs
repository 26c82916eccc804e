//! Transfers in which the receiver posts a tagged receive and asks for the offer, which the sender
//! then pushes.

use methane_transport::{Error, Key, Region, Sink};

use super::{Sequel, Transfers};
use crate::fabric::{Fabric, Verb};
use crate::loans::Loans;
use crate::object::Registration;
use crate::operation::{Operation, Operations, PAGE};
use crate::outbox::Outbox;
use crate::packet::{Badge, Record, WANTED};
use crate::receipts::Item;

/// A key holds the place of the data in its push.
#[derive(Default)]
pub struct Pushes {
    /// The offers that the peer has asked for and that are not yet pushed, with the lengths wanted.
    wanted: Vec<(u64, usize)>,
}

impl Transfers for Pushes {
    fn expose(&self, fabric: &Fabric, source: Region) -> Option<(Option<Registration>, [u64; 2])> {
        let fits = source.len <= fabric.longest_transfer - PAGE;
        fits.then(|| (None, [padding(source) as u64, 0]))
    }

    fn fetch(
        &mut self,
        operations: &mut Operations,
        outbox: &mut Outbox,
        Key([offer, start, _]): Key,
        target: Region,
    ) -> Option<Result<(), Error>> {
        let verb = Verb::Catch(tag(outbox.badge, offer));
        let mut catch = Operation::padded(verb, start as usize % PAGE, target);
        catch.offer = offer;
        let request = Record::remark(WANTED, [offer, target.len as u64]);
        // In the backlog, a catch could keep back the pushes that would make room for it.
        match outbox.try_start(operations, catch) {
            Ok(is_posted) => is_posted.then(|| outbox.say(operations, request)),
            Err(error) => Some(Err(error)),
        }
    }

    fn hear(&mut self, loans: &mut Loans, _: &mut dyn Sink, record: Record) -> Result<(), Error> {
        let [offer, len, _] = record.words_of(WANTED)?;
        let part = part_of(loans, offer, len as usize)?;
        self.wanted.push((offer, part.len));
        Ok(())
    }

    fn finished(
        &mut self,
        loans: &mut Loans,
        sink: &mut dyn Sink,
        done: Operation,
        len: usize,
    ) -> Result<Sequel, Error> {
        if let Verb::Push(..) = done.verb {
            loans.end_offer(sink, done.offer);
            return Ok(Sequel::Nothing);
        }
        if len != done.padded_len() {
            return Err(Error::Malformed("large message"));
        }
        loans.end_fetch(sink, done.offer);
        Ok(Sequel::Confirm(done.region.len))
    }

    fn has_requests(&self) -> bool {
        !self.wanted.is_empty()
    }

    fn serve(
        &mut self,
        operations: &mut Operations,
        outbox: &mut Outbox,
        loans: &Loans,
    ) -> Result<(), Error> {
        let (place, badge) = outbox.route.ok_or(Error::PeerLost)?;
        for (offer, len) in self.wanted.drain(..) {
            let source = part_of(loans, offer, len)?;
            let verb = Verb::Push(place, tag(badge, offer));
            let mut push = Operation::padded(verb, padding(source), source);
            push.offer = offer;
            outbox.count_sent(Item::Push(len));
            outbox.start(operations, push)?;
        }
        Ok(())
    }
}

/// The first `len` bytes of an offer that still stands.
fn part_of(loans: &Loans, offer: u64, len: usize) -> Result<Region, Error> {
    let source = loans.source(offer).filter(|it| len <= it.len);
    let source = source.ok_or(Error::Malformed("request for a large message"))?;
    Ok(Region { len, ..source })
}

/// The tag of a push, which only a holder of the receiver's `badge` can know. A provider may keep
/// the top bits for itself.
fn tag(badge: Badge, offer: u64) -> u64 {
    badge.cookie.wrapping_add(offer) & u64::MAX >> 4
}

/// How many bytes go ahead of a push, to put it half a [`PAGE`] from its source in the socket.
fn padding(source: Region) -> usize {
    (source.start.addr() + PAGE / 2) % PAGE
}
