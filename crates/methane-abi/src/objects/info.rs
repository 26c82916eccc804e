//! What is behind an `MPI_Info`.

use std::sync::{Mutex, MutexGuard};

use methane_mpir::{Info, Result};

use crate::arguments::{Argument, Name, convert};
use crate::handles::{Handle, Kind, Object};
use crate::{abi, lock};

/// An info object. A parameter of type [`Info`] takes a copy of one, or nothing for the null handle.
pub struct InfoObject(Mutex<Info>);

// SAFETY: the only type of this kind.
unsafe impl Object for InfoObject {
    const KIND: Kind = Kind::Info;
}

impl InfoObject {
    /// Its hints.
    pub fn hints(&self) -> MutexGuard<'_, Info> {
        lock(&self.0)
    }
}

impl From<Info> for InfoObject {
    fn from(info: Info) -> Self {
        Self(Mutex::new(info))
    }
}

impl Argument<i64> for Info {
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        let found: Option<Handle<InfoObject>> = convert(value, name)?;
        Ok(found.map_or_else(Info::new, |info| info.hints().clone()))
    }
}

pub(super) fn predefine() {
    Handle::predefine(
        abi().info_env,
        InfoObject::from(crate::calls::info::environment()),
    );
}
