//! Where an origin leaves [parcels](super::parcel) for a target of its node that has not posted.
//!
//! One word, the door, decides between a post and a parcel. The parcels lie in a ring of lines, which
//! the target reads only once the door has counted them, so the origin can fetch them in advance.

use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use bytemuck::{Pod, Zeroable};
use methane_device::cache;

/// The parcels that a porch holds. They fill a page.
pub(super) const PLACES: u8 = 64;

/// The places between one parcel and the next. If they lay in a row, the target's processor would
/// fetch those that the origin is about to write.
const STRIDE: u8 = 27;

/// The bytes of accesses in a parcel.
pub(super) const PARCEL: usize = cache::LINE - 1;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Parcel {
    pub bytes: [u8; PARCEL],
    pub len: u8,
}

/// The state of a door. Its counts wrap round.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sign {
    /// One if the target has posted and the origin has yet to hear. Minus one while the origin waits
    /// for a message instead.
    posts: i8,
    /// The parcels that the origin has left, and those whose places the target has given back.
    pub left: u8,
    freed: u8,
    _unused: u8,
}

impl Sign {
    #[inline(always)]
    pub fn is_posted(self) -> bool {
        self.posts > 0
    }

    #[inline(always)]
    pub fn has_room(self) -> bool {
        self.left.wrapping_sub(self.freed) < PLACES
    }
}

/// What a target finds as it posts.
pub(super) enum Opening {
    /// No parcel: the origin will see the post.
    Seen,
    /// No parcel, and the post has to be sent.
    Unseen,
    /// This many parcels, so there is no post.
    Parcels(u8),
}

/// Zeros are a valid one.
#[repr(transparent)]
pub(super) struct Door(AtomicU32);

impl Door {
    #[inline(always)]
    pub fn sign(&self) -> Sign {
        cache::prepare_write(self);
        bytemuck::cast(self.0.load(Acquire))
    }

    /// Gives the sign from before the change.
    #[inline(always)]
    fn change(&self, change: impl Fn(&mut Sign)) -> Sign {
        let changed = |word| {
            let mut sign = bytemuck::cast(word);
            change(&mut sign);
            Some(bytemuck::cast(sign))
        };
        cache::prepare_write(self);
        let (Ok(before) | Err(before)) = self.0.fetch_update(AcqRel, Acquire, changed);
        bytemuck::cast(before)
    }

    /// Posts, unless there are more parcels than the target has `taken`.
    #[inline(always)]
    pub fn open(&self, taken: u8) -> Opening {
        let before = self.change(|sign| {
            sign.freed = taken;
            if sign.left == taken {
                sign.posts = sign.posts.saturating_add(1);
            }
        });
        match before.left.wrapping_sub(taken) {
            0 if before.posts < 0 => Opening::Unseen,
            0 => Opening::Seen,
            count => Opening::Parcels(count),
        }
    }

    /// Takes a post, unless the answer is `false`: then the next one will be sent.
    #[inline(always)]
    pub fn enter(&self) -> bool {
        (self.change(|sign| sign.posts = (sign.posts - 1).max(-1))).is_posted()
    }

    /// Counts one more parcel, unless the answer is `false`: then the target has posted.
    #[inline(always)]
    pub fn leave_parcel(&self) -> bool {
        let count =
            |sign: &mut Sign| sign.left = sign.left.wrapping_add((!sign.is_posted()).into());
        !self.change(count).is_posted()
    }
}

/// Where the porches of a node lie, one from each seat to each. Only those that are used take up memory.
pub(super) struct Porches {
    start: NonNull<Parcel>,
    seats: usize,
}

// SAFETY: it only gives addresses, and the doors say who may use them.
unsafe impl Send for Porches {}
// SAFETY: as for `Send`.
unsafe impl Sync for Porches {}

impl Porches {
    /// Their bytes, on a node of `seats`.
    pub fn len(seats: usize) -> usize {
        seats * seats * usize::from(PLACES) * size_of::<Parcel>()
    }

    /// # Safety
    /// `start` is aligned, and leads to [`len`](Self::len) bytes that are used for nothing else,
    /// and outlive the result.
    pub unsafe fn at(start: NonNull<u8>, seats: usize) -> Self {
        let start = start.cast();
        Self { start, seats }
    }

    /// The place of the parcel with this number, between two seats.
    #[inline(always)]
    pub fn place(&self, origin: u32, target: u32, number: u8) -> *mut Parcel {
        let (origin, target) = (origin as usize, target as usize);
        assert!(origin.max(target) < self.seats);
        let first = (target * self.seats + origin) * usize::from(PLACES);
        (self.start.as_ptr())
            .wrapping_add(first + usize::from(number.wrapping_mul(STRIDE) % PLACES))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_has_a_post_or_a_parcel_and_never_both() {
        let (door, mut random) = (Door(0.into()), fastrand::Rng::with_seed(1));
        let (mut waiting, mut taken, mut is_posted) = (0, 0_u8, false);
        for _ in 0..20_000 {
            assert_eq!(door.sign().is_posted(), is_posted);
            if is_posted {
                assert!(!door.leave_parcel() && door.enter());
                is_posted = false;
            } else if door.sign().has_room() && random.u8(..100) < 52 {
                assert!(waiting < PLACES && door.leave_parcel());
                waiting += 1;
            } else if let Opening::Parcels(count) = door.open(taken) {
                assert_eq!(count, waiting);
                (waiting, taken) = (waiting - 1, taken.wrapping_add(1));
            } else {
                assert_eq!(waiting, 0);
                is_posted = true;
            }
        }
    }
}
