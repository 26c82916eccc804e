//! What is behind an `MPI_Datatype`.

use std::ops::Deref;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use methane_datatype::{Datatype, Predefined};
use methane_mpir::{Error, Result, ensure, error};

use crate::arguments::{Argument, Name};
use crate::handles::{Handle, Kind, Object};
use crate::{Raw, abi};

/// A datatype, committed or not. A parameter of type `&Datatype` takes only a committed one.
pub struct Type {
    datatype: Datatype,
    committed: AtomicBool,
    /// The handle's leases, and one for the user until it is freed.
    holders: AtomicUsize,
    freed: AtomicBool,
}

// SAFETY: the only type of this kind.
unsafe impl Object for Type {
    const KIND: Kind = Kind::Datatype;
}

impl Type {
    /// The handle of a predefined datatype, if the ABI has one.
    pub fn handle_of(predefined: Predefined) -> Option<Raw> {
        abi().named(predefined.name())
    }

    /// A new handle for a datatype, ready for communication.
    pub fn insert_committed(datatype: &Datatype) -> Result<Raw> {
        let handle = Handle::insert(Self::from(datatype.clone()))?;
        handle.commit();
        Ok(handle.raw())
    }

    /// The datatype of a live handle, if it is allowed in communication.
    #[inline(always)]
    pub fn committed<'a>(raw: Raw) -> Option<&'a Datatype> {
        let found = Handle::<Self>::find(raw)?.object();
        found.is_committed().then_some(&found.datatype)
    }

    /// Why there is [none](Self::committed).
    #[cold]
    pub fn refusal(raw: Raw, name: Name) -> Error {
        match Handle::<Self>::find(raw) {
            Some(_) => error!(Type, "{name} has not been committed"),
            None => Self::KIND.invalid(raw, name),
        }
    }

    /// Allows it in communication.
    pub fn commit(&self) {
        self.committed.store(true, Relaxed);
    }

    /// Whether it is allowed in communication.
    #[inline(always)]
    pub fn is_committed(&self) -> bool {
        self.committed.load(Relaxed)
    }
}

impl From<Datatype> for Type {
    fn from(datatype: Datatype) -> Self {
        Self {
            datatype,
            committed: AtomicBool::new(false),
            holders: AtomicUsize::new(1),
            freed: AtomicBool::new(false),
        }
    }
}

/// Keeps a datatype's handle live after `MPI_Type_free`, for a user's function that is still to be
/// called with it. A predefined handle is never freed, so its count never reaches zero.
pub(crate) struct Lease(Raw);

impl Lease {
    pub fn new(raw: Raw) -> Self {
        if let Some(handle) = Handle::<Type>::find(raw) {
            handle.holders.fetch_add(1, Relaxed);
        }
        Self(raw)
    }

    /// Takes over the user's own hold, which can be given up only once.
    pub fn from_user(handle: Handle<Type>) -> Result<Self> {
        let was_freed = handle.freed.swap(true, Relaxed);
        ensure!(!was_freed, Type, "the datatype has already been freed");
        Ok(Self(handle.raw()))
    }

    pub fn raw(&self) -> Raw {
        self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(handle) = Handle::<Type>::find(self.0)
            && handle.holders.fetch_sub(1, AcqRel) == 1
        {
            drop(handle.retire());
        }
    }
}

impl Deref for Type {
    type Target = Datatype;

    #[inline(always)]
    fn deref(&self) -> &Datatype {
        &self.datatype
    }
}

impl Argument<i64> for &Datatype {
    #[inline(always)]
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        let raw = Raw::new(value);
        Type::committed(raw).ok_or_else(|| Type::refusal(raw, name))
    }
}

pub(super) fn predefine() {
    for &predefined in Predefined::ALL {
        if let Some(raw) = Type::handle_of(predefined) {
            let handle = Handle::predefine(raw, Type::from(Datatype::of(predefined).clone()));
            handle.commit();
            handle.annex().set_name(predefined.name());
        }
    }
}
