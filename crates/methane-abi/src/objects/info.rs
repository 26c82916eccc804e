//! What is behind an `MPI_Info`.

use std::sync::{LazyLock, Mutex, MutexGuard};

use methane_mpir::{Info, Result};

use crate::arguments::{Argument, Name, convert};
use crate::handles::{Handle, Kind, Object};
use crate::{abi, lock, runtime};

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

    /// The longest key. `MPI_MAX_INFO_KEY` counts the terminator, but for MPICH's 255.
    pub fn key_limit() -> usize {
        match abi().max_info_key as usize {
            255 => 255,
            room => room - 1,
        }
    }

    /// What `MPI_INFO_ENV` can say before MPI is initialised.
    pub fn environment() -> Info {
        static FIRST_SEEN: LazyLock<Info> = LazyLock::new(read_environment);
        FIRST_SEEN.clone()
    }
}

/// A program has room only for the keys and values of its ABI, so longer hints are left out.
impl From<Info> for InfoObject {
    fn from(info: Info) -> Self {
        let fits = |(key, value): &(&str, &str)| {
            key.len() <= Self::key_limit() && value.len() <= abi().max_info_val as usize
        };
        Self(Mutex::new(info.iter().filter(fits).collect()))
    }
}

impl Argument<i64> for Info {
    #[inline]
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        let found: Option<Handle<InfoObject>> = convert(value, name)?;
        Ok(found.map_or_else(Info::new, |info| info.hints().clone()))
    }
}

pub(super) fn predefine() {
    Handle::predefine(abi().info_env, InfoObject::from(InfoObject::environment()));
}

fn read_environment() -> Info {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let directory = std::env::current_dir().unwrap_or_default();
    let hints = [
        ("command", words.next().unwrap_or_default()),
        ("argv", Vec::from_iter(words).join(" ")),
        ("host", runtime::host_name()),
        ("arch", std::env::consts::ARCH.to_owned()),
        ("wdir", directory.display().to_string()),
        (
            "mpi_initial_errhandler",
            crate::errors::initial_name().to_owned(),
        ),
    ];
    let fits = |value: &String| (1..abi().max_info_val as usize).contains(&value.len());
    hints.into_iter().filter(|(_, value)| fits(value)).collect()
}
