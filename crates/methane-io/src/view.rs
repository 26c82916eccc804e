//! Views: the part of a file that a rank sees, and the unit in which it counts.

use methane_datatype::{Datatype, Predefined};
use methane_mpir::{Result, ensure};

use crate::layout::{LIMIT, Layout};
use crate::{Mode, Representation};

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
        mode: Mode,
    ) -> Result<Self> {
        ensure!(
            displacement <= LIMIT as u64,
            Arg,
            "the displacement {displacement} lies beyond any file"
        );
        let element = lay_out("etype", etype, &representation, mode)?;
        let (unit, tile) = (
            element.size(),
            lay_out("filetype", filetype, &representation, mode)?,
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
    pub(crate) fn of_bytes(mode: Mode) -> Result<Self> {
        let byte = Datatype::of(Predefined::Byte);
        Self::new(0, byte, byte, Representation::Native, mode)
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

/// One of a view's types as it lies in the file, if it keeps the standard's rules. Programs know
/// the class of a breach as `MPI_ERR_IO`.
fn lay_out(
    role: &str,
    datatype: &Datatype,
    representation: &Representation,
    mode: Mode,
) -> Result<Datatype> {
    let laid = representation.lay_out(datatype)?;
    let mut previous = 0..0;
    for (at, len) in laid.runs(1, 0) {
        ensure!(
            at >= previous.start,
            Io,
            "the {role}'s displacements may not fall, and {at} is below {}",
            previous.start
        );
        ensure!(
            at >= previous.end || mode.contains(Mode::READ_ONLY),
            Io,
            "the {role} overlaps itself at byte {at}, and the file is open for writing"
        );
        previous = at..at + len as isize;
    }
    Ok(laid)
}
