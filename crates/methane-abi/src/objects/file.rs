//! What is behind an `MPI_File`, and the constants that go with one.

use methane_io::{File, Mode, Whence};
use methane_mpir::{Result, ensure, error};

use crate::abi;
use crate::arguments::{Argument, Name, ToC};
use crate::handles::{Kind, Object};

// SAFETY: the only type of this kind.
unsafe impl Object for File {
    const KIND: Kind = Kind::File;
}

fn mode_bits() -> [(Mode, i64); 9] {
    [
        (Mode::READ_ONLY, abi().mode_rdonly),
        (Mode::WRITE_ONLY, abi().mode_wronly),
        (Mode::READ_WRITE, abi().mode_rdwr),
        (Mode::CREATE, abi().mode_create),
        (Mode::EXCLUSIVE, abi().mode_excl),
        (Mode::DELETE_ON_CLOSE, abi().mode_delete_on_close),
        (Mode::UNIQUE_OPEN, abi().mode_unique_open),
        (Mode::SEQUENTIAL, abi().mode_sequential),
        (Mode::APPEND, abi().mode_append),
    ]
    .map(|(flag, bit)| (flag, bit.into()))
}

impl Argument<i64> for Mode {
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        let given = mode_bits().into_iter().filter(|(_, bit)| value & bit != 0);
        let mode: Self = given.map(|(flag, _)| flag).collect();
        let unknown = value & !mode.to_c();
        ensure!(
            unknown == 0,
            Amode,
            "{name} has the bits {unknown:#x}, which are no file mode"
        );
        Ok(mode)
    }
}

impl ToC for Mode {
    fn to_c(self) -> i64 {
        let set = mode_bits()
            .into_iter()
            .filter(|&(flag, _)| self.contains(flag));
        set.map(|(_, bit)| bit).sum()
    }
}

impl Argument<i64> for Whence {
    unsafe fn convert(value: i64, name: Name) -> Result<Self> {
        match value {
            _ if value == abi().seek_set.into() => Ok(Self::Start),
            _ if value == abi().seek_cur.into() => Ok(Self::Current),
            _ if value == abi().seek_end.into() => Ok(Self::End),
            _ => Err(error!(
                Arg,
                "{name} is {value}, and not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END"
            )),
        }
    }
}
