//! One-sided communication.
//!
//! Other ranks may change a window's memory at any moment, so there is never a reference to it:
//! even its own rank copies elements in and out. Every such copy is an atomic update, so accesses
//! that overlap, which C leaves undefined, take effect one after the other.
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

use methane_mpir::device::Region;
use methane_mpir::{error, rma};
use parking_lot::{Mutex, MutexGuard};

pub use access::{Epoch, Target};
pub use methane_mpir::rma::{Flavor, Lock};

use crate::data::{clear_padding, zeroed_vec};
use crate::watch::call;
use crate::{AnyBits, Comm, Data, Destination, Group, Info, Result, Room};
use access::Copying;

/// Elements that the ranks of a group open to each other. All ranks make it and
/// [`close`](Self::close) it together; one that is merely dropped stays open, and is leaked.
#[must_use = "a window that is not closed is leaked"]
pub struct Window<T> {
    /// Never dropped while another rank might still reach the memory.
    parts: ManuallyDrop<Parts<T>>,
    copying: Copying,
}

struct Parts<T> {
    inner: rma::Window,
    /// Only closing is agreed on it, so no other call of a peer can pass for its close.
    comm: Comm,
    /// The vectors that it was given. They go after `inner`.
    given: Mutex<Vec<Vec<T>>>,
    /// For each rank, held during a load or a store: a process has only one epoch to it at a time.
    turns: Vec<Mutex<()>>,
}

impl<T: AnyBits> Window<T> {
    /// A window on `len` new elements at this rank, which are zero. This is the fastest kind.
    pub fn allocate(comm: &Comm, len: usize) -> Result<Self> {
        call!("Window::allocate");
        let bytes = len.saturating_mul(size_of::<T>());
        Self::new(comm, |comm| {
            rma::Window::allocate(comm, bytes, size_of::<T>(), &Info::new())
        })
    }

    /// As [`allocate`](Self::allocate), among the ranks of one node, each of which has
    /// [pointers](Self::as_ptr) to all ranks' elements, end to end.
    pub fn allocate_shared(comm: &Comm, len: usize) -> Result<Self> {
        call!("Window::allocate_shared");
        let bytes = len.saturating_mul(size_of::<T>());
        Self::new(comm, |comm| {
            rma::Window::allocate_shared(comm, bytes, size_of::<T>(), &Info::new())
        })
    }

    /// A window on these elements, which [`into_vec`](Self::into_vec) gives back.
    pub fn create(comm: &Comm, mut elements: Vec<T>) -> Result<Self> {
        call!("Window::create");
        let (memory, unit) = (region(&mut elements)?, size_of::<T>());
        // If this rank fails, others may have succeeded, and know where the elements are.
        let elements = ManuallyDrop::new(elements);
        // SAFETY: the elements are freed only after the window, and any bits are a `T`.
        let window = Self::new(comm, |comm| unsafe {
            rma::Window::create(comm, memory, unit, &Info::new())
        })?;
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
        call!("Window::dynamic");
        Self::new(comm, |comm| rma::Window::dynamic(comm, &Info::new()))
    }

    /// The window is made last, since a failure after that would leave the other ranks waiting.
    fn new(
        comm: &Comm,
        make: impl FnOnce(&methane_mpir::Comm) -> Result<rma::Window>,
    ) -> Result<Self> {
        let own = comm.live()?.dup()?;
        let parts = ManuallyDrop::new(Parts {
            inner: make(&comm.inner)?,
            comm: Comm::new(own),
            given: Mutex::default(),
            turns: (0..comm.size()).map(|_| Mutex::new(())).collect(),
        });
        let copying = Copying::Atomic;
        Ok(Self { parts, copying })
    }

    /// Opens elements to the other ranks of a dynamic window, and returns the address of the first.
    pub fn attach(&self, mut elements: Vec<T>) -> Result<usize> {
        let memory = region(&mut elements)?;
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

    /// Makes this rank's puts, gets, loads and stores plain copies from now on, as they are in C.
    /// That saves an atomic instruction or, where the target's memory is not mapped, a second copy.
    ///
    /// # Safety
    /// None of them meets another access to the same element, by any rank, unless both only read.
    ///
    /// ```
    /// methane::run(|world| {
    ///     let mut window = methane::window::Window::allocate(world, 1)?;
    ///     // SAFETY: each element has one writer, and is read only after the fence.
    ///     unsafe { window.assume_no_races() };
    ///     let next = (world.rank() + 1) % world.size();
    ///     window.fence(|epoch| epoch.put(&next, (next, 0)))?;
    ///     assert_eq!(window.to_vec()?, [world.rank()]);
    ///     window.close()
    /// })?;
    /// # Ok::<(), methane::Error>(())
    /// ```
    pub unsafe fn assume_no_races(&mut self) {
        self.copying = Copying::Plain;
    }

    /// Fills the room from a rank's elements, in an epoch of its own with a shared
    /// [`lock`](Self::lock). Threads that load from or store to one rank take turns. It is an error
    /// while any other epoch to that rank is open.
    pub fn load<'t>(
        &self,
        room: impl Room<Item = T>,
        target: impl Into<Target<'t, T>>,
    ) -> Result<()> {
        let target = target.into();
        let _turn = self.take_turn(target.rank);
        self.lock(target.rank, Lock::Shared, |epoch| epoch.get(room, target))
    }

    /// The opposite of [`load`](Self::load).
    pub fn store<'t>(
        &self,
        data: impl Data<Item = T>,
        target: impl Into<Target<'t, T>>,
    ) -> Result<()> {
        let target = target.into();
        let _turn = self.take_turn(target.rank);
        self.lock(target.rank, Lock::Shared, |epoch| epoch.put(data, target))
    }

    fn take_turn(&self, target: Destination) -> Option<MutexGuard<'_, ()>> {
        match target {
            Destination::Rank(rank) => self.parts.turns.get(rank).map(Mutex::lock),
            Destination::Null => None,
        }
    }

    /// A copy of this rank's elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let rank = self.parts.comm.rank();
        let mut copy = zeroed_vec(self.as_ptr(rank)?.len())?;
        self.load(&mut copy, (rank, 0)).map(|()| copy)
    }

    /// Returns once every rank has called it, and frees the window, even if a rank has failed.
    pub fn close(self) -> Result<()> {
        call!("Window::close");
        self.end().map(drop)
    }

    /// Closes a window that [`create`](Self::create) made, and returns its elements.
    pub fn into_vec(self) -> Result<Vec<T>> {
        call!("Window::into_vec");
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

/// The memory of elements that are to be opened. A rank that takes them for another type, or
/// misses their start, reads their padding too.
fn region<T: AnyBits>(elements: &mut Vec<T>) -> Result<Region> {
    clear_padding(elements)?;
    Ok(Region {
        start: elements.as_mut_ptr().cast(),
        len: elements.len() * size_of::<T>(),
    })
}

impl<T> std::fmt::Debug for Window<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a window of {:?}", self.parts.comm)
    }
}
