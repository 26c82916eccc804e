//! The caller's statuses, in any ABI's layout.
//!
//! A status is an array of `int`s, the same in C and in Fortran. Beside the three public ones, two
//! hold the number of bytes and whether the operation was cancelled, as in MPICH.

use methane_mpir::{Outcome, Result, Source, Status, ensure};

use super::{Argument, Name, null_pointer};
use crate::entry::Pointer;
use crate::errors::{Failure, Owner};
use crate::{Raw, abi};

/// A status that is really there.
#[derive(Clone, Copy)]
pub struct StatusRef(*mut i32);

impl StatusRef {
    /// Room for a status of any ABI.
    pub const BLANK: [i32; 8] = [0; 8];

    /// A view of a status of our own, to hand to a callback. It is not used after `words` goes.
    pub fn of(words: &mut [i32; 8]) -> Self {
        Self(words.as_mut_ptr())
    }

    /// Its address.
    pub fn as_ptr(self) -> *mut i32 {
        self.0
    }

    /// The `int` at an index such as `abi().f_tag`.
    #[inline(always)]
    pub fn field(self, index: i32) -> i32 {
        assert!((0..abi().f_status_size).contains(&index));
        // SAFETY: the index is within a status.
        unsafe { self.0.add(index as usize).read() }
    }

    /// Sets the `int` at an index such as `abi().f_tag`.
    #[inline(always)]
    pub fn set_field(self, index: i32, value: i32) {
        assert!((0..abi().f_status_size).contains(&index));
        // SAFETY: the index is within a status.
        unsafe { self.0.add(index as usize).write(value) }
    }

    /// The number of bytes transferred.
    pub fn bytes(self) -> usize {
        let [low, high] = [0, 1].map(|index| self.field(hidden() + index) as u32 as usize);
        low | (high >> 1) << 32
    }

    /// Whether the operation was cancelled.
    pub fn is_cancelled(self) -> bool {
        self.field(hidden() + 1) & 1 != 0
    }

    /// Sets both of the hidden values.
    #[inline(always)]
    pub fn set_outcome(self, bytes: usize, cancelled: bool) {
        self.set_field(hidden(), bytes as i32);
        self.set_field(
            hidden() + 1,
            ((bytes >> 32) << 1) as i32 | i32::from(cancelled),
        );
    }

    /// Sets the number of bytes transferred.
    pub fn set_bytes(self, bytes: usize) {
        self.set_outcome(bytes, self.is_cancelled());
    }

    /// Copies every field of another status.
    pub fn copy_from(self, other: Self) {
        for index in 0..abi().f_status_size {
            self.set_field(index, other.field(index));
        }
    }
}

/// The index of the hidden fields: before the public ones, or else after them.
#[inline(always)]
fn hidden() -> i32 {
    if abi().f_source == 0 { 3 } else { 0 }
}

impl Argument<Pointer> for StatusRef {
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        // SAFETY: the caller's promise.
        let status = unsafe { StatusOut::convert(pointer, name) }?.get();
        status.ok_or_else(|| methane_mpir::error!(Arg, "{name} cannot be MPI_STATUS_IGNORE"))
    }
}

/// A status to fill in, or `MPI_STATUS_IGNORE`.
#[derive(Clone, Copy)]
pub struct StatusOut(*mut i32);

impl StatusOut {
    /// `MPI_STATUS_IGNORE`
    pub const IGNORE: Self = Self(std::ptr::null_mut());

    /// The status, unless it is ignored.
    #[inline(always)]
    pub fn get(self) -> Option<StatusRef> {
        (!self.0.is_null()).then_some(StatusRef(self.0))
    }

    /// Fills in all but the error field, which only calls on several requests set.
    #[inline(always)]
    pub fn set(self, status: &Status) {
        let Some(out) = self.get() else { return };
        let source = match status.source {
            Source::Rank(rank) => rank as i32,
            Source::Any => abi().any_source,
            Source::Null => abi().proc_null,
        };
        out.set_field(abi().f_source, source);
        out.set_field(
            abi().f_tag,
            status.tag.map_or(abi().any_tag, |tag| tag.get() as i32),
        );
        out.set_outcome(status.bytes, status.cancelled);
    }

    /// Sets the error field.
    #[inline]
    pub fn set_error(self, code: i32) {
        if let Some(out) = self.get() {
            out.set_field(abi().f_error, code);
        }
    }

    /// Makes it the status of a null or inactive request.
    #[inline]
    pub fn set_empty(self) {
        self.set(&Status::EMPTY);
        self.set_error(abi().success);
    }

    /// Fills it in from an outcome, whose error goes to the communicator that the outcome names.
    #[inline(always)]
    pub fn report(self, outcome: Outcome) -> Result<(), Failure> {
        self.set(&outcome.status);
        outcome.result.map_err(|error| match outcome.cookie {
            0 => error.into(),
            cookie => Failure::from(error).on(Owner::of_cookie(cookie)),
        })
    }
}

impl From<StatusRef> for StatusOut {
    fn from(status: StatusRef) -> Self {
        Self(status.0)
    }
}

impl Argument<Pointer> for StatusOut {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        match pointer.address {
            address if Raw::at(address) == abi().status_ignore => Ok(Self::IGNORE),
            address if address.is_null() => Err(null_pointer(name)),
            address => Ok(Self(address.cast())),
        }
    }
}

/// An array of statuses to fill in, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct Statuses(*mut i32, Name);

impl Statuses {
    /// Whether it is `MPI_STATUSES_IGNORE`.
    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        Raw::at(self.0.cast()) == abi().statuses_ignore
    }

    /// Checks that it can have `length` elements, and gives the way to each.
    #[inline(always)]
    pub fn first(self, length: usize) -> Result<impl Fn(usize) -> StatusOut + Copy> {
        let Self(start, name) = self;
        let ignored = self.is_ignored();
        ensure!(
            ignored || length == 0 || !start.is_null(),
            Arg,
            "{name} is a null pointer"
        );
        let (start, stride) = match ignored {
            true => (StatusOut::IGNORE.0, 0),
            false => (start, abi().f_status_size as usize),
        };
        Ok(move |index| {
            assert!(index < length);
            StatusOut(start.wrapping_add(index * stride))
        })
    }
}

impl Argument<Pointer> for Statuses {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self> {
        Ok(Self(pointer.address.cast(), name))
    }
}
