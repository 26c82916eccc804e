//! A message that arrived before its receive.

use super::State;
use super::peer::PeerId;
use super::wire::{Announcement, Mark};
use crate::Envelope;
use crate::matching::MessageId;

/// A whole message up to this long needs no allocation.
const SHORT: usize = 32;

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
    /// Takes a copy of a whole message.
    #[inline(always)]
    pub fn keep(&mut self, data: &[u8]) {
        match self.short.get_mut(..data.len()) {
            Some(room) => {
                methane_datatype::copy_bytes(room, data);
                self.short_len = data.len() as u8;
            }
            None => self.long = data.to_vec(),
        }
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
    pub(super) fn store(&mut self, peer: PeerId, envelope: Envelope, mark: Mark) -> MessageId {
        self.events += 1;
        self.peers[peer].uses += 1;
        let message = self.unexpected.push(envelope);
        let (_, stored) = self.unexpected.get_mut(message);
        (stored.peer, stored.mark) = (peer, mark);
        message
    }

    /// Undoes [`store`](Self::store).
    #[inline(always)]
    pub(super) fn unstore(&mut self, message: MessageId) {
        let (_, stored) = self.unexpected.get_mut(message);
        self.peers[stored.peer].uses -= 1;
        (stored.announcement, stored.long, stored.short_len) = (None, Vec::new(), 0);
        self.unexpected.remove(message);
    }
}
