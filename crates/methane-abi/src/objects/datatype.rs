//! What is behind an `MPI_Datatype`.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use methane_datatype::{Datatype, Predefined};
use methane_mpir::{Error, Result, error};

use crate::arguments::{Argument, Name, convert};
use crate::handles::{Handle, Kind, Object};
use crate::{Raw, abi};

/// A datatype, committed or not. A parameter of type `&Datatype` takes only a committed one.
pub struct Type {
    datatype: Datatype,
    committed: AtomicBool,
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
        let committed = AtomicBool::new(false);
        Self {
            datatype,
            committed,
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
        #[cold]
        fn uncommitted(name: Name) -> Error {
            error!(Type, "{name} has not been committed")
        }
        let found: &Type = convert(value, name)?;
        if found.is_committed() {
            Ok(found)
        } else {
            Err(uncommitted(name))
        }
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
