//! Array sections that are not contiguous.
//!
//! MPI treats one as if its elements were in a row. A call whose end is seen here works on such a
//! copy. For the others, the section's layout becomes a datatype.

use crate::Conversion::*;
use crate::c::{self, Raised, check, refuse_buffer};
use crate::deferred;
use crate::frame::{Frame, Word, word};
use crate::layout::{Axis, Descriptor, Layout};

/// A section's elements in a row, aligned for any of them.
pub struct Packed {
    layout: Layout,
    elements: Vec<u128>,
    is_written: bool,
}

impl Packed {
    /// What is to be written is copied too, since the call may leave some of it alone.
    fn new(layout: Layout, is_written: bool) -> Self {
        let mut elements = Vec::<u128>::with_capacity(layout.size().div_ceil(size_of::<u128>()));
        // SAFETY: the section is an argument of the current call, and there is room.
        unsafe { layout.copy(elements.as_mut_ptr().cast(), false) };
        Self {
            layout,
            elements,
            is_written,
        }
    }

    /// Hands the results back, at the end of the operation.
    pub fn finish(mut self) {
        if self.is_written {
            // SAFETY: the standard has the program keep the section alive until now.
            unsafe { self.layout.copy(self.elements.as_mut_ptr().cast(), true) };
        }
    }
}

pub fn convert(frame: &mut Frame, index: usize) -> Result<Word, Raised> {
    let section = Descriptor::of(frame.given[index]);
    if section.is_contiguous() {
        return Ok(section.base());
    }
    let (conversion, layout) = (frame.conversions[index], section.layout());
    if conversion == SectionContiguous {
        let message = format!("argument {} must be a contiguous array", index + 1);
        return Err(refuse_buffer(frame, message));
    }
    if conversion == SectionTyped {
        describe(frame, index, &layout)?;
        return Ok(layout.base);
    }
    let is_written = matches!(conversion, SectionWritten | SectionWrittenLater);
    let mut packed = Packed::new(layout, is_written);
    let address = word(packed.elements.as_mut_ptr());
    match conversion {
        SectionRead | SectionWritten => frame.afterwards(|_| packed.finish()),
        _ => deferred::keep(frame, packed),
    }
    Ok(address)
}

/// Replaces the count and datatype after a section with one datatype that steps over its gaps.
fn describe(frame: &mut Frame, index: usize, layout: &Layout) -> Result<(), Raised> {
    // The C call takes no elements as they are, and refuses a negative number of them.
    let Ok(count @ 1..) = usize::try_from(frame.words[index + 1]) else {
        return Ok(());
    };
    let datatype = frame.words[index + 2] as i32;
    let (block, size) = (layout.block, layout.size());
    let Some(extent) = tile_extent(datatype)?.filter(|&extent| block.is_multiple_of(extent)) else {
        let message = format!(
            "the datatype does not divide the array section's contiguous runs of {block} bytes"
        );
        return Err(refuse_buffer(frame, message));
    };
    if count > size / extent {
        let message = format!(
            "count is {count}, but the array section holds {}",
            size / extent
        );
        return Err(refuse_buffer(frame, message));
    }
    let within_block = Axis {
        steps: block / extent,
        stride: extent as isize,
    };
    let axes = [&[within_block], &*layout.axes].concat();
    frame.words[index + 1] = 1;
    frame.words[index + 2] = first_elements(frame, count, datatype, &axes)? as Word;
    Ok(())
}

/// The extent of a datatype whose data lies between its start and the start of the next.
fn tile_extent(datatype: i32) -> Result<Option<usize>, Raised> {
    let (mut lower, mut extent, mut first, mut reach) = (0, 0, 0, 0);
    check(c::PMPI_Type_get_extent(datatype, &mut lower, &mut extent))?;
    check(c::PMPI_Type_get_true_extent(
        datatype, &mut first, &mut reach,
    ))?;
    Ok((extent > 0 && first >= 0 && first + reach <= extent).then_some(extent as usize))
}

/// A datatype for the first `count` elements along `axes`: some whole steps of the slowest, then
/// some of the next, and so on.
fn first_elements(
    frame: &mut Frame,
    mut count: usize,
    element: i32,
    axes: &[Axis],
) -> Result<i32, Raised> {
    let (mut steps, mut step) = (Vec::new(), (element, 1));
    for axis in axes {
        steps.push(step);
        step = (
            vector(frame, axis.steps, axis, step.0)?,
            step.1 * axis.steps,
        );
    }
    let (mut parts, mut offsets, mut offset) = (Vec::new(), Vec::new(), 0);
    for (axis, &(step, elements)) in axes.iter().zip(&steps).rev() {
        let whole = count / elements;
        if whole > 0 {
            parts.push(vector(frame, whole, axis, step)?);
            offsets.push(offset);
        }
        offset += whole as isize * axis.stride;
        count %= elements;
    }
    let ones = vec![1; parts.len()];
    let (lengths, offsets, types) = (ones.as_ptr(), offsets.as_ptr(), parts.as_ptr());
    // SAFETY: the three arrays have this length.
    let mut all = temporary(frame, |new| unsafe {
        c::PMPI_Type_create_struct_c(parts.len(), lengths, offsets, types, new)
    })?;
    check(c::PMPI_Type_commit(&mut all))?;
    Ok(all)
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
