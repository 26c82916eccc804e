//! The handlers that part a forked child from its parent's blocks of `MPI_Alloc_mem`.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use methane_mpir::rma::Fork;

use crate::runtime;

thread_local! {
    /// It has no destructor, which would keep the library from being unloaded.
    static UNDER_WAY: Cell<Option<ManuallyDrop<Fork<'static>>>> = const { Cell::new(None) };
}

/// To be called once, when there is a process.
pub fn watch() {
    // SAFETY: the handlers do not unwind, and the C library forgets them if this one is unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

extern "C" fn before() {
    let fork = runtime::process().allocator().prepare_fork();
    UNDER_WAY.set(Some(ManuallyDrop::new(fork)));
}

extern "C" fn in_parent() {
    drop(take());
}

unsafe extern "C" fn in_child() {
    if let Some(fork) = take() {
        // SAFETY: the C library calls this in the child, before `fork` returns.
        unsafe { fork.finish_in_child() };
    }
}

fn take() -> Option<Fork<'static>> {
    UNDER_WAY.take().map(ManuallyDrop::into_inner)
}
