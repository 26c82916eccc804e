//! Which threads are in a call, so that what one frees outlives the calls that the others are in.
//!
//! A call borrows its objects and counts no references. It only marks its thread as inside, with a
//! plain store. That is enough, since a program can know that another thread's call has begun only
//! from something that the call did afterwards.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex};

use methane_mpir::device::Seat;

use crate::{Raw, lock, runtime};

/// The thread that may enter at once, while the gate is open.
static ADMITTED: AtomicPtr<Caller> = AtomicPtr::new(NOBODY.address());

static NOBODY: Caller = Caller::new(Seat::vacant());

static CALLERS: Mutex<Callers> = Mutex::new(Vec::new());

static HAS_SEVERAL_CALLERS: AtomicBool = AtomicBool::new(false);

/// Counts the times that objects have been kept.
static ERA: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static OWN: Cell<Option<&'static Caller>> = const { Cell::new(None) };
    static TURNS: Cell<u8> = const { Cell::new(0) };
}

/// A thread takes the place of the admitted one once in so many calls, since that moves a cache line.
const TURNS_TO_ADMIT: u8 = 64;

/// Every thread that has called, and what is kept for its current call.
type Callers = Vec<(&'static Caller, Option<Keep>)>;

/// A thread that has called. It lasts for ever.
#[repr(align(64))]
struct Caller {
    seat: Seat,
    has_keep: AtomicBool,
}

/// The freed objects that one call may be using.
struct Keep {
    /// The call and any from its callbacks had begun by then, so they use no later object.
    since: Era,
    objects: Vec<(Raw, Arc<dyn Send + Sync>)>,
}

/// When an object was made.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Era(u64);

impl Era {
    #[inline(always)]
    pub fn now() -> Self {
        Self(ERA.load(Acquire))
    }
}

/// A thread's time in its outermost call.
pub(crate) struct Stay(&'static Caller);

impl Stay {
    /// Begins one if the gate is open and there is nothing else to it.
    #[inline(always)]
    pub fn at_once() -> Option<Self> {
        // SAFETY: no caller is ever freed.
        unsafe { &*ADMITTED.load(Acquire) }.enter()
    }

    /// Begins one, unless the thread is already in a call.
    #[cold]
    pub(super) fn in_turn() -> Option<Self> {
        let caller = OWN.get().unwrap_or_else(register);
        let Some(stay) = caller.enter() else {
            if caller.has_keep.load(Relaxed) {
                widen_keep();
            }
            return None;
        };
        if TURNS.replace((TURNS.get() + 1) % TURNS_TO_ADMIT) == 0 && runtime::is_gate_open() {
            // Either this sees what `keep` and the gate's closing have done, or they shut it out again.
            ADMITTED.swap(caller.address(), AcqRel);
            if !runtime::is_gate_open() {
                shut_out();
            }
        }
        if caller.has_keep.load(Relaxed) {
            release(|other| ptr::eq(other, caller));
        }
        Some(stay)
    }
}

impl Drop for Stay {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.seat.leave();
    }
}

impl Caller {
    const fn new(seat: Seat) -> Self {
        let has_keep = AtomicBool::new(false);
        Self { seat, has_keep }
    }

    const fn address(&self) -> *mut Self {
        ptr::from_ref(self).cast_mut()
    }

    #[inline(always)]
    fn enter(&'static self) -> Option<Stay> {
        self.seat.try_enter().then(|| Stay(self))
    }
}

fn register() -> &'static Caller {
    let mut callers = lock(&CALLERS);
    let known = callers.iter().find(|(caller, _)| caller.seat.is_own());
    let caller = known.map(|&(caller, _)| caller).unwrap_or_else(|| {
        let caller = &*Box::leak(Box::new(Caller::new(Seat::own())));
        callers.push((caller, None));
        caller
    });
    HAS_SEVERAL_CALLERS.store(callers.len() > 1, Relaxed);
    OWN.set(Some(caller));
    caller
}

/// Makes the next call of every thread begin [in turn](Stay::in_turn).
pub(crate) fn shut_out() {
    ADMITTED.swap(NOBODY.address(), AcqRel);
}

/// Drops the object of a handle that has ended, once no other thread's call can be using it.
#[inline(always)]
pub(crate) fn retire(handle: Raw, made: Era, object: impl Send + Sync + 'static) {
    match HAS_SEVERAL_CALLERS.load(Relaxed) {
        true => keep(handle, made, Arc::new(object)),
        false => drop(object),
    }
}

#[cold]
fn keep(handle: Raw, made: Era, object: Arc<dyn Send + Sync>) {
    let (mut callers, mut is_new) = (lock(&CALLERS), false);
    let finished = take_keeps(&mut callers, |caller| !caller.seat.is_inside());
    for (caller, keep) in callers.iter_mut() {
        if caller.seat.is_own() || !caller.seat.is_inside() {
            continue;
        }
        is_new |= !caller.has_keep.swap(true, Relaxed);
        let keep = keep.get_or_insert_with(|| Keep {
            since: Era::now(),
            objects: Vec::new(),
        });
        if made <= keep.since {
            keep.objects.push((handle, object.clone()));
        }
    }
    if is_new {
        shut_out();
        ERA.fetch_add(1, Release);
    }
    drop((callers, finished));
}

/// A call from a callback may use objects that are newer than the call around it.
fn widen_keep() {
    if let Some(keep) = own_keep(&mut lock(&CALLERS)) {
        keep.since = Era(ERA.fetch_add(1, Release));
    }
}

/// Whether this thread's call began with a handle that another thread has since freed.
pub(crate) fn has_outlived(handle: Raw) -> bool {
    let has_it = |keep: &mut Keep| keep.objects.iter().any(|&(kept, _)| kept == handle);
    own_keep(&mut lock(&CALLERS)).is_some_and(has_it)
}

fn own_keep(callers: &mut Callers) -> Option<&mut Keep> {
    let own = callers.iter_mut().find(|(caller, _)| caller.seat.is_own());
    own?.1.as_mut()
}

/// Drops what was kept for threads that have left their calls and made no other.
pub(crate) fn release_finished() {
    release(|caller| !caller.seat.is_inside());
}

fn release(is_finished: impl Fn(&Caller) -> bool) {
    let finished = take_keeps(&mut lock(&CALLERS), is_finished);
    drop(finished);
}

/// They are to be dropped with no lock held, since one object may end the handle of another.
fn take_keeps(callers: &mut Callers, is_finished: impl Fn(&Caller) -> bool) -> Vec<Keep> {
    let mut finished = Vec::new();
    for (caller, keep) in callers {
        if keep.is_some() && is_finished(caller) {
            caller.has_keep.store(false, Relaxed);
            finished.extend(keep.take());
        }
    }
    finished
}
