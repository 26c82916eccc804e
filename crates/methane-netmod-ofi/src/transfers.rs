//! Large messages between this process and one other, from one user's buffer into the other's.
//!
//! In the datagram style the receiver reads the offer, and then says so. On a stream it posts a
//! tagged receive and asks for the offer, which the sender pushes.

use std::collections::HashMap;

use methane_transport::{Error, Key, Region, Sink, Token};

use crate::fabric::{Remote, Verb};
use crate::object::Registration;
use crate::operation::{Operation, Operations, PAGE};
use crate::outbox::Outbox;
use crate::packet::{Badge, WANTED};
use crate::style::Style;
use crate::sys::FI_READ;

struct Offer {
    source: Region,
    /// What lets the peer read it. That goes early only when the fabric is to be stopped.
    registration: Option<Registration>,
    token: Token,
}

struct Fetch {
    token: Token,
    /// What is left of the target after the read that is under way.
    remaining: usize,
}

#[derive(Default)]
pub struct Transfers {
    /// By number.
    offers: HashMap<u64, Offer>,
    offers_made: u64,
    /// The offers that the peer has asked for and that are not yet pushed, with the lengths wanted.
    wanted: Vec<(u64, usize)>,
    /// By the number of the peer's offer.
    fetches: HashMap<u64, Fetch>,
}

impl Transfers {
    pub fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    pub fn has_fetches(&self) -> bool {
        !self.fetches.is_empty()
    }

    pub fn owes_pushes(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn expose(&mut self, operations: &Operations, source: Region, token: Token) -> Option<Key> {
        let fabric = &operations.fabric;
        let (registration, words) = match fabric.style {
            Style::Datagram => {
                let (registration, Remote { address, key }) = fabric.expose(source).ok()?;
                (Some(registration), [address, key])
            }
            Style::Stream if source.len > fabric.longest_transfer - PAGE => return None,
            Style::Stream => (None, [padding(source) as u64, 0]),
        };
        self.offers_made += 1;
        let offer = Offer {
            source,
            registration,
            token,
        };
        self.offers.insert(self.offers_made, offer);
        Some(Key([self.offers_made, words[0], words[1]]))
    }

    pub fn withdraw(&mut self, Key([offer, ..]): Key) {
        self.offers.remove(&offer);
    }

    /// The key's second word is where the data starts: its address, or its place in a push.
    ///
    /// `None` declines. After an error, the token is reported with the peer's end.
    pub fn fetch(
        &mut self,
        (operations, outbox): (&mut Operations, &mut Outbox),
        Key([offer, start, key]): Key,
        target: Region,
        token: Token,
    ) -> Option<Result<(), Error>> {
        let (place, _) = outbox.route.filter(|_| target.len > 0)?;
        let fabric = &operations.fabric;
        let (style, len) = (fabric.style, target.len.min(fabric.longest_transfer));
        let mut operation = match style {
            Style::Datagram => {
                let registration = fabric.register_local(target, FI_READ).ok()?;
                tracing::trace!(bytes = target.len, "reading remotely");
                let verb = Verb::Read(
                    place,
                    Remote {
                        address: start,
                        key,
                    },
                );
                Operation::new(verb, Region { len, ..target }, registration)
            }
            Style::Stream => {
                let verb = Verb::Catch(tag(outbox.badge, offer));
                Operation::padded(verb, start as usize % PAGE, target)
            }
        };
        operation.offer = offer;
        let remaining = target.len - len;
        let started = match style {
            Style::Datagram => outbox.start(operations, operation),
            // In the backlog, a catch could keep back the pushes that would make room for it.
            Style::Stream => match outbox.try_start(operations, operation) {
                Ok(true) => outbox.say(operations, WANTED, [offer, len as u64, 0]),
                Ok(false) => return None,
                Err(error) => Err(error),
            },
        };
        self.fetches.insert(offer, Fetch { token, remaining });
        Some(started)
    }

    /// The peer has posted a receive for `len` bytes of an offer.
    pub fn want(&mut self, offer: u64, len: u64) {
        self.wanted.push((offer, len as usize));
    }

    /// Starts to send what the peer has asked for.
    pub fn push(&mut self, operations: &mut Operations, outbox: &mut Outbox) -> Result<(), Error> {
        let (place, badge) = outbox.route.ok_or(Error::PeerLost)?;
        for (offer, len) in self.wanted.drain(..) {
            let source = self.offers.get(&offer).map(|it| it.source);
            let source = source.filter(|it| len <= it.len);
            let source = source.ok_or(Error::Malformed("request for a large message"))?;
            let verb = Verb::Push(place, tag(badge, offer));
            let mut push = Operation::padded(verb, padding(source), Region { len, ..source });
            push.offer = offer;
            outbox.receipts.count_sent();
            outbox.start(operations, push)?;
        }
        Ok(())
    }

    /// The source of an offer will not be read again.
    pub fn end_offer(&mut self, sink: &mut dyn Sink, offer: u64) {
        if let Some(offer) = self.offers.remove(&offer) {
            drop(offer.registration);
            sink.transferred(offer.token, Ok(()));
        }
    }

    /// The target of a fetch is full.
    pub fn end_fetch(&mut self, sink: &mut dyn Sink, offer: u64) {
        if let Some(fetch) = self.fetches.remove(&offer) {
            sink.transferred(fetch.token, Ok(()));
        }
    }

    /// Turns a read that is over into the next of its fetch, if that has more.
    pub fn next_read(&mut self, mut read: Operation) -> Option<Operation> {
        let fetch = self.fetches.get_mut(&read.offer)?;
        let (1.., Verb::Read(_, remote)) = (fetch.remaining, &mut read.verb) else {
            return None;
        };
        let Region { start, len } = &mut read.region;
        remote.address = remote.address.wrapping_add(*len as u64);
        (*start, *len) = (start.wrapping_add(*len), fetch.remaining.min(*len));
        fetch.remaining -= *len;
        Some(read)
    }

    /// Whether the peer could read an offer without this process's help.
    pub fn is_exposed(&self, style: Style) -> bool {
        style == Style::Datagram && self.has_offers()
    }

    /// A provider may refuse to stop while memory is exposed on it.
    pub fn unregister(&mut self) {
        (self.offers.values_mut()).for_each(|offer| offer.registration = None);
    }

    /// Gives every buffer back. The provider must be done with them.
    pub fn fail(&mut self, sink: &mut dyn Sink) {
        let offers = self.offers.drain().map(|(_, offer)| offer.token);
        for token in offers.chain(self.fetches.drain().map(|(_, fetch)| fetch.token)) {
            sink.transferred(token, Err(Error::PeerLost));
        }
    }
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
