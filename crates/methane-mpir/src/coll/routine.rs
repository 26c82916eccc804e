//! A call that outlasts its caller, as a routine of the device.

use std::marker::PhantomPinned;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use methane_derive::inline_async;
use methane_device::{Fault, Routine, Runs};

use super::keep::Keeper;
use super::steps::Steps;
use super::{Call, Ticket};
use crate::Comm;

/// A call that owns all that it needs but the memory of its buffers.
struct Owned<C, L> {
    comm: Comm,
    ticket: Ticket,
    /// It borrows from the lists, and so is written once they are in their place, before any run.
    call: MaybeUninit<C>,
    keeper: Keeper,
    lists: L,
}

impl<C: Call, L> Owned<C, L> {
    #[inline_async]
    async fn run(&self) -> Option<Box<Fault>> {
        let mut steps = Steps::new(self.comm.team_for(self.ticket));
        if let Err(revoked) = steps.team.check_not_revoked() {
            return Some(revoked.into());
        }
        // SAFETY: see the field.
        unsafe { self.call.assume_init_ref() }.run(&mut steps).await;
        steps.result().err().map(Box::from)
    }
}

/// A future that starts afresh when it is polled after its end.
struct Again<T, S, F> {
    /// It borrows from the subject, and so is dropped first.
    run: Option<F>,
    start: S,
    subject: T,
    _pinned: PhantomPinned,
}

impl<T: 'static, S: Fn(&'static T) -> F, F: Future> Future for Again<T, S, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: no field is moved, and the subject stays where it is for as long as a run exists.
        let output = unsafe {
            let this = self.get_unchecked_mut();
            let subject = &*std::ptr::from_ref(&this.subject);
            let run = this.run.get_or_insert_with(|| (this.start)(subject));
            let output = ready!(Pin::new_unchecked(run).poll(context));
            this.run = None;
            output
        };
        Poll::Ready(output)
    }
}

/// The routine of a checked call, which can be run any number of times.
///
/// With predefined types and operations and short lists, it is one allocation. That costs least up
/// to 1 KiB, since the C library keeps those for each thread.
///
/// # Safety
/// The memory of the call's buffers is valid whenever the routine runs.
#[inline(always)]
pub(super) unsafe fn routine_for<C: Call<Kept: Call>>(
    comm: &Comm,
    call: C,
    ticket: Ticket,
) -> Routine {
    // With the box made first, the routine is built in it. `Box::pin` would copy it there.
    let room = Box::new_uninit();
    let subject = Owned {
        comm: comm.clone(),
        ticket,
        call: MaybeUninit::uninit(),
        keeper: Keeper::default(),
        lists: C::Lists::default(),
    };
    let again = Again {
        run: None,
        start: Owned::run,
        subject,
        _pinned: PhantomPinned,
    };
    let mut routine = Box::write(room, again);
    let owned = &mut routine.subject;
    // SAFETY: the keeper and the lists stay in the box with the call, and the caller vouches for the memory.
    owned
        .call
        .write(unsafe { call.keep(&mut owned.keeper, &mut owned.lists) });
    Box::into_pin(routine as Box<dyn Future<Output = _> + Send>)
}

/// Which threads may run a call.
#[inline(always)]
pub(super) fn runs_of(call: &impl Call) -> Runs {
    match call.op() {
        Some(op) if op.is_user() => Runs::OnUserThreads,
        _ => Runs::Anywhere,
    }
}
