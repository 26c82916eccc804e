//! One-sided communication.
//!
//! Other ranks may change a window's memory at any moment, so there is never a reference to it:
//! even its own rank copies elements in and out.
//!
//! ```
//! use methane::reduction::Sum;
//! use methane::window::Window;
//!
//! methane::run(|world| {
//!     let counter = Window::<u64>::allocate(world, 1)?;
//!     let ticket = counter.lock_all(|epoch| epoch.fetch_and_op(1, (0, 0), Sum))?;
//!     assert!(ticket < world.size() as u64);
//!     counter.close()
//! })?;
//! # Ok::<(), methane::Error>(())
//! ```

mod access;
mod epochs;

use std::mem::ManuallyDrop;

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::device::Region;
use methane_mpir::{ensure, error, rma};
use parking_lot::Mutex;

pub use access::{Epoch, Target};
pub use methane_mpir::rma::{Flavor, Lock};

use crate::data::zeroed_vec;
use crate::{AnyBits, Comm, Data, Group, Info, Result, Room};

/// Elements that the ranks of a group open to each other. All ranks make it and
/// [`close`](Self::close) it together; one that is merely dropped stays open, and is leaked.
#[must_use = "a window that is not closed is leaked"]
pub struct Window<T> {
    /// Never dropped while another rank might still reach the memory.
    parts: ManuallyDrop<Parts<T>>,
}

struct Parts<T> {
    inner: rma::Window,
    /// Only closing is agreed on it, so no other call of a peer can pass for its close.
    comm: Comm,
    /// The vectors that it was given. They go after `inner`.
    given: Mutex<Vec<Vec<T>>>,
}

impl<T: AnyBits> Window<T> {
    /// A window on `len` new elements at this rank, which are zero. This is the fastest kind.
    pub fn allocate(comm: &Comm, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let inner = rma::Window::allocate(comm.live()?, bytes, size_of::<T>(), &Info::new());
        Self::new(inner?, comm)
    }

    /// As [`allocate`](Self::allocate), among the ranks of one node, each of which can
    /// [`load`](Self::load) and [`store`](Self::store) any rank's elements.
    pub fn allocate_shared(comm: &Comm, len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let inner = rma::Window::allocate_shared(comm.live()?, bytes, size_of::<T>(), &Info::new());
        Self::new(inner?, comm)
    }

    /// A window on these elements, which [`into_vec`](Self::into_vec) gives back.
    pub fn create(comm: &Comm, elements: Vec<T>) -> Result<Self> {
        // If this rank fails, others may have succeeded, and know where the elements are.
        let mut elements = ManuallyDrop::new(elements);
        let (memory, unit) = (region(&mut elements), size_of::<T>());
        // SAFETY: the elements are freed only after the window, and any bits are a `T`.
        let inner = unsafe { rma::Window::create(comm.live()?, memory, unit, &Info::new()) };
        let window = Self::new(inner?, comm)?;
        window
            .parts
            .given
            .lock()
            .push(ManuallyDrop::into_inner(elements));
        Ok(window)
    }

    /// A window with no elements until some are [attached](Self::attach). Its offsets are
    /// addresses, in bytes.
    pub fn dynamic(comm: &Comm) -> Result<Self> {
        Self::new(rma::Window::dynamic(comm.live()?, &Info::new())?, comm)
    }

    fn new(inner: rma::Window, comm: &Comm) -> Result<Self> {
        let inner = ManuallyDrop::new(inner);
        let parts = ManuallyDrop::new(Parts {
            comm: Comm::new(comm.inner.dup()?),
            inner: ManuallyDrop::into_inner(inner),
            given: Mutex::default(),
        });
        Ok(Self { parts })
    }

    /// Opens elements to the other ranks of a dynamic window, and returns the address of the first.
    pub fn attach(&self, mut elements: Vec<T>) -> Result<usize> {
        let memory = region(&mut elements);
        // SAFETY: the elements are freed only after the window, and any bits are a `T`.
        unsafe { self.parts.inner.attach(memory) }?;
        self.parts.given.lock().push(elements);
        Ok(memory.start.expose_provenance())
    }

