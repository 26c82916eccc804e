//! Puts, gets and atomic updates.

use std::marker::PhantomData;

use methane_datatype::{Buffer, BufferMut, Op, PredefinedOp};
use methane_mpir::rma::{self, Access};
use methane_mpir::{Destination, error};

use crate::data::zeroed;
use crate::reduction::{Integer, Number, Reduction};
use crate::watch::call;
use crate::{AnyBits, Data, Layout, Result, Room, Scope, Scoped};

/// The elements that an access touches: `(rank, offset)` for a row as long as the buffer, or
/// `(rank, offset, &layout)`. Offsets count elements.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a, T> {
    pub(super) rank: Destination,
    offset: usize,
    layout: Option<&'a Layout<T>>,
}

impl<T, D: Into<Destination>> From<(D, usize)> for Target<'_, T> {
    #[inline(always)]
    fn from((rank, offset): (D, usize)) -> Self {
        let (rank, layout) = (rank.into(), None);
        Self {
            rank,
            offset,
            layout,
        }
    }
}

impl<'a, T, D: Into<Destination>> From<(D, usize, &'a Layout<T>)> for Target<'a, T> {
    fn from((rank, offset, layout): (D, usize, &'a Layout<T>)) -> Self {
        let (rank, layout) = (rank.into(), Some(layout));
        Self {
            rank,
            offset,
            layout,
        }
    }
}

impl<'a, T: AnyBits> Target<'a, T> {
    /// The target of an access whose buffer is `model`.
    #[inline(always)]
    fn like(self, model: Buffer<'_>) -> Result<rma::Target<'a>> {
        let Self {
            rank,
            offset,
            layout,
        } = self;
        let far = |_| error!(RmaRange, "the offset {offset} is beyond any window");
        Ok(rma::Target {
            rank,
            displacement: offset.try_into().map_err(far)?,
            count: layout.map_or_else(|| count_of::<T>(model), |_| 1),
            datatype: layout.map_or_else(|| T::datatype(), |layout| &layout.datatype),
        })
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

/// What puts and gets are made of.
#[derive(Clone, Copy)]
pub(super) enum Copying {
    /// Updates. Those of one rank's memory exclude each other, whatever their route and epoch, so
    /// that no two can race.
    Atomic,
    /// Plain copies, which the program has promised do not race.
    Plain,
}

impl Copying {
    #[inline(always)]
    fn put(self, data: Buffer<'_>) -> Access<'_> {
        call!("Epoch::put");
        let (op, result) = (Op::of(PredefinedOp::Replace), None);
        match self {
            Self::Atomic => Access::Accumulate { data, op, result },
            Self::Plain => Access::Put(data),
        }
    }

    #[inline(always)]
    fn get(self, room: BufferMut<'_>) -> Access<'_> {
        call!("Epoch::get");
        let (data, op, result) = (Buffer::empty(), Op::of(PredefinedOp::NoOp), Some(room));
        match self {
            Self::Atomic => Access::Accumulate { data, op, result },
            Self::Plain => Access::Get(room),
        }
    }
}

/// Accesses a window, on buffers that outlive the epoch. A vector that is moved in is freed only
/// when the epoch ends, unless a request gives it back.
#[derive(Clone, Copy)]
pub struct Epoch<'s, 'env: 's, T> {
    scope: Scope<'s, 'env>,
    window: &'s rma::Window,
    copying: Copying,
    element: PhantomData<fn(T) -> T>,
}

impl<'s, 'env, T: AnyBits> Epoch<'s, 'env, T> {
    /// The caller settles the window before the scope ends.
    pub(super) fn new(scope: Scope<'s, 'env>, window: &'s rma::Window, copying: Copying) -> Self {
        let element = PhantomData;
        Self {
            scope,
            window,
            copying,
            element,
        }
    }

    /// Stores the data at the target.
    pub fn put<'t, D>(self, data: D, target: impl Into<Target<'t, T>>) -> Result<()>
    where
        D: Data<Item = T> + 's,
    {
        call!("Epoch::put");
        self.scope.lend(data, |data| {
            let data = D::buffer(data)?;
            let target = target.into().like(data)?;
            // SAFETY: the scope keeps the data until the window has settled.
            unsafe { self.window.access(self.copying.put(data), target) }
        })
    }

    /// Fills the room from the target, by the end of the epoch.
    pub fn get<'t, R>(self, room: R, target: impl Into<Target<'t, T>>) -> Result<()>
    where
        R: Room<Item = T> + 's,
    {
        call!("Epoch::get");
        self.scope.lend(room, |room| {
            let room = room.buffer_mut()?;
            let target = target.into().like(room.as_buffer())?;
            // SAFETY: the scope keeps the room until the window has settled.
            unsafe { self.window.access(self.copying.get(room), target) }
        })
    }

    /// As [`put`](Self::put), with a request that gives the data back within the epoch.
    pub fn iput<'t, D>(self, data: D, target: impl Into<Target<'t, T>>) -> Result<Scoped<'s, D>>
    where
        D: Data<Item = T> + 's,
    {
        call!("Epoch::iput");
        self.scope.start(data, None, |data| {
            let data = D::buffer(data)?;
            let target = target.into().like(data)?;
            // SAFETY: the scope keeps the data.
            unsafe { self.window.request(self.copying.put(data), target) }
        })
    }

    /// As [`get`](Self::get), with a request that gives the filled room back within the epoch.
    pub fn iget<'t, R>(self, room: R, target: impl Into<Target<'t, T>>) -> Result<Scoped<'s, R>>
    where
        R: Room<Item = T> + 's,
    {
        call!("Epoch::iget");
        self.scope.start(room, None, |room| {
            let room = room.buffer_mut()?;
            let target = target.into().like(room.as_buffer())?;
            // SAFETY: the scope keeps the room.
            unsafe { self.window.request(self.copying.get(room), target) }
        })
    }

