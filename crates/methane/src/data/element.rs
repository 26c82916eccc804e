//! The types of values that travel.

use std::any::TypeId;
use std::collections::BTreeMap;

use methane_datatype::{Datatype, Predefined, Primitive};
use methane_mpir::error;
use parking_lot::RwLock;

use crate::{Elements, Result};

/// A value that can be sent: a number, a `bool`, a `char`, an array of them, or a struct that
/// [derives](macro@crate::Element) it.
///
/// # Safety
/// The datatype has the type's size as its extent, and covers only bytes of a value that are
/// always initialised.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent",
    note = "a struct of numbers can `#[derive(methane::Element)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    fn datatype() -> &'static Datatype;
}

/// A value that can also be received, because nothing that a peer sends can make it invalid.
///
/// `bool` and `char` are not: receive them as `u8` and `u32`.
///
/// # Safety
/// Every pattern of bits is a value of the type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be received, since not all bits may be valid for it",
    note = "receive a `bool` as a `u8`; a struct of numbers can `#[derive(methane::AnyBits)]`"
)]
pub unsafe trait AnyBits: Element {}

macro_rules! scalars {
    ($($scalar:ty => $predefined:expr),*) => {$(
        // SAFETY: the predefined type has the scalar's size, and a scalar has no padding.
        unsafe impl Element for $scalar {
            #[inline(always)]
            fn datatype() -> &'static Datatype {
                Datatype::of($predefined)
            }
        }

        impl Elements for $scalar {
            type Item = Self;

            #[inline(always)]
            fn elements(&self) -> &[Self] {
                std::slice::from_ref(self)
            }

            #[inline(always)]
            fn elements_mut(&mut self) -> &mut [Self] {
                std::slice::from_mut(self)
            }
        }
    )*};
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        scalars!($number => <$number>::PREDEFINED);
        // SAFETY: `Primitive` promises the same.
        unsafe impl AnyBits for $number {}
    )*};
}

scalars!(bool => Predefined::CBool, char => Predefined::Uint32);
numbers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize);
numbers!(half::f16, half::bf16, f32, f64);

// SAFETY: an array is its elements, one extent apart.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    fn datatype() -> &'static Datatype {
        remembered(TypeId::of::<Self>(), &|| {
            Datatype::contiguous(N, T::datatype())
        })
    }
}

// SAFETY: an array has no bits but its elements'.
unsafe impl<T: AnyBits, const N: usize> AnyBits for [T; N] {}

/// The offset of a field, and its [`Element::datatype`].
type Field = (usize, fn() -> &'static Datatype);

/// The datatype of a struct.
///
/// # Safety
/// These are fields of `T`.
pub unsafe fn structure<T: 'static>(fields: &[Field]) -> &'static Datatype {
    remembered(TypeId::of::<T>(), &|| {
        let offsets: Vec<_> = fields.iter().map(|field| field.0 as isize).collect();
        let types: Vec<_> = fields.iter().map(|field| field.1().clone()).collect();
        Datatype::structure(&vec![1; fields.len()], &offsets, &types)?
            .resized(0, size_of::<T>() as isize)
    })
}

/// The one datatype of a Rust type, which `make` makes on first use.
fn remembered(
    key: TypeId,
    make: &dyn Fn() -> methane_datatype::Result<Datatype>,
) -> &'static Datatype {
    static KNOWN: RwLock<BTreeMap<TypeId, &Datatype>> = RwLock::new(BTreeMap::new());
    if let Some(known) = KNOWN.read().get(&key) {
        return known;
    }
    let made = make().expect("the size of a Rust type fits in an `isize`");
    let mut known = KNOWN.write();
    known
        .entry(key)
        .or_insert_with(|| Box::leak(Box::new(made)))
}

#[inline(always)]
pub(crate) fn zeroed<T: AnyBits>() -> T {
    // SAFETY: any bits are a `T`.
    unsafe { std::mem::zeroed() }
}

/// Room for a count that may have come from a peer, and so may be absurd.
pub(crate) fn zeroed_vec<T: AnyBits>(count: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    let refused = |_| error!(NoMem, "there is no memory for {count} elements");
    room.try_reserve_exact(count).map_err(refused)?;
    room.resize(count, zeroed());
    Ok(room)
}