    /// Refuses further access to what was attached at `address`. Its memory is freed with the
    /// window, since an access may be under way.
    pub fn detach(&self, address: usize) -> Result<()> {
        self.parts
            .inner
            .detach(std::ptr::without_provenance(address))
    }

    /// The ranks that share it.
    pub fn group(&self) -> Group {
        self.parts.comm.group()
    }

    /// How it came by its memory.
    pub fn flavor(&self) -> Flavor {
        self.parts.inner.flavor()
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        self.parts.inner.info()
    }

    /// Takes the hints of `info` that it knows, and keeps its others.
    pub fn set_info(&self, info: &Info) {
        self.parts.inner.set_info(info);
    }

    /// A rank's elements, which are none if this process does not share their memory.
    pub fn as_ptr(&self, rank: usize) -> Result<*mut [T]> {
        let Region { start, len } = self.parts.inner.shared_memory(rank.into())?.region;
        Ok(std::ptr::slice_from_raw_parts_mut(
            start.cast(),
            len / size_of::<T>(),
        ))
    }

    /// Copies from this rank's elements, or in a shared window from any rank's, with no epoch.
    pub fn load(
        &self,
        mut room: impl Room<Item = T>,
        (rank, offset): (usize, usize),
    ) -> Result<()> {
        let room = room.buffer_mut()?;
        self.parts.inner.sync();
        room.copy_from(self.near(rank, offset, room.as_buffer())?.as_buffer());
        Ok(())
    }

    /// The opposite of [`load`](Self::load).
    pub fn store(&self, data: impl Data<Item = T>, (rank, offset): (usize, usize)) -> Result<()> {
        let data = data.buffer()?;
        self.near(rank, offset, data)?.copy_from(data);
        self.parts.inner.sync();
        Ok(())
    }

    /// A copy of this rank's elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let rank = self.parts.comm.rank();
        let mut copy = zeroed_vec(self.as_ptr(rank)?.len())?;
        self.load(&mut copy, (rank, 0)).map(|()| copy)
    }

    /// As many elements of a rank's memory as `model` has.
    fn near(&self, rank: usize, offset: usize, model: Buffer<'_>) -> Result<BufferMut<'_>> {
        let (all, count) = (self.as_ptr(rank)?, count_of::<T>(model));
        let len = all.len();
        ensure!(
            offset <= len && count <= len - offset,
            RmaRange,
            "{count} elements from {offset} are not among the {len} of rank {rank} that are in reach"
        );
        let first = all.cast::<T>().wrapping_add(offset);
        // SAFETY: the elements are in the window, where any bits may be written.
        Ok(unsafe { BufferMut::new(first.cast(), count, T::datatype()) })
    }

    /// Returns once every rank has called it, and frees the window, even if a rank has failed.
    pub fn close(self) -> Result<()> {
        self.end().map(drop)
    }

    /// Closes a window that [`create`](Self::create) made, and returns its elements.
    pub fn into_vec(self) -> Result<Vec<T>> {
        let is_created = self.flavor() == Flavor::Create;
        let elements = self.end()?.pop().filter(|_| is_created);
        elements.ok_or_else(|| error!(RmaFlavor, "the window was not made of a vector"))
    }

    fn end(self) -> Result<Vec<Vec<T>>> {
        // Past this, every living rank has given its window up, and so can start no access.
        self.parts.comm.agree(0)?;
        let closed = self.parts.inner.close();
        let Parts { inner, given, .. } = ManuallyDrop::into_inner(self.parts);
        drop(inner);
        closed.map(|()| given.into_inner())
    }
}

fn region<T>(elements: &mut Vec<T>) -> Region {
    Region {
        start: elements.as_mut_ptr().cast(),
        len: elements.len() * size_of::<T>(),
    }
}

/// How many `T`s a buffer holds, whatever its layout.
#[inline(always)]
fn count_of<T: AnyBits>(buffer: Buffer<'_>) -> usize {
    match std::ptr::eq(buffer.datatype(), T::datatype()) {
        true => buffer.count(),
        false => buffer.len().checked_div(T::datatype().size()).unwrap_or(0),
    }
}

impl<T> std::fmt::Debug for Window<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a window of {:?}", self.parts.comm)
    }
}
