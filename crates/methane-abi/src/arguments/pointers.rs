//! Pointers to integers and handles, to addresses, and to functions.

use std::ffi::c_void;

use methane_mpir::{Result, ensure, error};

use super::{Argument, Name, ToC, convert, null_pointer};
use crate::entry::Pointer;
use crate::{Raw, abi};

/// One integer or handle of the caller's, of either width. As an `Option`, it may be null.
#[derive(Clone, Copy)]
pub struct Out(Pointer, Name);

impl Out {
    /// Stores a value, or `MPI_UNDEFINED` if the value does not fit.
    #[inline(always)]
    pub fn set(self, value: impl ToC) {
        let value = value.to_c();
        let value = if self.0.fits(value) {
            value
        } else {
            abi().undefined.into()
        };
        // SAFETY: it is not null, so the caller of the call vouches for it.
        unsafe { self.0.store(0, value) }
    }

    /// Stores a value, or fails with `MPI_ERR_VALUE_TOO_LARGE`.
    #[inline]
    pub fn try_set(self, value: impl ToC) -> Result<()> {
        let (value, name) = (value.to_c(), self.1);
        ensure!(
            self.0.fits(value),
            ValueTooLarge,
            "{name} would be {value}, too large for an int"
        );
        self.set(value);
        Ok(())
    }

    /// The value of an in-out parameter.
    #[inline(always)]
    pub fn get<T: Argument<i64>>(self) -> Result<T> {
        convert(self.number() as i64, self.1)
    }

    /// The same, unchecked.
    #[inline(always)]
    pub fn number(self) -> isize {
        // SAFETY: as in `set`.
        unsafe { self.0.load(0) as isize }
    }
}

impl Argument<Pointer> for Option<Out> {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok((!pointer.address.is_null()).then_some(Out(pointer, name)))
    }
}

impl Argument<Pointer> for Out {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        match pointer.address.is_null() {
            true => Err(null_pointer(name)),
            false => Ok(Self(pointer, name)),
        }
    }
}

/// An array of integers or handles, of either width. Nothing is checked until it is used.
#[derive(Clone, Copy)]
pub struct Array(Pointer, Name);

impl Array {
    /// Whether it is a constant such as `abi().unweighted`.
    pub fn is(self, constant: Raw) -> bool {
        Raw::at(self.0.address) == constant
    }

    /// The first `length` elements, in place.
    #[inline(always)]
    pub fn elements(
        self,
        length: usize,
    ) -> Result<impl DoubleEndedIterator<Item = Out> + ExactSizeIterator + Clone> {
        Ok((0..length).map(self.first(length)?))
    }

    /// Checks that it can have `length` elements, and gives the way to each.
    #[inline(always)]
    pub fn first(self, length: usize) -> Result<impl Fn(usize) -> Out + Copy> {
        let Self(Pointer { address, wide }, name) = self;
        // The constants that stand in for arrays are small numbers.
        if length > 0 && address.addr() < 16 {
            return Err(null_pointer(name));
        }
        let size = if wide {
            size_of::<i64>()
        } else {
            size_of::<i32>()
        };
        Ok(move |index| {
            assert!(index < length);
            let address = address.wrapping_byte_add(index * size);
            Out(Pointer { address, wide }, name)
        })
    }

    /// The first `length` elements, each checked and converted as an argument of type `T` is.
    pub fn read<T: Argument<i64>>(self, length: usize) -> Result<Vec<T>> {
        self.of_either_width(
            #[inline(always)]
            |array| array.collect(length),
        )
    }

    /// Has `work` compiled once for each width, so that a loop does not ask for every element.
    #[inline(always)]
    pub fn of_either_width<T>(self, work: impl FnOnce(Self) -> T) -> T {
        let of_width = |wide| Self(Pointer { wide, ..self.0 }, self.1);
        match self.0.wide {
            true => work(of_width(true)),
            false => work(of_width(false)),
        }
    }

