//! What a scope still has to wait for.

use std::cell::{Ref, RefCell};
use std::num::NonZeroUsize;

use methane_mpir::Outcome;
use methane_mpir::device::Device;
use smallvec::SmallVec;

use super::{Held, Started};
use crate::Result;
use crate::runtime::device;

/// A scope with no more requests than this allocates nothing.
const USUAL_REQUESTS: usize = 128;

/// Where a request stands in a [`Ledger`]. It counts from one, so that a result with an optional
/// slot is returned in registers.
#[derive(Clone, Copy)]
pub(crate) struct Slot(NonZeroUsize);

impl Slot {
    #[inline(always)]
    fn index(self) -> usize {
        self.0.get() - 1
    }
}

/// A request is struck out only once it is over, so a panic meanwhile cannot lose it.
#[derive(Default)]
pub(crate) struct Ledger {
    /// One that is struck out is [`Started::Sent`].
    requests: RefCell<SmallVec<[Started; USUAL_REQUESTS]>>,
    vacant: RefCell<Vec<Slot>>,
    /// Buffers that own memory, and whose handles were dropped early.
    orphans: RefCell<Vec<Box<dyn Orphan>>>,
}

trait Orphan {}
impl<T> Orphan for T {}

impl Ledger {
    /// The slot of a request, unless it is over already.
    #[inline(always)]
    pub fn enter(&self, request: Started) -> Option<Slot> {
        if matches!(request, Started::Sent) {
            return None;
        }
        let mut requests = self.requests.borrow_mut();
        // The request goes straight to its place: a copy would read across fresh writes, and stall.
        let slot = self.vacant.borrow_mut().pop().or_else(|| {
            requests.push(Started::Sent);
            NonZeroUsize::new(requests.len()).map(Slot)
        })?;
        std::mem::forget(std::mem::replace(&mut requests[slot.index()], request));
        Some(slot)
    }

    #[inline(always)]
    pub(super) fn request(&self, slot: Slot) -> Ref<'_, Started> {
        Ref::map(self.requests.borrow(), |requests| &requests[slot.index()])
    }

    #[inline]
    pub(super) fn finish(&self, slot: Slot) -> Outcome {
        let outcome = super::finish(&self.request(slot));
        self.requests.borrow_mut()[slot.index()] = Started::Sent;
        self.vacant.borrow_mut().push(slot);
        outcome
    }

    /// Keeps buffers until the scope ends.
    ///
    /// # Safety
    /// `T` outlives the scope.
    pub(super) unsafe fn adopt<T>(&self, held: Held<T>) {
        let orphan: Box<dyn Orphan + '_> = Box::new(held);
        // SAFETY: the ledger drops the orphan before the scope returns.
        let orphan =
            unsafe { std::mem::transmute::<Box<dyn Orphan + '_>, Box<dyn Orphan>>(orphan) };
        self.orphans.borrow_mut().push(orphan);
    }

    /// Waits for every request, and returns the first error.
    pub(super) fn finish_all(&mut self) -> Result<()> {
        let (requests, device) = (self.requests.get_mut(), device());
        let mut result = Ok(());
        for request in requests.iter_mut() {
            if let Err(error) = strike_out(request, device) {
                result = result.and(Err(error));
            }
        }
        // SAFETY: it is shortened, and what is left out owns nothing.
        unsafe { requests.set_len(0) };
        result
    }
}

/// Finishes a request whose status nobody wants. For a transfer, none is even put together.
#[inline(always)]
fn strike_out(request: &mut Started, device: &Device) -> Result<()> {
    let result = match *request {
        Started::Transfer(id) if device.collect(id).is_some() => Ok(()),
        Started::Transfer(id) => match device.wait(id).and_then(|ended| ended.fault) {
            None => Ok(()),
            Some(fault) => {
                super::conclude(request, Outcome::from(Err::<(), _>((*fault).into()))).result
            }
        },
        _ => super::finish(request).result,
    };
    *request = Started::Sent;
    result
}

/// Requests are left only by a body that failed, whose peers may never answer.
impl Drop for Ledger {
    #[inline]
    fn drop(&mut self) {
        if !self.requests.get_mut().is_empty() {
            self.requests.get_mut().iter().for_each(super::cancel);
            drop(self.finish_all());
        }
    }
}
