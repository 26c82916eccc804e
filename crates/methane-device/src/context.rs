//! Context ids, which keep one communicator's messages apart from every other's.
//!
//! A new id is a keyed hash of an old one and of something that the members already agree on, such
//! as how many communicators they have made from it. So making one takes no message and no search,
//! none runs out, and none is reused. With 108 bits, the chance that any two of a billion ids in
//! one process collide is under one in 10^14.

use std::hash::Hash;

use methane_transport::WorldId;
use siphasher::sip128::{Hasher128, SipHasher13};

/// The low bits of the first word, which a frame's header uses for other things.
pub(crate) const SPARE_BITS: u32 = 16;
const PLANE_MASK: u64 = (Context::PLANES as u64 - 1) << SPARE_BITS;

/// Names a space in which messages match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Context(u64, u64);

impl Context {
    /// How many planes a context has.
    pub const PLANES: u8 = 16;

    /// The context that is the same in every world, for messages about no communicator.
    pub const UNIVERSAL: Self = Self(0, 0);

    /// The context from which a world derives all its others.
    pub fn of_world(world: WorldId) -> Self {
        Self::UNIVERSAL.derive(world)
    }

    /// A new context. Processes that pass equal values get the same one.
    pub fn derive(self, distinction: impl Hash) -> Self {
        let mut hasher = SipHasher13::new_with_keys(self.0, self.1);
        distinction.hash(&mut hasher);
        let hash = hasher.finish128();
        Self::from_words([hash.h1, hash.h2]).plane(0)
    }

    /// A sibling space of the same communicator, so that its collectives, say, cannot match its
    /// point-to-point messages. Plane 0 is the context as derived.
    #[inline]
    pub fn plane(self, plane: u8) -> Self {
        let plane = (u64::from(plane) << SPARE_BITS) & PLANE_MASK;
        Self(self.0 & !PLANE_MASK | plane, self.1)
    }

    /// Whether revoking reaches this plane. The last is spared, for recovering from the failure.
    pub fn is_revocable(self) -> bool {
        self != self.plane(Self::PLANES - 1)
    }

    /// A byte that tells most contexts and planes apart.
    #[inline]
    pub(crate) fn digest(self) -> u8 {
        (self.0 >> SPARE_BITS) as u8
    }

    /// Its form in a message.
    #[inline]
    pub fn words(self) -> [u64; 2] {
        [self.0, self.1]
    }

    /// The inverse of [`words`](Self::words).
    #[inline]
    pub fn from_words([low, high]: [u64; 2]) -> Self {
        Self(low >> SPARE_BITS << SPARE_BITS, high)
    }

    pub(crate) fn id(self) -> u128 {
        u128::from(self.1) << 64 | u128::from(self.0)
    }
}
