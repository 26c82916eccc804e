//! What a message is matched by.

use crate::Context;

/// Stands for any source or any tag.
const ANY: u32 = u32::MAX;

/// 2⁶⁴ divided by the golden ratio.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// A pattern has a wildcard source or not, and a wildcard tag or not.
pub(super) const SHAPES: usize = 4;

/// What a message says about itself. Source and tag are below `u32::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    /// The space in which it matches.
    pub context: Context,
    /// The sender's rank in its own group.
    pub source: u32,
    /// The sender's label.
    pub tag: u32,
}

impl Envelope {
    /// Fills a place that holds none.
    pub(crate) const BLANK: Self = Self {
        context: Context::UNIVERSAL,
        source: 0,
        tag: 0,
    };

    /// The one pattern of this shape that accepts the envelope.
    #[inline]
    pub(super) fn pattern(self, shape: usize) -> Pattern {
        const WILDCARDS: [u64; SHAPES] = [0, ANY as u64, (ANY as u64) << 32, u64::MAX];
        let mut pattern = Pattern::new(self.context, Some(self.source), Some(self.tag));
        pattern.labels |= WILDCARDS[shape % SHAPES];
        pattern
    }
}

/// The envelopes that a receive accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    context: Context,
    /// Source and tag in one word, which is quicker to move than two halves just written.
    labels: u64,
}

impl Pattern {
    /// `None` is a wildcard.
    #[inline]
    pub fn new(context: Context, source: Option<u32>, tag: Option<u32>) -> Self {
        let [source, tag] = [source.unwrap_or(ANY), tag.unwrap_or(ANY)];
        let labels = u64::from(tag) << 32 | u64::from(source);
        Self { context, labels }
    }

    /// The space in which it matches.
    #[inline]
    pub fn context(self) -> Context {
        self.context
    }

    /// The source, unless any will do.
    #[inline]
    pub fn source(self) -> Option<u32> {
        Some(self.labels as u32).filter(|&source| source != ANY)
    }

    /// The tag, unless any will do.
    #[inline]
    pub fn tag(self) -> Option<u32> {
        Some((self.labels >> 32) as u32).filter(|&tag| tag != ANY)
    }

    /// Whether a message with this envelope matches.
    #[inline]
    pub fn accepts(&self, envelope: &Envelope) -> bool {
        // A word at a time, since one wide read of a context just written would stall.
        let ([low, high], theirs) = (self.context.words(), envelope.context.words());
        (low ^ theirs[0]) | (high ^ theirs[1]) == 0
            && (self.labels == envelope.pattern(0).labels
                || self.source().is_none_or(|source| source == envelope.source)
                    && self.tag().is_none_or(|tag| tag == envelope.tag))
    }

    /// Its place among so many lists, by a hash that spreads consecutive labels evenly.
    #[inline(always)]
    pub(super) fn bucket(self, lists: usize) -> usize {
        let key = self.context.words()[0].wrapping_add(self.labels.rotate_left(32));
        (((key.wrapping_mul(GOLDEN) >> 32) * lists as u64) >> 32) as usize
    }

    #[inline]
    pub(super) fn shape(self) -> usize {
        usize::from(self.source().is_none()) | usize::from(self.tag().is_none()) << 1
    }
}

impl From<Envelope> for Pattern {
    #[inline]
    fn from(envelope: Envelope) -> Self {
        envelope.pattern(0)
    }
}
