//! Owning libfabric's objects, and the calls that all of them have.

use std::ffi::c_int;
use std::ptr::null_mut;

use methane_transport::Error;

use crate::library::Library;
use crate::sys::{FI_ENABLE, fi_ops, fid, fid_mr};

/// An open libfabric object. Each starts with a `fid`.
pub struct Object<T>(pub *mut T);

// SAFETY: the domain's threading model allows any thread, one at a time.
unsafe impl<T> Send for Object<T> {}

impl<T> Object<T> {
    /// Runs a call that opens an object.
    pub fn open(
        library: &Library,
        action: &'static str,
        call: impl FnOnce(*mut *mut T) -> c_int,
    ) -> Result<Self, Error> {
        let mut object = null_mut();
        library.check(action, call(&mut object))?;
        Ok(Self(object))
    }

    pub fn fid(&self) -> *mut fid {
        self.0.cast()
    }

    pub fn calls(&self) -> &fi_ops {
        // SAFETY: the object is open.
        unsafe { &*(*self.fid()).ops }
    }

    pub fn bind<U>(&self, other: &Object<U>, flags: u64) -> c_int {
        // SAFETY: both objects are open.
        unsafe { (self.calls().bind)(self.fid(), other.fid(), flags) }
    }

    pub fn enable(&self) -> c_int {
        // SAFETY: the object is open, and the command takes no argument.
        unsafe { (self.calls().control)(self.fid(), FI_ENABLE, null_mut()) }
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        // SAFETY: the object is open, and is not used again.
        unsafe { (self.calls().close)(self.fid()) };
    }
}

/// Registered memory. It must be dropped before the [`Fabric`](crate::fabric::Fabric).
pub struct Registration(pub Object<fid_mr>);

impl Registration {
    pub fn fields(&self) -> &fid_mr {
        // SAFETY: the object is open.
        unsafe { &*self.0.0 }
    }
}
