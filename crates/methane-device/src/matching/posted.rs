//! Receives that wait for a message.

use super::envelope::SHAPES;
use super::fresh::Fresh;
use super::lists::Lists;
use super::{Envelope, Pattern};
use crate::Context;

/// A receive that a message has passed over.
struct Indexed<T> {
    pattern: Pattern,
    /// Its place in the order of posting.
    age: u64,
    receive: T,
}

/// The posted queue. Every indexed receive is older than every fresh one.
pub(crate) struct Posted<T> {
    fresh: Fresh<(Pattern, T)>,
    indexed: Vec<Indexed<T>>,
    vacant: Vec<u32>,
    /// By the hash of their pattern, oldest first.
    lists: Lists,
    of_shape: [u32; SHAPES],
    /// A bit for each shape that has any.
    shapes: u8,
    /// By the digest of their context, so that a service's idle receive slows no other traffic.
    of_digest: Box<[u32; 256]>,
    indexed_so_far: u64,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Self {
            fresh: Fresh::default(),
            indexed: Vec::new(),
            vacant: Vec::new(),
            lists: Lists::new(1),
            of_shape: [0; SHAPES],
            shapes: 0,
            of_digest: Box::new([0; 256]),
            indexed_so_far: 0,
        }
    }
}

impl<T: Copy + PartialEq> Posted<T> {
    #[inline]
    pub fn push(&mut self, pattern: Pattern, receive: T) {
        self.fresh.push((pattern, receive));
    }

    /// The same, if there is room.
    #[inline(always)]
    pub fn try_push(&mut self, pattern: Pattern, receive: T) -> Option<()> {
        self.fresh.try_push((pattern, receive))
    }

    pub fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.len_indexed() == 0
    }

    /// Whether some receive has not yet been passed over, and so probably expects a message soon.
    #[inline]
    pub fn expects_more(&self) -> bool {
        !self.fresh.is_empty()
    }

    /// The oldest such receive that this has not given before.
    #[inline(always)]
    pub fn preview(&mut self) -> Option<T> {
        self.fresh.preview().map(|(_, receive)| receive)
    }

    /// If not, no receive is posted in `context`.
    #[inline(always)]
    pub fn may_have(&self, context: Context) -> bool {
        self.expects_more() || self.may_have_indexed(context)
    }

    /// Takes the oldest receive that accepts `envelope`.
    #[inline(always)]
    pub fn take(&mut self, envelope: &Envelope) -> Option<T> {
        if self.may_have_indexed(envelope.context)
            && let Some(receive) = self.take_indexed(envelope)
        {
            return Some(receive);
        }
        match self.fresh.is_empty() {
            true => None,
            false => self.index_until(Envelope { ..*envelope }),
        }
    }

    /// The same, if that needs no search.
    #[inline(always)]
    pub fn take_next(&mut self, envelope: &Envelope) -> Option<T> {
        if self.may_have_indexed(envelope.context) {
            return None;
        }
        let (_, receive) = self.fresh.pop_if(
            #[inline(always)]
            |(pattern, _)| pattern.accepts(envelope),
        )?;
        Some(receive)
    }

    #[inline(always)]
    fn may_have_indexed(&self, context: Context) -> bool {
        self.shapes != 0 && self.of_digest[usize::from(context.digest())] > 0
    }

    /// Indexes the fresh receives before the first that accepts `envelope`, and takes that.
    #[inline(never)]
    fn index_until(&mut self, envelope: Envelope) -> Option<T> {
        while let Some((pattern, receive)) = self.fresh.pop() {
            if pattern.accepts(&envelope) {
                return Some(receive);
            }
            self.add_to_index(pattern, receive);
        }
        None
    }

    /// Takes back a receive that was posted with `pattern`.
    pub fn remove(&mut self, pattern: Pattern, receive: T) {
        if (self.fresh.unpush_if(|(_, it)| *it == receive)).is_some() {
            return;
        }
        while let Some((pattern, receive)) = self.fresh.pop() {
            self.add_to_index(pattern, receive);
        }
        // From both ends, since programs cancel in the order of posting or its reverse.
        let (lists, list) = (&self.lists, pattern.bucket(self.lists.count()));
        let backwards = std::iter::successors(lists.last(list), |&id| lists.before(id));
        let found = (lists.entries(list).zip(backwards))
            .flat_map(<[u32; 2]>::from)
            .find(|&id| self.indexed[id as usize].receive == receive);
        if let Some(id) = found {
            self.unindex(id);
        }
    }

    fn len_indexed(&self) -> usize {
        self.indexed.len() - self.vacant.len()
    }

    #[inline(always)]
    fn take_indexed(&mut self, envelope: &Envelope) -> Option<T> {
        let (mut oldest, age) = (None, |id: u32| self.indexed[id as usize].age);
        let mut shapes = self.shapes;
        while shapes != 0 {
            let wanted = envelope.pattern(shapes.trailing_zeros() as usize);
            let is_wanted = |id: u32| self.indexed[id as usize].pattern == wanted;
            if let Some(id) = self
                .lists
                .find(wanted.bucket(self.lists.count()), is_wanted)
                && oldest.is_none_or(|other| age(id) < age(other))
            {
                oldest = Some(id);
            }
            shapes &= shapes - 1;
        }
        Some(self.unindex(oldest?))
    }

    #[inline(always)]
    fn unindex(&mut self, id: u32) -> T {
        let Indexed {
            pattern, receive, ..
        } = self.indexed[id as usize];
        self.of_shape[pattern.shape()] -= 1;
        if self.of_shape[pattern.shape()] == 0 {
            self.shapes &= !(1 << pattern.shape());
        }
        self.of_digest[usize::from(pattern.context().digest())] -= 1;
        self.lists.unlink(id);
        self.vacant.push(id);
        receive
    }

    #[inline(always)]
    fn add_to_index(&mut self, pattern: Pattern, receive: T) {
        let id = self.vacant.pop().unwrap_or_else(|| self.grow(receive));
        let age = self.indexed_so_far;
        self.indexed_so_far += 1;
        self.indexed[id as usize] = Indexed {
            pattern,
            age,
            receive,
        };
        self.of_shape[pattern.shape()] += 1;
        self.shapes |= 1 << pattern.shape();
        self.of_digest[usize::from(pattern.context().digest())] += 1;
        self.lists.append(pattern.bucket(self.lists.count()), id);
    }

    /// Makes a place when none is vacant, and more lists if they have become too few.
    #[cold]
    fn grow(&mut self, receive: T) -> u32 {
        let len = self.indexed.len();
        if self.lists.count() < 2 * len {
            let mut ids: Vec<_> = (0..len as u32).collect();
            ids.sort_unstable_by_key(|&id| self.indexed[id as usize].age);
            self.lists = Lists::new(4 * len);
            for id in ids {
                let list = self.indexed[id as usize].pattern.bucket(self.lists.count());
                self.lists.append(list, id);
            }
        }
        let (pattern, age) = (Envelope::BLANK.into(), 0);
        self.indexed.push(Indexed {
            pattern,
            age,
            receive,
        });
        len as u32
    }
}
