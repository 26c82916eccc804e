//! What a message is matched by.

use crate::Context;

/// Stands for any source or any tag.
const ANY: u32 = u32::MAX;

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
    /// The one pattern of this shape that accepts the envelope.
    #[inline]
    pub(super) fn pattern(self, shape: usize) -> Pattern {
        let source = (shape & 1 == 0).then_some(self.source);
        let tag = (shape & 2 == 0).then_some(self.tag);
        Pattern::new(self.context, source, tag)
    }
}

/// One word is enough, since a context is already a hash.
impl std::hash::Hash for Envelope {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let labels = u64::from(self.source) << 32 | u64::from(self.tag);
        hasher.write_u64(self.context.words()[0] ^ labels);
    }
}

/// The envelopes that a receive accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern(Envelope);

impl Pattern {
    /// `None` is a wildcard.
    #[inline]
    pub fn new(context: Context, source: Option<u32>, tag: Option<u32>) -> Self {
        Self(Envelope {
            context,
            source: source.unwrap_or(ANY),
            tag: tag.unwrap_or(ANY),
        })
    }

    /// The space in which it matches.
    pub fn context(self) -> Context {
        self.0.context
    }

    /// The source, unless any will do.
    pub fn source(self) -> Option<u32> {
        (self.0.source != ANY).then_some(self.0.source)
    }

    /// The tag, unless any will do.
    pub fn tag(self) -> Option<u32> {
        (self.0.tag != ANY).then_some(self.0.tag)
    }

    /// Whether a message with this envelope matches.
    #[inline]
    pub fn accepts(&self, envelope: &Envelope) -> bool {
        self.0.context == envelope.context
            && (self.0.source == envelope.source || self.0.source == ANY)
            && (self.0.tag == envelope.tag || self.0.tag == ANY)
    }

    #[inline]
    pub(super) fn shape(self) -> usize {
        usize::from(self.0.source == ANY) | usize::from(self.0.tag == ANY) << 1
    }
}

impl From<Envelope> for Pattern {
    #[inline]
    fn from(envelope: Envelope) -> Self {
        Self(envelope)
    }
}
