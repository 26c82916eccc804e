//! A message that arrived before its receive.

use methane_hw::copy::{append, copy_bytes};

use super::State;
use super::peer::PeerId;
use super::spares::Spares;
use super::wire::{Announcement, Mark};
use crate::Envelope;
use crate::matching::MessageId;

/// A whole message up to this long needs no allocation.
pub(super) const SHORT: usize = 32;

/// It is filled in and emptied in place, since to move what has just been written would stall.
#[derive(Default)]
pub(super) struct Stored {
    pub peer: PeerId,
    pub mark: Mark,
    /// `None` if it came whole.
    pub announcement: Option<Box<Announcement>>,
    /// As much of its data as has come, unless that is in `short`.
    pub long: Vec<u8>,
    short: [u8; SHORT],
    short_len: u8,
}

impl Stored {
    #[inline(never)]
    fn empty(&mut self, spares: &mut Spares) {
        self.announcement = None;
        spares.keep(std::mem::take(&mut self.long));
    }

    /// As much of its data as has come.
    #[inline(always)]
    pub fn data(&self) -> &[u8] {
        match self.short_len {
            0 => &self.long,
            len => &self.short[..len.into()],
        }
    }

    /// The length of the whole message.
    #[inline(always)]
    pub fn len(&self) -> usize {
        (self.announcement.as_ref()).map_or(self.data().len(), |announced| announced.len)
    }
}

impl State {
    /// Adds a message with no data yet.
    #[inline(always)]
    pub(super) fn store(
        &mut self,
        peer: PeerId,
        envelope: Envelope,
        mark: Mark,
    ) -> (MessageId, &mut Stored) {
        self.events += 1;
        self.peers[peer].uses += 1;
        let (message, stored) = self.unexpected.push(envelope);
        (stored.peer, stored.mark) = (peer, mark);
        (message, stored)
    }

    /// Adds a whole message.
    #[inline(always)]
    pub(super) fn store_whole(
        &mut self,
        peer: PeerId,
        envelope: Envelope,
        mark: Mark,
        data: &[u8],
    ) {
        let (message, stored) = self.store(peer, envelope, mark);
        match stored.short.get_mut(..data.len()) {
            Some(room) => {
                copy_bytes(room, data);
                stored.short_len = data.len() as u8;
            }
            None => self.store_long(message, data.len(), data),
        }
    }

    /// Gives a message room for `len` bytes, and the first of them.
    #[inline(never)]
    pub(super) fn store_long(&mut self, message: MessageId, len: usize, first: &[u8]) {
        let (_, stored) = self.unexpected.get_mut(message);
        stored.long = self.spares.take(len);
        append(&mut stored.long, first);
    }

    /// Undoes [`store`](Self::store).
    #[inline(always)]
    pub(super) fn unstore(&mut self, message: MessageId) {
        let (_, stored) = self.unexpected.get_mut(message);
        self.peers[stored.peer].uses -= 1;
        if std::mem::take(&mut stored.short_len) == 0 {
            stored.empty(&mut self.spares);
        }
        self.unexpected.remove(message);
    }
}
