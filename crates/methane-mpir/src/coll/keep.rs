//! What a call borrows besides its buffers, kept for an operation that outlasts the call.

use std::ptr::NonNull;

use methane_datatype::{Buffer, BufferMut, Datatype, Op};
use smallvec::SmallVec;

use super::Root;

/// Owns the datatypes and operations of a call. Predefined ones need no keeping.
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
    /// The same, borrowing only from a keeper and its lists.
    type Kept: Copy + Send + Sync + 'static;

    /// Room for its lists, so that short ones need no allocation of their own.
    type Lists: Default + Send + Sync + 'static;

    /// # Safety
    /// The result is used only while the keeper lives, the lists lie untouched where they are, and
    /// the memory of its buffers is valid.
    unsafe fn keep(self, keeper: &mut Keeper, lists: &mut Self::Lists) -> Self::Kept;
}

macro_rules! keep {
    ($(impl for $type:ty => $kept:ty, |$value:ident, $keeper:pat_param| $how:expr;)*) => {$(
        impl Keep for $type {
            type Kept = $kept;
            type Lists = ();

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn keep(self, $keeper: &mut Keeper, (): &mut ()) -> Self::Kept {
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
        Buffer::new(data.base(), data.count(), data.datatype().keep(keeper, &mut ()))
    };
    impl for BufferMut<'_> => BufferMut<'static>, |room, keeper| {
        BufferMut::new(room.base(), room.count(), room.datatype().keep(keeper, &mut ()))
    };
}

impl<T: Keep> Keep for Option<T> {
    type Kept = Option<T::Kept>;
    type Lists = T::Lists;

    #[inline(always)]
    unsafe fn keep(self, keeper: &mut Keeper, lists: &mut T::Lists) -> Self::Kept {
        // SAFETY: the caller's promise.
        Some(unsafe { self?.keep(keeper, lists) })
    }
}

impl<T: Keep<Lists = ()>> Keep for &[T] {
    type Kept = &'static [T::Kept];
    type Lists = SmallVec<[T::Kept; 4]>;

    #[inline(always)]
    unsafe fn keep(self, keeper: &mut Keeper, list: &mut Self::Lists) -> Self::Kept {
        if self.len() > list.capacity() {
            list.grow(self.len());
        }
        let first = list.as_mut_ptr();
        // SAFETY: there is room for every part, and the caller's promise covers them and the list.
        unsafe {
            for (at, part) in self.iter().enumerate() {
                first.add(at).write(part.keep(keeper, &mut ()));
            }
            std::slice::from_raw_parts(first, self.len())
        }
    }
}

/// Declares the struct that describes a call, and how to keep it.
macro_rules! description {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a> {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl<'a> $crate::coll::keep::Keep for $name<'a> {
            type Kept = $name<'static>;
            type Lists = ($(<$type as $crate::coll::keep::Keep>::Lists,)*);

            #[inline(always)]
            unsafe fn keep(
                self,
                keeper: &mut $crate::coll::keep::Keeper,
                ($($field,)*): &mut Self::Lists,
            ) -> Self::Kept {
                // SAFETY: the caller's promise covers every field.
                unsafe { $name { $($field: self.$field.keep(keeper, $field),)* } }
            }
        }
    };
}

pub(super) use description;
