//! How a future waits. Whoever polls it says so with the waker, so one future can begin inside the
//! call that starts it, and later be finished by a call that blocks for it.

use std::task::{Context, RawWaker, RawWakerVTable, Waker};

use crate::engine::LARGE;

static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|manner| RawWaker::new(manner, &VTABLE), drop, drop, drop);

/// What a transfer that is not over does when it is polled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    /// It waits on the spot, which is quicker than to be woken and resumed.
    Block,
    /// It is pending, and does nothing else. The future will be polled again in any case.
    Defer,
    /// It is pending, and keeps the waker, as futures do.
    Wake,
}

impl Manner {
    /// The manner that a poll asks for.
    #[inline(always)]
    pub fn of(context: &Context<'_>) -> Self {
        let waker = context.waker();
        match std::ptr::eq(waker.vtable(), &VTABLE) {
            true if waker.data().is_null() => Self::Block,
            true => Self::Defer,
            false => Self::Wake,
        }
    }

    /// Whether a receive this long may be left unposted, since its sender is unlikely to wait for it.
    #[inline(always)]
    pub fn may_defer(len: usize) -> bool {
        len < LARGE
    }

    /// A context for [`Block`](Self::Block). A future that awaits only transfers is over in one poll.
    #[inline(always)]
    pub fn blocking() -> Context<'static> {
        // SAFETY: the table's functions do nothing with the pointer but copy it.
        static WAKER: Waker = unsafe { Waker::new(std::ptr::null(), &VTABLE) };
        Context::from_waker(&WAKER)
    }

    #[inline(always)]
    pub(super) fn deferring() -> Context<'static> {
        // SAFETY: as above.
        static WAKER: Waker = unsafe { Waker::new(std::ptr::dangling(), &VTABLE) };
        Context::from_waker(&WAKER)
    }
}
