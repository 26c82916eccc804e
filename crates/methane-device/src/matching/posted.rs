//! Receives that wait for a message.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::envelope::SHAPES;
use super::{Envelope, Pattern};

/// Indexed receives with one pattern, oldest first, each with its place in the order of posting.
/// The first is apart so that a lone receive allocates nothing.
struct Bucket<T> {
    first: (u64, T),
    #[expect(clippy::box_collection, reason = "it keeps the index small")]
    rest: Option<Box<VecDeque<(u64, T)>>>,
}

/// The posted queue. Every indexed receive is older than every fresh one.
pub(crate) struct Posted<T> {
    fresh: VecDeque<(Pattern, T)>,
    index: FxHashMap<Pattern, Bucket<T>>,
    buckets_of_shape: [usize; SHAPES],
    /// By the digest of their context, so that a service's idle receive slows no other traffic.
    buckets_of_digest: Box<[u32; 256]>,
    indexed_so_far: u64,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Self {
            fresh: VecDeque::new(),
            index: FxHashMap::default(),
            buckets_of_shape: [0; SHAPES],
            buckets_of_digest: Box::new([0; 256]),
            indexed_so_far: 0,
        }
    }
}

impl<T: Copy + PartialEq> Posted<T> {
    #[inline]
    pub fn push(&mut self, pattern: Pattern, receive: T) {
        self.fresh.push_back((pattern, receive));
    }

    pub fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.index.is_empty()
    }

    /// Whether some receive has not yet been passed over, and so probably expects a message soon.
    #[inline]
    pub fn expects_more(&self) -> bool {
        !self.fresh.is_empty()
    }

    /// Takes the oldest receive that accepts `envelope`.
    #[inline]
    pub fn take(&mut self, envelope: &Envelope) -> Option<T> {
        if self.buckets_of_digest[usize::from(envelope.context.digest())] > 0
            && let Some(receive) = self.take_indexed(envelope)
        {
            return Some(receive);
        }
        while let Some((pattern, receive)) = self.fresh.pop_front() {
            if pattern.accepts(envelope) {
                return Some(receive);
            }
            self.add_to_index(pattern, receive);
        }
        None
    }

    /// Takes back a receive that was posted with `pattern`.
    pub fn remove(&mut self, pattern: Pattern, receive: T) {
        while let Some((pattern, receive)) = self.fresh.pop_front() {
            self.add_to_index(pattern, receive);
        }
        let Some(Bucket { first, rest }) = self.index.get_mut(&pattern) else {
            return;
        };
        if first.1 == receive {
            self.pop_bucket(pattern);
        } else if let Some(rest) = rest
            && let Some(at) = rest.iter().rposition(|entry| entry.1 == receive)
        {
            rest.remove(at);
        }
    }

    #[inline(never)]
    fn take_indexed(&mut self, envelope: &Envelope) -> Option<T> {
        let shapes = (0..SHAPES).filter(|&shape| self.buckets_of_shape[shape] > 0);
        let mut patterns = shapes.map(|shape| envelope.pattern(shape));
        let oldest = if self.buckets_of_shape.contains(&self.index.len()) {
            patterns.next()?
        } else {
            let ages =
                patterns.filter_map(|pattern| Some((self.index.get(&pattern)?.first.0, pattern)));
            ages.min_by_key(|&(age, _)| age)?.1
        };
        self.pop_bucket(oldest)
    }

    #[inline(always)]
    fn pop_bucket(&mut self, pattern: Pattern) -> Option<T> {
        let Entry::Occupied(mut entry) = self.index.entry(pattern) else {
            return None;
        };
        let bucket = entry.get_mut();
        let (_, receive) = bucket.first;
        if let Some(next) = bucket.rest.as_mut().and_then(|rest| rest.pop_front()) {
            bucket.first = next;
        } else {
            entry.remove();
            self.buckets_of_shape[pattern.shape()] -= 1;
            self.buckets_of_digest[usize::from(pattern.context().digest())] -= 1;
        }
        Some(receive)
    }

    #[inline(never)]
    fn add_to_index(&mut self, pattern: Pattern, receive: T) {
        let aged = (self.indexed_so_far, receive);
        self.indexed_so_far += 1;
        match self.index.entry(pattern) {
            Entry::Occupied(entry) => entry
                .into_mut()
                .rest
                .get_or_insert_default()
                .push_back(aged),
            Entry::Vacant(entry) => {
                self.buckets_of_shape[pattern.shape()] += 1;
                self.buckets_of_digest[usize::from(pattern.context().digest())] += 1;
                entry.insert(Bucket {
                    first: aged,
                    rest: None,
                });
            }
        }
    }
}
