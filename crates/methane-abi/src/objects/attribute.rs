//! The value of an attribute.

use std::ffi::c_void;
use std::sync::Arc;

/// The value of an attribute. C sees an integer through a pointer.
#[derive(Clone)]
pub enum Attribute {
    /// A pointer, as set from C.
    Address(usize),
    /// An `int`.
    Int(Arc<i32>),
    /// An `MPI_Aint`.
    Aint(Arc<isize>),
}

impl Attribute {
    /// A pointer.
    pub fn address<T>(pointer: *const T) -> Self {
        Self::Address(pointer.expose_provenance())
    }

    /// What C is given. It is valid while any clone of the attribute lives.
    #[inline]
    pub fn for_c(&self) -> *const c_void {
        match self {
            Self::Address(address) => std::ptr::with_exposed_provenance(*address),
            Self::Int(value) => Arc::as_ptr(value).cast(),
            Self::Aint(value) => Arc::as_ptr(value).cast(),
        }
    }
}