    #[inline(always)]
    fn collect<T: Argument<i64>>(self, length: usize) -> Result<Vec<T>> {
        let (elements, name, mut values) = (self.elements(length)?, self.1, Vec::new());
        let refused = |_| error!(NoMem, "there is no room for {length} elements of {name}");
        values.try_reserve_exact(length).map_err(refused)?;
        for (place, element) in values.spare_capacity_mut()[..length]
            .iter_mut()
            .zip(elements)
        {
            place.write(element.get()?);
        }
        // SAFETY: so many have been written.
        unsafe { values.set_len(length) };
        Ok(values)
    }

    /// Stores values at its start.
    #[inline]
    pub fn write(
        self,
        values: impl IntoIterator<Item: ToC, IntoIter: ExactSizeIterator>,
    ) -> Result<()> {
        let values = values.into_iter();
        let mut pairs = self.elements(values.len())?.zip(values);
        pairs.try_for_each(|(element, value)| element.try_set(value))
    }
}

impl Argument<Pointer> for Array {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok(Self(pointer, name))
    }
}

/// A `void *` that really points to the caller's pointer, such as `baseptr`.
#[derive(Clone, Copy)]
pub struct OutAddress(Out);

impl OutAddress {
    /// Stores an address.
    #[inline(always)]
    pub fn set<T>(self, address: *const T) {
        self.0.set(address.expose_provenance() as isize);
    }
}

impl Argument<Pointer> for OutAddress {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise; a pointer has 64 bits.
        unsafe {
            Out::convert(
                Pointer {
                    wide: true,
                    ..pointer
                },
                name,
            )
        }
        .map(Self)
    }
}

/// A function of the user's. As an `Option`, it may be null.
///
/// A handle is passed to one by value as an `i64`, which every 64-bit calling convention also
/// accepts for an `int`, and by reference through [`lend`](Self::lend).
#[derive(Clone, Copy)]
pub struct Callback {
    address: usize,
    /// Whether it came through a large-count call, and so takes an `MPI_Count`.
    pub large: bool,
    /// Whether it takes Fortran's handles. The Fortran library says so by inverting the address.
    is_fortran: bool,
}

impl Callback {
    /// Runs `body` with a pointer to a copy of a handle, in the form that the function takes.
    pub fn lend<R>(self, handle: Raw, body: impl FnOnce(*mut c_void) -> R) -> R {
        const {
            assert!(
                cfg!(target_endian = "little"),
                "an int handle is the low half"
            )
        };
        let mut copy = match self.is_fortran {
            true => handle.to_integer().into(),
            false => handle.value(),
        };
        body((&raw mut copy).cast())
    }

    /// Whether it is a constant such as `abi().comm_dup_fn`.
    pub fn is(self, constant: Raw) -> bool {
        self.address as i64 == constant.value()
    }

    /// The function.
    ///
    /// # Safety
    /// `F` is the type of function pointer that the standard gives the parameter.
    pub unsafe fn function<F: Copy>(self) -> F {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        let address: *const c_void = std::ptr::with_exposed_provenance(self.address);
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&address) }
    }
}

impl Argument<Pointer> for Option<Callback> {
    unsafe fn convert(pointer: Pointer, _: Name) -> Result<Self> {
        let given = pointer.address.expose_provenance();
        let is_fortran = given.cast_signed() < 0;
        let address = if is_fortran { !given } else { given };
        Ok((address != 0).then_some(Callback {
            address,
            large: pointer.wide,
            is_fortran,
        }))
    }
}

impl Argument<Pointer> for Callback {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Option::convert(pointer, name) }?.ok_or_else(|| null_pointer(name))
    }
}

/// An [`Out`] that a nonblocking call writes when it completes.
pub struct LentOut(Out);

// SAFETY: the standard has the program leave the variable alone until the request completes.
unsafe impl Send for LentOut {}

impl Out {
    /// Keeps it for a task.
    pub fn lend(self) -> LentOut {
        LentOut(self)
    }
}

impl LentOut {
    /// The variable.
    pub fn get(&self) -> Out {
        self.0
    }
}
