//! What differs between ABIs: the values of the constants.

use std::ffi::c_void;
use std::{fmt, ptr};

use crate::Abi;

/// A handle, or a constant that C gives a pointer type. An `int` handle is sign-extended.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Raw(*const c_void);

// SAFETY: it is a number, never dereferenced. It is kept as a pointer only so that a constant can
// be the address of a symbol.
unsafe impl Send for Raw {}
// SAFETY: as for `Send`.
unsafe impl Sync for Raw {}

impl Raw {
    /// The handle with this value.
    #[inline(always)]
    pub const fn new(value: i64) -> Self {
        Self(ptr::without_provenance(value as usize))
    }

    /// The handle whose low 32 bits are those of `bits`.
    #[inline(always)]
    pub const fn from_bits(bits: i64) -> Self {
        Self::new(bits as i32 as i64)
    }

    /// The constant that is this address.
    #[inline(always)]
    pub const fn at(address: *const c_void) -> Self {
        Self(address)
    }

    /// Its value.
    #[inline(always)]
    pub fn value(self) -> i64 {
        self.0.addr() as i64
    }

    /// The `int` that stands for this handle in Fortran.
    #[inline]
    pub fn to_integer(self) -> i32 {
        let object = abi().objects.iter().find(|&&(.., raw)| raw == self);
        object.map_or(self.value() as i32, |&(_, integer, _)| integer)
    }
}

impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match i32::try_from(self.value()) {
            Ok(narrow) => write!(f, "{narrow:#x}"),
            Err(_) => write!(f, "{:#x}", self.value()),
        }
    }
}

macro_rules! constants {
    ($($name:ident $field:ident: $type:ty,)*) => {
        use crate::Raw;

        /// The constants of one ABI. One that the ABI lacks is -1.
        pub struct Abi {
            $(#[doc = concat!("`", stringify!($name), "`")] pub $field: $type,)*
            /// The predefined datatypes and operations and the error classes, by their C names.
            pub listed: &'static [(&'static str, Raw)],
            /// The predefined handles that are addresses, each with its value in Fortran.
            pub objects: &'static [(crate::handles::Kind, i32, Raw)],
        }
    };
}

impl Abi {
    /// The predefined datatype or operation, or the error class, of this name.
    pub fn named(&self, name: &str) -> Option<Raw> {
        let found = self.listed.iter().find(|(known, _)| *known == name);
        found.map(|&(_, value)| value)
    }
}

/// The constants of the library that this crate is linked into.
///
/// The library supplies them at link time, as a program supplies an allocator. So nothing here is
/// generic over the ABI, yet link-time optimisation turns each constant into an immediate.
#[inline(always)]
pub fn abi() -> &'static Abi {
    // SAFETY: `library!` defines the function, with this signature.
    unsafe extern "Rust" {
        safe fn methane_abi_constants() -> &'static Abi;
    }
    methane_abi_constants()
}
