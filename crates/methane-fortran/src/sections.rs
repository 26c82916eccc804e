//! Array sections that are not contiguous. Only MPICH's `mpi_f08` passes any.
//!
//! MPI treats one as if its elements were in a row. Most calls work on such a copy. For the others,
//! the section's layout becomes a datatype.

use std::ops::Range;

use crate::Conversion::*;
use crate::c::{Raised, refuse_buffer};
use crate::frame::{Frame, Word, word};
use crate::layout::{Descriptor, Layout};
use crate::{datatypes, deferred};

/// A section's elements in a row, aligned for any of them. The standard has the program keep the
/// section alive while its operation uses it, which is the only time that either is copied.
pub struct Packed {
    layout: Layout,
    elements: Vec<u128>,
    is_written: bool,
}

impl Packed {
    fn new(layout: Layout, is_written: bool) -> Self {
        Self {
            elements: Vec::with_capacity(layout.size().div_ceil(size_of::<u128>())),
            layout,
            is_written,
        }
    }

    fn start(&mut self) -> *mut u8 {
        self.elements.as_mut_ptr().cast()
    }

    /// What is to be written is copied too, since the call may leave some of it alone.
    pub fn take_in(&mut self) {
        let start = self.start();
        // SAFETY: the section is alive, and there is room.
        unsafe { self.layout.copy(start, false) };
    }

    pub fn take_in_part(&mut self, bytes: Range<usize>) {
        let start = self.start();
        // SAFETY: as in `take_in`.
        unsafe { self.layout.copy_part(start, bytes, false) };
    }

    /// Hands the results back, at the end of the operation.
    pub fn hand_back(&mut self) {
        let start = self.start();
        if self.is_written {
            // SAFETY: as in `take_in`.
            unsafe { self.layout.copy(start, true) };
        }
    }

    pub fn hand_back_part(&mut self, bytes: Range<usize>) {
        let start = self.start();
        if self.is_written {
            // SAFETY: as in `take_in`.
            unsafe { self.layout.copy_part(start, bytes, true) };
        }
    }
}

pub fn convert(frame: &mut Frame, index: usize) -> Result<Word, Raised> {
    let section = Descriptor::of(frame.given[index]);
    if section.is_contiguous() {
        return Ok(section.base());
    }
    let (parameter, layout) = (frame.parameters[index], section.layout());
    match parameter.conversion {
        SectionContiguous => {
            let message = format!("argument {} must be a contiguous array", index + 1);
            Err(refuse_buffer(frame, message))
        }
        SectionCounted => {
            datatypes::elements(frame, index, &layout)?;
            pack(frame, index, Packed::new(layout, parameter.is_written))
        }
        SectionTyped => datatypes::describe(frame, index, &layout).map(|()| layout.base),
        _ => pack(frame, index, Packed::new(layout, parameter.is_written)),
    }
}

fn pack(frame: &mut Frame, index: usize, mut packed: Packed) -> Result<Word, Raised> {
    let address = word(packed.start());
    match frame.parameters[index].conversion {
        SectionPersistent => deferred::keep(frame, packed, false, Vec::new()),
        SectionPartitioned => {
            let partitions = datatypes::partitions(frame, packed.layout.size())?;
            deferred::keep(frame, packed, false, partitions);
        }
        SectionNonblocking => {
            packed.take_in();
            deferred::keep(frame, packed, true, Vec::new());
        }
        _ => {
            packed.take_in();
            frame.afterwards(move |_| packed.hand_back());
        }
    }
    Ok(address)
}
