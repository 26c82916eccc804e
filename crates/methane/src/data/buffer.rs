//! The arguments that calls take as buffers.
//!
//! Each is a pointer to its elements, borrowed or owned, so it can move while they are in use.

use std::sync::Arc;

use methane_datatype::{Buffer, BufferMut};

use crate::watch::Meter;
use crate::{AnyBits, Element, Result};

/// Elements in a row: one value, an array, a slice or a vector. Implement it for a container of
/// your own, and references to that become [`Data`] and [`Room`].
pub trait Elements {
    /// The type of the elements.
    type Item: Element;

    /// The elements.
    fn elements(&self) -> &[Self::Item];

    /// The elements, to write.
    fn elements_mut(&mut self) -> &mut [Self::Item];
}

macro_rules! rows {
    ($($(const $length:ident)? for $row:ty),*) => {$(
        impl<T: Element $(, const $length: usize)?> Elements for $row {
            type Item = T;

            #[inline(always)]
            fn elements(&self) -> &[T] {
                self
            }

            #[inline(always)]
            fn elements_mut(&mut self) -> &mut [T] {
                self
            }
        }
    )*};
}

rows!(for [T], const N for [T; N], for Vec<T>, for Box<[T]>);

/// Something to send: a reference to [`Elements`], a `&str`, a `Vec`, an `Arc<[T]>`, or a
/// [`View`](crate::View) of one of these.
///
/// # Safety
/// The buffer holds whole `Item`s, and stays valid and unchanged until `self` is next used or
/// dropped, even if it is moved or forgotten. It is not meant to be implemented elsewhere.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer that can be sent",
    note = "pass `&value`, a slice or a `Vec`, of a type that is a `methane::Element`"
)]
pub unsafe trait Data {
    /// The type of the elements.
    type Item: Element;

    #[doc(hidden)]
    fn buffer(&self) -> Result<Buffer<'_>>;

    /// The buffer, for a reduction. It names no element twice.
    #[doc(hidden)]
    #[inline(always)]
    fn operands(&self) -> Result<Buffer<'_>> {
        self.buffer()
    }
}

/// Somewhere to receive: a mutable reference to [`Elements`], a `Vec`, or a
/// [`View`](crate::View) of one of these. A vector's room is its length, not its capacity.
///
/// # Safety
/// As for [`Data`], and nothing else can reach the buffer meanwhile.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a buffer that can be received into",
    note = "pass `&mut value`, a mutable slice or a `Vec`, of a type that is `methane::AnyBits`"
)]
pub unsafe trait Room: Data<Item: AnyBits> {
    #[doc(hidden)]
    fn buffer_mut(&mut self) -> Result<BufferMut<'_>>;
}

macro_rules! data {
    ($(impl$(<$name:ident: $bound:ident $(+ ?$sized:ident)?>)? for $type:ty, $item:ty, $row:expr;)*) => {$(
        // SAFETY: the elements lie behind a pointer, and `self` borrows or owns them.
        unsafe impl$(<$name: $bound $(+ ?$sized)?>)? Data for $type {
            type Item = $item;

            #[inline(always)]
            fn buffer(&self) -> Result<Buffer<'_>> {
                let row: &[$item] = $row(self);
                Meter::new().read(size_of_val(row));
                // SAFETY: the slice is borrowed, and `Element` vouches for the datatype.
                Ok(unsafe { Buffer::new(row.as_ptr().cast(), row.len(), <$item>::datatype()) })
            }
        }
    )*};
}

data! {
    impl<S: Elements + ?Sized> for &S, S::Item, S::elements;
    impl<S: Elements + ?Sized> for &mut S, S::Item, S::elements;
    impl<T: Element> for Arc<[T]>, T, Arc::as_ref;
    impl for &str, u8, str::as_bytes;
}

// SAFETY: a vector owns its elements.
unsafe impl<T: Element> Data for Vec<T> {
    type Item = T;

    /// The pointer comes from no slice, so it outlasts those that a persistent request lends.
    #[inline(always)]
    fn buffer(&self) -> Result<Buffer<'_>> {
        Meter::new().read(size_of_val(self.as_slice()));
        // SAFETY: the vector is borrowed, and `Element` vouches for the datatype.
        Ok(unsafe { Buffer::new(self.as_ptr().cast(), self.len(), T::datatype()) })
    }
}

