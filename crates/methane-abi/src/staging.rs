//! How the Fortran library gives a request the copy of an array section that it works on.

use std::ffi::c_void;

use methane_mpir::request::Staging;

use crate::objects::RequestHandle;
use crate::runtime;

/// Takes the state, and a partition or else `usize::MAX`.
type Step = unsafe extern "C" fn(*mut c_void, usize);

/// A copy, and the functions that any thread may call on it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Hooks {
    state: *mut c_void,
    take_in: Step,
    hand_back: Step,
    free: unsafe extern "C" fn(*mut c_void),
}

struct Hooked(Hooks);

// SAFETY: the promise of the caller of `stage_request`.
unsafe impl Send for Hooked {}
// SAFETY: as for `Send`.
unsafe impl Sync for Hooked {}

impl Staging for Hooked {
    fn take_in(&self, partition: Option<usize>) {
        // SAFETY: as for `Send`.
        unsafe { (self.0.take_in)(self.0.state, partition.unwrap_or(usize::MAX)) }
    }

    fn hand_back(&self, partition: Option<usize>) {
        // SAFETY: as for `Send`.
        unsafe { (self.0.hand_back)(self.0.state, partition.unwrap_or(usize::MAX)) }
    }
}

impl Drop for Hooked {
    fn drop(&mut self) {
        // SAFETY: as for `Send`.
        unsafe { (self.0.free)(self.0.state) }
    }
}

/// Replaces a new request's handle with that of one which owns the copy. If the handle is bad or
/// none is left, it gives `false` and calls no hook.
///
/// # Safety
/// Any thread may call the hooks with their state, until `free` has been.
pub unsafe extern "C" fn stage_request(request: &mut i32, hooks: &Hooks) -> bool {
    let staged = RequestHandle::wrap((*request).into(), runtime::device(), |request| {
        request.staged(Box::new(Hooked(*hooks)))
    });
    staged.map(|raw| *request = raw.to_integer()).is_some()
}
