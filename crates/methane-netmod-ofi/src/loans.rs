//! The users' buffers that are lent for large messages between this process and one other.

use methane_transport::{Error, Region, Sink, Token};
use rustc_hash::FxHashMap;

use crate::object::Registration;

pub struct Offer {
    pub source: Region,
    /// What lets the peer read it. That goes early only when the fabric is to be stopped.
    pub registration: Option<Registration>,
    pub token: Token,
}

#[derive(Default)]
pub struct Loans {
    /// By number.
    offers: FxHashMap<u64, Offer>,
    offers_made: u64,
    /// By the number of the peer's offer.
    fetches: FxHashMap<u64, Token>,
}

impl Loans {
    pub fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    pub fn has_fetches(&self) -> bool {
        !self.fetches.is_empty()
    }

    /// Returns its number.
    pub fn add_offer(&mut self, offer: Offer) -> u64 {
        self.offers_made += 1;
        self.offers.insert(self.offers_made, offer);
        self.offers_made
    }

    pub fn add_fetch(&mut self, offer: u64, token: Token) {
        self.fetches.insert(offer, token);
    }

    pub fn source(&self, offer: u64) -> Option<Region> {
        self.offers.get(&offer).map(|it| it.source)
    }

    pub fn withdraw(&mut self, offer: u64) {
        self.offers.remove(&offer);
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
        if let Some(token) = self.fetches.remove(&offer) {
            sink.transferred(token, Ok(()));
        }
    }

    /// Whether the peer could read an offer without this process's help.
    pub fn is_exposed(&self) -> bool {
        self.offers.values().any(|it| it.registration.is_some())
    }

    /// A provider may refuse to stop while memory is exposed on it.
    pub fn unregister(&mut self) {
        (self.offers.values_mut()).for_each(|offer| offer.registration = None);
    }

    /// Gives every buffer back. The provider must be done with them.
    pub fn fail(&mut self, sink: &mut dyn Sink) {
        let offers = self.offers.drain().map(|(_, offer)| offer.token);
        for token in offers.chain(self.fetches.drain().map(|(_, token)| token)) {
            sink.transferred(token, Err(Error::PeerLost));
        }
    }
}