// SAFETY: the reference is exclusive.
unsafe impl<S: Elements<Item: AnyBits> + ?Sized> Room for &mut S {
    #[inline(always)]
    fn buffer_mut(&mut self) -> Result<BufferMut<'_>> {
        let row = S::elements_mut(self);
        Meter::new().read(size_of_val(row));
        // SAFETY: the slice is borrowed, and any bits are an element.
        Ok(unsafe { BufferMut::new(row.as_mut_ptr().cast(), row.len(), S::Item::datatype()) })
    }
}

// SAFETY: a vector owns its elements.
unsafe impl<T: AnyBits> Room for Vec<T> {
    #[inline(always)]
    fn buffer_mut(&mut self) -> Result<BufferMut<'_>> {
        Meter::new().read(size_of_val(self.as_slice()));
        // SAFETY: the vector is borrowed, and any bits are an element.
        Ok(unsafe { BufferMut::new(self.as_mut_ptr().cast(), self.len(), T::datatype()) })
    }
}

/// Stands for a collective's buffer whose contents are in its other one: `MPI_IN_PLACE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InPlace;

/// What a rank gives to a collective: [`Data`] of `T`, or [`InPlace`].
///
/// # Safety
/// As for [`Data`].
#[diagnostic::on_unimplemented(message = "`{Self}` is neither data of `{T}` nor `InPlace`")]
pub unsafe trait Input<T> {
    #[doc(hidden)]
    fn input(&self) -> Result<Option<Buffer<'_>>>;

    #[doc(hidden)]
    #[inline(always)]
    fn input_operands(&self) -> Result<Option<Buffer<'_>>> {
        self.input()
    }
}

// SAFETY: it is data.
unsafe impl<D: Data> Input<D::Item> for D {
    #[inline(always)]
    fn input(&self) -> Result<Option<Buffer<'_>>> {
        self.buffer().map(Some)
    }

    #[inline(always)]
    fn input_operands(&self) -> Result<Option<Buffer<'_>>> {
        self.operands().map(Some)
    }
}

// SAFETY: there is no buffer.
unsafe impl<T> Input<T> for InPlace {
    #[inline(always)]
    fn input(&self) -> Result<Option<Buffer<'_>>> {
        Ok(None)
    }
}

/// Where a rank's part of a scatter goes: [`Room`] for `T`, or at the root [`InPlace`].
///
/// # Safety
/// As for [`Room`].
#[diagnostic::on_unimplemented(message = "`{Self}` is neither room for `{T}` nor `InPlace`")]
pub unsafe trait Output<T> {
    #[doc(hidden)]
    fn output(&mut self) -> Result<Option<BufferMut<'_>>>;
}

// SAFETY: it is room.
unsafe impl<R: Room> Output<R::Item> for R {
    #[inline(always)]
    fn output(&mut self) -> Result<Option<BufferMut<'_>>> {
        self.buffer_mut().map(Some)
    }
}

// SAFETY: there is no buffer.
unsafe impl<T> Output<T> for InPlace {
    #[inline(always)]
    fn output(&mut self) -> Result<Option<BufferMut<'_>>> {
        Ok(None)
    }
}

/// Buffers that a [`Persistent`](crate::Persistent) request can keep and lend out: vectors, views
/// of them, [`InPlace`], and pairs of these.
///
/// # Safety
/// Nothing done with the slices moves or frees the elements.
pub unsafe trait Owned: Send + 'static {
    /// The same, with a `&mut [T]` for each vector.
    type Slices<'a>;

    #[doc(hidden)]
    fn slices(&mut self) -> Self::Slices<'_>;
}

// SAFETY: a slice cannot reallocate its vector.
unsafe impl<T: Element> Owned for Vec<T> {
    type Slices<'a> = &'a mut [T];

    fn slices(&mut self) -> &mut [T] {
        self
    }
}

// SAFETY: there are no elements.
unsafe impl Owned for InPlace {
    type Slices<'a> = ();

    fn slices(&mut self) {}
}

// SAFETY: there are no elements.
unsafe impl Owned for () {
    type Slices<'a> = ();

    fn slices(&mut self) {}
}

// SAFETY: it holds for each part.
unsafe impl<A: Owned, B: Owned> Owned for (A, B) {
    type Slices<'a> = (A::Slices<'a>, B::Slices<'a>);

    fn slices(&mut self) -> Self::Slices<'_> {
        (self.0.slices(), self.1.slices())
    }
}
