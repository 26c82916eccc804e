//! Access modes, and what each forbids.

use methane_mpir::{Result, ensure};

use crate::Direction;

bitflags::bitflags! {
    /// How a file is opened: one of the first three, and any of the rest.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Mode: u16 {
        /// For reading.
        const READ_ONLY = 1;
        /// For writing.
        const WRITE_ONLY = 1 << 1;
        /// For both.
        const READ_WRITE = 1 << 2;
        /// Makes the file if there is none. One that exists keeps its contents.
        const CREATE = 1 << 3;
        /// With `CREATE`, fails if the file exists.
        const EXCLUSIVE = 1 << 4;
        /// Deletes the file when it is closed.
        const DELETE_ON_CLOSE = 1 << 5;
        /// Promises that the file is open nowhere else.
        const UNIQUE_OPEN = 1 << 6;
        /// Allows access only at the shared pointer.
        const SEQUENTIAL = 1 << 7;
        /// Starts the pointers at the end of the file.
        const APPEND = 1 << 8;
    }
}

impl Mode {
    pub(crate) fn check(self) -> Result<()> {
        let access = self & (Self::READ_ONLY | Self::WRITE_ONLY | Self::READ_WRITE);
        let given = access.bits().count_ones();
        ensure!(
            given == 1,
            Amode,
            "the mode has {given} of read-only, write-only and read-write, and needs one"
        );
        ensure!(
            access != Self::READ_ONLY || !self.intersects(Self::CREATE | Self::EXCLUSIVE),
            Amode,
            "a read-only mode cannot also be to create, or exclusive"
        );
        ensure!(
            !self.contains(Self::READ_WRITE | Self::SEQUENTIAL),
            Amode,
            "a sequential mode cannot be for both reading and writing"
        );
        Ok(())
    }

    pub(crate) fn check_direction(self, direction: Direction) -> Result<()> {
        match direction {
            Direction::Read => ensure!(
                !self.contains(Self::WRITE_ONLY),
                Access,
                "the file was opened only for writing"
            ),
            Direction::Write => ensure!(
                !self.contains(Self::READ_ONLY),
                ReadOnly,
                "the file was opened only for reading"
            ),
        }
        Ok(())
    }

    pub(crate) fn check_random_access(self) -> Result<()> {
        ensure!(
            !self.contains(Self::SEQUENTIAL),
            UnsupportedOperation,
            "the file was opened as sequential, and is accessed only at its shared pointer"
        );
        Ok(())
    }
}
