//! Views: the part of a file that a rank sees, and the unit in which it counts.

use methane_datatype::{Datatype, Predefined};
use methane_mpir::{Result, ensure};

use crate::Representation;
use crate::layout::{LIMIT, Layout};

/// Where a new view starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Displacement {
    /// So many bytes into the file.
    Bytes(u64),
    /// At the shared pointer. A sequential file takes this, and no other file does.
    Current,
}

/// A rank's view of a file.
pub struct View {
    /// The bytes before its start.
    pub displacement: u64,
    /// The unit of offsets and pointers.
    pub etype: Datatype,
    /// The pattern that repeats from the displacement.
    pub filetype: Datatype,
    /// The form of numbers in the file.
    pub representation: Representation,
    pub(crate) layout: Layout,
    /// The bytes of an etype in the file, which are some.
    pub(crate) unit: usize,
}

impl View {
    pub(crate) fn new(
        displacement: u64,
        etype: &Datatype,
        filetype: &Datatype,
        representation: Representation,
    ) -> Result<Self> {
        ensure!(
            displacement <= LIMIT as u64,
            Arg,
            "the displacement {displacement} lies beyond any file"
        );
        let (unit, tile) = (
            representation.lay_out(etype)?.size(),
            representation.lay_out(filetype)?,
        );
        ensure!(unit > 0, Type, "the etype has no data");
        ensure!(
            tile.size() % unit == 0,
            Type,
            "a filetype of {} bytes is not made of etypes of {unit}",
            tile.size()
        );
        Ok(Self {
            displacement,
            etype: etype.clone(),
            filetype: filetype.clone(),
            representation,
            layout: Layout::new(displacement as usize, &tile)?,
            unit,
        })
    }

    /// The view of a file that has just been opened.
    pub(crate) fn of_bytes() -> Result<Self> {
        let byte = Datatype::of(Predefined::Byte);
        Self::new(0, byte, byte, Representation::Native)
    }

    /// The byte of the file at which the etype at `offset` starts.
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        let positions = self
            .layout
            .positions((offset as usize).saturating_mul(self.unit), 1)?;
        Ok(if positions.is_empty() {
            self.displacement
        } else {
            self.layout.offset(positions.start) as u64
        })
    }

    /// The extent of a datatype in the file.
    pub fn extent_of(&self, datatype: &Datatype) -> Result<isize> {
        Ok(self.representation.lay_out(datatype)?.extent())
    }

    /// The offset of the first etype that starts after the last byte of a file of `size` bytes.
    pub(crate) fn end(&self, size: usize) -> usize {
        if self.layout.is_empty() {
            0
        } else {
            self.layout.position(size, &(0..LIMIT)).div_ceil(self.unit)
        }
    }
}
