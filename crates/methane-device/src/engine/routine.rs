//! Routines: futures that await only transfers, and that are themselves requests.
//!
//! A task pays for some thirty atomic updates on its way from spawn to wait, which is more than a
//! short collective takes. A routine lives under the engine's lock, and its waker is only the id of
//! its request, which the engine recognises, so it pays for none.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Poll, RawWaker, RawWakerVTable, Waker};

use super::request::Phase;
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
    /// Whether it stays for another run when it has ended.
    stands: bool,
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
        let Some(id) = self.open_entry(Phase::Routine, runs, cookie) else {
            return Err(routine);
        };
        self.end_turn(id, routine, true);
        Ok(id)
    }

    /// The same, for one that is idle and stands.
    pub fn open_standing(&mut self, routine: Routine, runs: Runs) -> Result<RequestId, Routine> {
        let Some(id) = self.open_entry(Phase::Idle, runs, 0) else {
            return Err(routine);
        };
        self.state.routines.entries[id.index()].routine = Some(routine);
        Ok(id)
    }

    #[inline(always)]
    fn open_entry(&mut self, phase: Phase, runs: Runs, cookie: u32) -> Option<RequestId> {
        let id = self.state.requests.open(phase, cookie)?.id;
        let routines = &mut self.state.routines;
        if routines.entries.len() <= id.index() {
            routines.grow(id.index() + 1);
        }
        let entry = &mut routines.entries[id.index()];
        (entry.queue, entry.stands) = (runs as u8, phase == Phase::Idle);
        Some(id)
    }

    /// Takes out a standing routine for the first turn of a run, if it is idle.
    #[inline(always)]
    pub fn begin_run(&mut self, id: RequestId) -> Option<Routine> {
        let request = self.state.requests.idle(id)?;
        request.phase = Phase::Routine;
        self.state.routines.entries[id.index()].routine.take()
    }

    /// Makes a standing routine idle if its run is over. `None` if it already was.
    #[inline(always)]
    pub fn end_run(&mut self, id: RequestId) -> Poll<Option<Result<(), Box<Fault>>>> {
        match self.state.requests.get(id) {
            Some(request) if request.phase == Phase::Complete => {
                request.phase = Phase::Idle;
                Poll::Ready(Some(request.completion.fault.take().map_or(Ok(()), Err)))
            }
            Some(_) => Poll::Pending,
            None => Poll::Ready(None),
        }
    }

    /// Makes a standing routine an ordinary one that is detached. It comes back if it has no run.
    pub fn close_standing(&mut self, id: RequestId) -> Option<Routine> {
        if let Some(request) = self.state.requests.idle(id) {
            request.phase = Phase::Complete;
        }
        let is_over = self.is_complete(id)?;
        self.detach(id);
        let entry = self.state.routines.entries.get_mut(id.index())?;
        entry.stands = false;
        entry.routine.take_if(|_| is_over)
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

    /// Puts back a routine that is still pending. One that has deferred its work is owed a turn.
    #[inline(always)]
    pub fn end_turn(&mut self, id: RequestId, routine: Routine, has_deferred: bool) {
        let entry = &mut self.state.routines.entries[id.index()];
        entry.routine = Some(routine);
        entry.is_woken |= has_deferred;
        if entry.is_woken {
            self.state.routines.enqueue(id);
            self.note_event();
        }
    }

    /// Completes the request of a routine that has finished. It comes back unless it stands.
    #[inline(always)]
    pub fn end_routine(
        &mut self,
        id: RequestId,
        routine: Routine,
        fault: Option<Box<Fault>>,
    ) -> Option<Routine> {
        self.state.requests[id].completion.fault = fault;
        self.state.complete(id);
        let entry = &mut self.state.routines.entries[id.index()];
        match entry.stands {
            true => entry.routine.replace(routine),
            false => Some(routine),
        }
    }
}
