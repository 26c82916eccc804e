//! Routines: futures that await only transfers, and that are themselves requests.
//!
//! A task pays for some thirty atomic updates on its way from spawn to wait, which is more than a
//! short collective takes. A routine lives under the engine's lock, and its waker is only the id of
//! its request, which the engine recognises, so it pays for none.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::request::{Phase, Request};
use super::{Engine, Fault, RequestId};
use crate::Runs;

/// A future that awaits nothing but the transfers of one device. It gives the fault, if any, that
/// its request reports.
pub type Routine = Pin<Box<dyn Future<Output = Option<Box<Fault>>> + Send>>;

/// Whether each queue of woken routines has any, for a look without the lock.
pub(crate) type AnyWoken = Arc<[AtomicBool; 2]>;

static VTABLE: RawWakerVTable =
    RawWakerVTable::new(|id| RawWaker::new(id, &VTABLE), drop, drop, drop);

#[derive(Default)]
struct Entry {
    /// `None` while a thread polls it, with no lock held.
    routine: Option<Routine>,
    queue: u8,
    is_woken: bool,
}

#[derive(Default)]
pub(super) struct Routines {
    /// By the slot of the request.
    entries: Vec<Entry>,
    woken: [VecDeque<RequestId>; 2],
    any_woken: AnyWoken,
}

impl RequestId {
    /// The waker of the routine that this names.
    #[inline(always)]
    pub(crate) fn waker(self) -> Waker {
        let id = std::ptr::without_provenance(self.bits() as usize);
        // SAFETY: the table's functions do nothing with the pointer but copy it.
        unsafe { Waker::new(id, &VTABLE) }
    }
}

impl Routines {
    #[inline(always)]
    fn enqueue(&mut self, id: RequestId) {
        let queue = usize::from(self.entries[id.index()].queue);
        self.woken[queue].push_back(id);
        self.any_woken[queue].store(true, Ordering::Relaxed);
    }

    /// Wakes a routine, or whatever else the waker is for. No routine ends before its transfers.
    #[inline(never)]
    pub fn wake(&mut self, waker: Waker) {
        if !std::ptr::eq(waker.vtable(), &VTABLE) {
            return waker.wake();
        }
        let id = RequestId::from_bits(waker.data().addr() as u32);
        std::mem::forget(waker);
        let entry = &mut self.entries[id.index()];
        if !std::mem::replace(&mut entry.is_woken, true) && entry.routine.is_some() {
            self.enqueue(id);
        }
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.entries.resize_with(len, Entry::default);
    }
}

impl Engine {
    pub fn any_woken(&self) -> AnyWoken {
        self.state.routines.any_woken.clone()
    }

    /// Opens the request of a routine that is owed a turn. It comes back if the table is full.
    #[inline(always)]
    pub fn open_routine(
        &mut self,
        routine: Routine,
        runs: Runs,
        cookie: u32,
    ) -> Result<RequestId, Routine> {
        let Some(&mut Request { id, .. }) = self.state.requests.open(Phase::Routine, cookie) else {
            return Err(routine);
        };
        let routines = &mut self.state.routines;
        if routines.entries.len() <= id.index() {
            routines.grow(id.index() + 1);
        }
        let entry = &mut routines.entries[id.index()];
        (entry.queue, entry.is_woken) = (runs as u8, true);
        self.end_turn(id, routine);
        Ok(id)
    }

    /// Takes out a routine for a thread that blocks until its end, unless that needs a search.
    #[inline(always)]
    pub fn take_over(&mut self, id: RequestId) -> Option<Routine> {
        self.state
            .requests
            .get(id)
            .filter(|request| request.phase == Phase::Routine)?;
        let routines = &mut self.state.routines;
        let entry = &mut routines.entries[id.index()];
        let queue = usize::from(entry.queue);
        if entry.is_woken && entry.routine.is_some() {
            routines.woken[queue].pop_front_if(|first| *first == id)?;
            routines.any_woken[queue].store(!routines.woken[queue].is_empty(), Ordering::Relaxed);
        }
        entry.routine.take()
    }

    /// Takes out the next woken routine of a queue.
    #[inline(always)]
    pub fn begin_turn(&mut self, queue: usize) -> Option<(RequestId, Routine)> {
        let routines = &mut self.state.routines;
        let id = routines.woken[queue].pop_front()?;
        routines.any_woken[queue].store(!routines.woken[queue].is_empty(), Ordering::Relaxed);
        let entry = &mut routines.entries[id.index()];
        entry.is_woken = false;
        Some((id, entry.routine.take()?))
    }

    /// Puts back a routine that is still pending.
    #[inline(always)]
    pub fn end_turn(&mut self, id: RequestId, routine: Routine) {
        let entry = &mut self.state.routines.entries[id.index()];
        entry.routine = Some(routine);
        if entry.is_woken {
            self.state.routines.enqueue(id);
            self.note_event();
        }
    }

    /// Completes the request of a routine that has finished.
    #[inline(always)]
    pub fn end_routine(&mut self, id: RequestId, fault: Option<Box<Fault>>) {
        self.state.requests[id].completion.fault = fault;
        self.state.complete(id);
    }
}
