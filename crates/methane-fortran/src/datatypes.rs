//! Datatypes that step over the gaps of an array section, so that it can be used in place.

use std::ops::Range;

use crate::c::{self, Raised, check, refuse_buffer};
use crate::constants::MPI_BYTE;
use crate::frame::{Frame, Word};
use crate::layout::{Axis, Layout};

/// Where the data of a datatype lies.
#[derive(Default)]
struct Bounds {
    extent: isize,
    first: isize,
    reach: isize,
}

impl Bounds {
    fn of(datatype: i32) -> Result<Self, Raised> {
        let (mut lower, mut bounds) = (0, Self::default());
        let Self {
            extent,
            first,
            reach,
        } = &mut bounds;
        check(c::PMPI_Type_get_extent(datatype, &mut lower, extent))?;
        check(c::PMPI_Type_get_true_extent(datatype, first, reach))?;
        Ok(bounds)
    }

    /// Whether each element lies between its start and the start of the next.
    fn is_tile(&self) -> bool {
        self.extent > 0 && self.first >= 0 && self.first + self.reach <= self.extent
    }

    /// The bytes that some elements touch, which must be within a section of `size`.
    fn span(
        &self,
        frame: &Frame,
        elements: Range<i128>,
        size: usize,
    ) -> Result<Range<usize>, Raised> {
        let start_of = |element: i128| element * self.extent as i128 + self.first as i128;
        let (first, last) = (start_of(elements.start), start_of(elements.end - 1));
        let span = first.min(last)..first.max(last) + self.reach as i128;
        if span.start < 0 || span.end > size as i128 {
            let message =
                format!("the data spans bytes {span:?}, but the array section holds {size}");
            return Err(refuse_buffer(frame, message));
        }
        Ok(span.start as usize..span.end as usize)
    }
}

/// The members of a structure.
#[derive(Default)]
struct Members {
    lengths: Vec<usize>,
    offsets: Vec<isize>,
    datatypes: Vec<i32>,
}

impl Members {
    fn push(&mut self, length: usize, offset: isize, datatype: i32) {
        self.lengths.push(length);
        self.offsets.push(offset);
        self.datatypes.push(datatype);
    }

    fn commit(self, frame: &mut Frame) -> Result<i32, Raised> {
        let (lengths, offsets) = (self.lengths.as_ptr(), self.offsets.as_ptr());
        let (count, datatypes) = (self.lengths.len(), self.datatypes.as_ptr());
        // SAFETY: the three arrays have this length.
        let mut structure = temporary(frame, |new| unsafe {
            c::PMPI_Type_create_struct_c(count, lengths, offsets, datatypes, new)
        })?;
        check(c::PMPI_Type_commit(&mut structure))?;
        Ok(structure)
    }
}

/// The count and datatype after a section.
pub struct Elements {
    count: usize,
    datatype: i32,
    bounds: Bounds,
}

/// The elements that a call uses of a section, if they hold any data. They must lie within it.
pub fn elements(frame: &Frame, index: usize, layout: &Layout) -> Result<Option<Elements>, Raised> {
    // The C call takes no elements as they are, and refuses a negative number of them.
    let Ok(count @ 1..) = usize::try_from(frame.words[index + 1]) else {
        return Ok(None);
    };
    let datatype = frame.words[index + 2] as i32;
    let bounds = Bounds::of(datatype)?;
    if bounds.reach == 0 {
        return Ok(None);
    }
    bounds.span(frame, 0..count as i128, layout.size())?;
    Ok(Some(Elements {
        count,
        datatype,
        bounds,
    }))
}

/// Replaces the count and datatype after a section with one datatype.
pub fn describe(frame: &mut Frame, index: usize, layout: &Layout) -> Result<(), Raised> {
    let Some(Elements {
        count,
        datatype,
        bounds,
    }) = elements(frame, index, layout)?
    else {
        return Ok(());
    };
    let extent = bounds.extent as usize;
    let members = if bounds.is_tile() && layout.block.is_multiple_of(extent) {
        let within_block = Axis {
            steps: layout.block / extent,
            stride: bounds.extent,
        };
        let axes = [&[within_block], &*layout.axes].concat();
        first_elements(frame, count, datatype, &axes)?
    } else {
        piece_by_piece(count, datatype, layout)
    };
    frame.words[index + 1] = 1;
    frame.words[index + 2] = members.commit(frame)? as Word;
    Ok(())
}

/// The bytes of each partition of `(buffer, partitions, count, datatype)`, in a section of `size`.
pub fn partitions(frame: &Frame, size: usize) -> Result<Vec<Range<usize>>, Raised> {
    let (partitions, count) = (frame.words[1] as i128, frame.words[2] as i128);
    let bounds = Bounds::of(frame.words[3] as i32)?;
    if count <= 0 || bounds.reach == 0 {
        return Ok(Vec::new());
    }
    let span = |number| bounds.span(frame, number * count..(number + 1) * count, size);
    (0..partitions).map(span).collect()
}

/// The first `count` elements along `axes`: some whole steps of the slowest, then some of the next,
/// and so on. The cost does not depend on the count.
fn first_elements(
    frame: &mut Frame,
    mut count: usize,
    element: i32,
    axes: &[Axis],
) -> Result<Members, Raised> {
    let (mut steps, mut step) = (Vec::new(), (element, 1));
    for axis in axes {
        steps.push(step);
        step = (
            vector(frame, axis.steps, axis, step.0)?,
            step.1 * axis.steps,
        );
    }
    let (mut members, mut offset) = (Members::default(), 0);
    for (axis, &(step, elements)) in axes.iter().zip(&steps).rev() {
        let whole = count / elements;
        if whole > 0 {
            members.push(1, offset, vector(frame, whole, axis, step)?);
        }
        offset += whole as isize * axis.stride;
        count %= elements;
    }
    Ok(members)
}

/// Elements of any datatype, with a member for each piece that no gap interrupts.
fn piece_by_piece(count: usize, datatype: i32, layout: &Layout) -> Members {
    let mut members = Members::default();
    c::for_each_run(datatype, count, &mut |start, length, basic, size| {
        for (offset, bytes) in layout.pieces(start..start + length) {
            if bytes.len().is_multiple_of(size) {
                members.push(bytes.len() / size, offset, basic);
            } else {
                members.push(bytes.len(), offset, MPI_BYTE as i32);
            }
        }
    });
    members
}

fn vector(frame: &mut Frame, count: usize, axis: &Axis, step: i32) -> Result<i32, Raised> {
    temporary(frame, |new| {
        c::PMPI_Type_create_hvector_c(count, 1, axis.stride, step, new)
    })
}

/// A datatype that is freed after the call. The operation keeps it for as long as it needs to.
fn temporary(frame: &mut Frame, create: impl FnOnce(&mut i32) -> i32) -> Result<i32, Raised> {
    let mut datatype = 0;
    check(create(&mut datatype))?;
    frame.afterwards(move |_| {
        c::PMPI_Type_free(&mut { datatype });
    });
    Ok(datatype)
}