    /// Completes the accesses so far to a locked rank, there as well as here.
    pub fn flush(self, rank: usize) -> Result<()> {
        call!("Epoch::flush");
        self.window.flush(rank.into())
    }

    /// As [`flush`](Self::flush), for every rank. It takes the errors of all open epochs.
    pub fn flush_all(self) -> Result<()> {
        call!("Epoch::flush_all");
        self.window.flush_all()
    }
}

/// Updates that are atomic in any window. They take named operations, and not closures.
impl<'s, T: Number> Epoch<'s, '_, T> {
    /// Combines the data into the target.
    pub fn accumulate<'t, D: Data<Item = T> + 's>(
        self,
        data: D,
        target: impl Into<Target<'t, T>>,
        op: impl Reduction<T>,
    ) -> Result<()> {
        call!("Epoch::accumulate");
        self.scope.lend(data, |data| {
            let (data, op, result) = (D::buffer(data)?, &*op.into_op(), None);
            let target = target.into().like(data)?;
            // SAFETY: the scope keeps the data until the window has settled.
            unsafe {
                self.window
                    .access(Access::Accumulate { data, op, result }, target)
            }
        })
    }

    /// As [`accumulate`](Self::accumulate), and waits until `result` has what the target held.
    pub fn get_accumulate<'t>(
        self,
        data: impl Data<Item = T>,
        result: impl Room<Item = T>,
        target: impl Into<Target<'t, T>>,
        op: impl Reduction<T>,
    ) -> Result<()> {
        call!("Epoch::get_accumulate");
        self.fetch(data, result, target.into(), &op.into_op())
    }

    /// Combines a value into one element, and returns what that was.
    pub fn fetch_and_op<'t>(
        self,
        value: T,
        target: impl Into<Target<'t, T>>,
        op: impl Reduction<T>,
    ) -> Result<T> {
        call!("Epoch::fetch_and_op");
        self.fetch_one(value, target.into(), &op.into_op())
    }

    /// Replaces one element, and returns what it was.
    pub fn swap<'t>(self, value: T, target: impl Into<Target<'t, T>>) -> Result<T> {
        call!("Epoch::swap");
        self.fetch_one(value, target.into(), &Op::REPLACE)
    }

    /// Returns one element.
    pub fn read<'t>(self, target: impl Into<Target<'t, T>>) -> Result<T> {
        call!("Epoch::read");
        self.fetch_one(zeroed(), target.into(), &Op::NO_OP)
    }

    /// Replaces one element if it is `expected`, and returns what it was.
    pub fn compare_and_swap<'t>(
        self,
        expected: T,
        value: T,
        target: impl Into<Target<'t, T>>,
    ) -> Result<T>
    where
        T: Integer,
    {
        call!("Epoch::compare_and_swap");
        let (expected, value, mut old) = (&[expected], &[value], [zeroed()]);
        let mut room = &mut old;
        let (value, compare, result) = (value.buffer()?, expected.buffer()?, room.buffer_mut()?);
        let swap = Access::CompareAndSwap {
            value,
            compare,
            result,
        };
        perform(self.window, swap, target.into().like(value)?).map(|()| old[0])
    }

    fn fetch_one(self, value: T, target: Target<'_, T>, op: &Op) -> Result<T> {
        let mut old = [zeroed()];
        self.fetch(&[value], &mut old, target, op).map(|()| old[0])
    }

    fn fetch(
        self,
        data: impl Data,
        mut result: impl Room,
        target: Target<'_, T>,
        op: &Op,
    ) -> Result<()> {
        let (data, result) = (data.buffer()?, Some(result.buffer_mut()?));
        perform(
            self.window,
            Access::Accumulate { data, op, result },
            target.like(data)?,
        )
    }
}

/// Makes an access, and waits until its buffers are free.
fn perform(window: &rma::Window, access: Access<'_>, target: rma::Target<'_>) -> Result<()> {
    let rank = target.rank;
    // SAFETY: the buffers are borrowed until the access is complete here.
    unsafe { window.access(access, target) }?;
    window.complete_locally(rank)
}
