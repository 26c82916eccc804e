//! The device's part in fault tolerance: lost processes and revoked contexts.

use std::fmt::Display;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering;
use std::task::Waker;

use methane_transport::ProcessId;

use crate::engine::Engine;
use crate::{Context, Device, Member};

/// Tells of deaths that no connection would show: those of processes never talked to.
pub trait Obituaries: Send {
    /// Readable when there is news. It stays open for the object's whole life.
    fn wake_handle(&self) -> Option<BorrowedFd<'_>>;

    /// The deaths since the last call, without waiting. `None` if there will never be more.
    fn take(&mut self) -> Option<Vec<ProcessId>>;
}

impl Device {
    /// From now on, also learns of deaths from `obituaries`.
    pub fn subscribe(&self, obituaries: Box<dyn Obituaries>) {
        self.with(|engine| engine.subscribe(obituaries));
    }

    /// Takes a process to be dead, on the word of another.
    pub fn declare_lost(&self, process: ProcessId, cause: impl Display) {
        self.with_sends(|engine| engine.declare_lost(process, &cause));
    }

    /// The processes that are known to be lost, in the order in which that became known.
    pub fn lost(&self) -> Vec<ProcessId> {
        self.with(|engine| engine.lost().to_vec())
    }

    /// The lost processes of this world of which the obituaries, if there are any, have not told.
    /// They may be only out of reach.
    pub fn doubted(&self) -> Vec<ProcessId> {
        self.with(|engine| engine.doubted().to_vec())
    }

    /// The other lost processes.
    pub fn dead(&self) -> Vec<ProcessId> {
        self.with(|engine| {
            let lost = engine.lost().iter().copied();
            lost.filter(|it| !engine.doubted().contains(it)).collect()
        })
    }

    /// Whether any process is lost, or any context is revoked.
    pub fn is_troubled(&self) -> bool {
        self.with(|engine| engine.is_troubled())
    }

    /// Connects to a process, so that its death would be noticed.
    pub fn watch(&self, member: Member<'_>) {
        self.with(|engine| engine.watch(member));
    }

    /// Ends every transfer on the [revocable](Context::is_revocable) planes of a context with a
    /// fault, until its communicator is freed. Returns whether it was not revoked before.
    pub fn revoke(&self, context: Context) -> bool {
        self.with_sends(|engine| engine.revoke(context))
    }

    /// Whether this process or another has revoked a context.
    pub fn is_revoked(&self, context: Context) -> bool {
        self.with(|engine| engine.is_revoked(context))
    }

    /// Whether any context is revoked. It takes no lock.
    #[inline(always)]
    pub fn is_any_revoked(&self) -> bool {
        self.any_revoked.load(Ordering::Relaxed)
    }

    /// Has another process revoke a context too.
    pub fn tell_revoked(&self, to: Member<'_>, context: Context) {
        self.with_sends(|engine| engine.tell_revoked(to, context));
    }

    /// The contexts that other processes have revoked since the last call.
    pub fn take_revocations(&self) -> Vec<Context> {
        self.with(Engine::take_revocations)
    }

    /// While a context is suspended, its unmatched receives from any source report
    /// [`Fault::WildcardPending`](crate::Fault::WildcardPending) and stay posted.
    pub fn suspend_wildcards(&self, context: Context, suspend: bool) {
        self.with(|engine| engine.suspend_wildcards(context, suspend));
    }

    /// Has `waker` woken at the next loss or revocation.
    pub fn wake_on_trouble(&self, waker: &Waker) {
        self.with(|engine| engine.wake_on_trouble(waker));
    }

    /// Undoes [`wake_on_trouble`](Self::wake_on_trouble).
    pub fn forget_waker(&self, waker: &Waker) {
        self.with(|engine| engine.forget_waker(waker));
    }
}
