//! Messages that wait for a receive.
//!
//! Each message is on the list of arrivals and, once a search of some shape has passed over it, on
//! that shape's list for the hash of its pattern. All are in order of arrival, so the first match on
//! any of them is the oldest.

use super::envelope::SHAPES;
use super::lists::Lists;
use super::{Envelope, Pattern};

/// Names a message until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MessageId(u32);

/// The messages that searches of one shape have passed over.
struct Index {
    lists: Lists,
    /// The newest of them. Every older message is here too.
    newest: Option<u32>,
}

impl Index {
    fn new(lists: usize) -> Self {
        Self {
            lists: Lists::new(lists),
            newest: None,
        }
    }
}

/// The unexpected queue.
pub(crate) struct Unexpected<T> {
    /// Reused in place, since to move one that has just been written would stall.
    messages: Vec<(Envelope, T)>,
    vacant: Vec<u32>,
    /// How many can be found.
    len: usize,
    arrivals: Lists,
    indexes: [Index; SHAPES],
}

impl<T> Default for Unexpected<T> {
    fn default() -> Self {
        Self {
            messages: Vec::new(),
            vacant: Vec::new(),
            len: 0,
            arrivals: Lists::new(1),
            indexes: std::array::from_fn(|_| Index::new(0)),
        }
    }
}

impl<T: Default> Unexpected<T> {
    /// Whether there is nothing to search.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Adds a message, to be filled in over a default value or what a removed one left.
    #[inline(always)]
    pub fn push(&mut self, envelope: Envelope) -> (MessageId, &mut T) {
        let id = self.vacant.pop().unwrap_or_else(|| self.grow());
        self.arrivals.append(0, id);
        self.len += 1;
        let (label, message) = &mut self.messages[id as usize];
        *label = envelope;
        (MessageId(id), message)
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.messages.push((Envelope::BLANK, T::default()));
        self.messages.len() as u32 - 1
    }

    /// The oldest message that `pattern` accepts.
    #[inline(always)]
    pub fn find(&mut self, pattern: &Pattern) -> Option<MessageId> {
        let accepted = |id: u32| pattern.accepts(&self.messages[id as usize].0);
        let Index { lists, newest } = &self.indexes[pattern.shape()];
        if newest.is_some()
            && let Some(id) = lists.find(pattern.bucket(lists.count()), accepted)
        {
            return Some(MessageId(id));
        }
        match self.arrival_after(*newest)? {
            id if accepted(id) => Some(MessageId(id)),
            _ => self.index_until(pattern),
        }
    }

    #[inline(always)]
    fn arrival_after(&self, id: Option<u32>) -> Option<u32> {
        id.map_or(self.arrivals.first(0), |id| self.arrivals.after(id))
    }

    /// Indexes the messages before the first that `pattern` accepts, which is not indexed.
    #[inline(never)]
    fn index_until(&mut self, pattern: &Pattern) -> Option<MessageId> {
        let shape = pattern.shape();
        if self.indexes[shape].lists.count() < 2 * self.len {
            self.indexes[shape] = Index::new(4 * self.len);
        }
        loop {
            let id = self.arrival_after(self.indexes[shape].newest)?;
            let (envelope, _) = &self.messages[id as usize];
            if pattern.accepts(envelope) {
                return Some(MessageId(id));
            }
            let Index { lists, newest } = &mut self.indexes[shape];
            lists.append(envelope.pattern(shape).bucket(lists.count()), id);
            *newest = Some(id);
        }
    }

    /// The messages that can still be found, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (MessageId, &Envelope, &T)> {
        self.arrivals.entries(0).map(|id| {
            let (envelope, message) = &self.messages[id as usize];
            (MessageId(id), envelope, message)
        })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: MessageId) -> (Envelope, &mut T) {
        let (envelope, message) = &mut self.messages[id.0 as usize];
        (*envelope, message)
    }

    /// Keeps a message, but out of reach of any search.
    #[inline(always)]
    pub fn hide(&mut self, MessageId(id): MessageId) {
        let before = self.arrivals.before(id);
        if before == Some(id) {
            return;
        }
        for Index { lists, newest } in &mut self.indexes {
            if newest.is_some() {
                lists.unlink(id);
                *newest = if *newest == Some(id) { before } else { *newest };
            }
        }
        self.arrivals.unlink(id);
        self.len -= 1;
    }

    #[inline(always)]
    pub fn remove(&mut self, id: MessageId) {
        self.hide(id);

        self.vacant.push(id.0);
    }
}
