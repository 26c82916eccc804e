//! What a call borrows besides its buffers, kept for an operation that outlasts the call.

use std::ptr::NonNull;

use methane_datatype::{Buffer, BufferMut, Datatype, Op};
use smallvec::SmallVec;

use super::Root;

/// Owns the datatypes, operations and lists of a call. Predefined ones need no keeping.
#[derive(Default)]
pub struct Keeper(SmallVec<[NonNull<dyn Send + Sync>; 2]>);

// SAFETY: it owns what it points to, which may be sent and shared.
unsafe impl Send for Keeper {}
// SAFETY: as for `Send`.
unsafe impl Sync for Keeper {}

impl Keeper {
    /// # Safety
    /// The result is not used once the keeper has gone.
    #[inline(always)]
    unsafe fn hold<T: Send + Sync + 'static>(&mut self, value: T) -> &'static mut T {
        let mut held = NonNull::from(Box::leak(Box::new(value)));
        self.0.push(held);
        // SAFETY: the keeper owns the value, and leaves it alone until it is dropped.
        unsafe { held.as_mut() }
    }
}

impl Drop for Keeper {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: each is a box that `hold` leaked.
        (self.0.iter()).for_each(|held| drop(unsafe { Box::from_raw(held.as_ptr()) }));
    }
}

/// A part of a call that can be freed from its borrows.
pub trait Keep: Copy + Send + Sync {
    /// The same, borrowing only from a keeper.
    type Kept: Copy + Send + Sync + 'static;

    /// # Safety
    /// The result is used only while the keeper lives and the memory of its buffers is valid.
    unsafe fn keep(self, keeper: &mut Keeper) -> Self::Kept;
}

macro_rules! keep {
    ($(impl$(<$part:ident>)? for $type:ty => $kept:ty, |$value:ident, $keeper:pat_param| $how:expr;)*) => {$(
        impl$(<$part: Keep>)? Keep for $type {
            type Kept = $kept;

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn keep(self, $keeper: &mut Keeper) -> Self::Kept {
                let $value = self;
                // SAFETY: the caller's promise covers every part.
                unsafe { $how }
            }
        }
    )*};
}

keep! {
    impl for usize => usize, |count, _| count;
    impl for Root => Root, |root, _| root;
    impl for &Datatype => &'static Datatype, |datatype, keeper| match datatype.predefined() {
        Some(predefined) => Datatype::of(predefined),
        None => keeper.hold(datatype.clone()),
    };
    impl for &Op => &'static Op, |op, keeper| match op.predefined() {
        Some(predefined) => Op::of(predefined),
        None => keeper.hold(op.clone()),
    };
    impl for Buffer<'_> => Buffer<'static>, |data, keeper| {
        Buffer::new(data.base(), data.count(), data.datatype().keep(keeper))
    };
    impl for BufferMut<'_> => BufferMut<'static>, |room, keeper| {
        BufferMut::new(room.base(), room.count(), room.datatype().keep(keeper))
    };
    impl<T> for Option<T> => Option<T::Kept>, |part, keeper| part.map(|part| part.keep(keeper));
    impl<T> for &[T] => &'static [T::Kept], |list, keeper| {
        if list.is_empty() {
            return &[];
        }
        let kept = keeper.hold(SmallVec::<[_; 4]>::new());
        list.iter().for_each(|part| kept.push(part.keep(keeper)));
        kept
    };
}

/// Declares the struct that describes a call, and how to keep it.
macro_rules! description {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a> {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $crate::coll::keep::Keep for $name<'_> {
            type Kept = $name<'static>;

            #[inline(always)]
            unsafe fn keep(self, keeper: &mut $crate::coll::keep::Keeper) -> Self::Kept {
                // SAFETY: the caller's promise covers every field.
                unsafe { $name { $($field: self.$field.keep(keeper),)* } }
            }
        }
    };
}

pub(super) use description;
