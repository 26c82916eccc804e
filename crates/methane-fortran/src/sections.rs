//! Array sections that are not contiguous. Only MPICH's `mpi_f08` passes any.
//!
//! MPI treats one as if its elements were in a row. Most calls work on such a copy. For the others,
//! the section's layout becomes a datatype.

use std::array;
use std::ops::Range;

use crate::Conversion::*;
use crate::c::{Raised, refuse_buffer};
use crate::datatypes;
use crate::deferred::Kept;
use crate::frame::{Frame, Word, word};
use crate::layout::{Descriptor, Layout};

/// A section's elements in a row, aligned for any of them. The standard has the program keep the
/// section alive while its operation uses it, which is the only time that either is copied.
pub struct Packed {
    layout: Layout,
    elements: Vec<u128>,
    /// What the elements were when they were last copied either way, if the call may write them.
    /// Only what differs is handed back, since the program or another operation may be using the
    /// rest. A result that does not differ is in the section already.
    original: Option<Vec<u8>>,
}

impl Packed {
    fn new(layout: Layout, is_written: bool) -> Self {
        Self {
            elements: Vec::with_capacity(layout.size().div_ceil(size_of::<u128>())),
            original: is_written.then(|| Vec::with_capacity(layout.size())),
            layout,
        }
    }

    fn start(&mut self) -> *mut u8 {
        self.elements.as_mut_ptr().cast()
    }

    /// What is to be written is copied too, since the call may read it or leave some of it alone.
    pub fn take_in(&mut self) {
        let (start, size) = (self.start(), self.layout.size());
        self.layout.for_each_block(taking_in(start));
        if let Some(original) = &mut self.original {
            // SAFETY: both have room for the section.
            unsafe { start.copy_to_nonoverlapping(original.as_mut_ptr(), size) };
        }
    }

    pub fn take_in_part(&mut self, bytes: Range<usize>) {
        let start = self.start();
        self.layout.for_each_piece(bytes, taking_in(start));
    }

    /// Hands the results back, at the end of the operation.
    pub fn hand_back(&mut self) {
        let start = self.start();
        if let Some(original) = &mut self.original {
            let visit = handing_back(start, original.as_mut_ptr(), self.layout.element);
            self.layout.for_each_block(visit);
        }
    }

    pub fn hand_back_part(&mut self, bytes: Range<usize>) {
        let start = self.start();
        if let Some(original) = &mut self.original {
            let visit = handing_back(start, original.as_mut_ptr(), self.layout.element);
            self.layout.for_each_piece(bytes, visit);
        }
    }
}

/// The visitor with which a [`Packed`] fills its elements.
fn taking_in(elements: *mut u8) -> impl Fn(*mut u8, Range<usize>) {
    #[inline(always)]
    move |place, bytes| {
        // SAFETY: the section is alive, and there is room.
        unsafe { place.copy_to_nonoverlapping(elements.add(bytes.start), bytes.end - bytes.start) }
    }
}

/// The visitor with which it hands back what has changed. No store spans two elements, since
/// another thread may be writing one of them.
fn handing_back(new: *mut u8, old: *mut u8, element: usize) -> impl Fn(*mut u8, Range<usize>) {
    #[inline(always)]
    move |place, Range { start, end }| {
        // SAFETY: the section is alive, and both copies have been filled.
        unsafe {
            let (new, old) = (new.add(start), old.add(start));
            match (element | start | (end - start)).is_multiple_of(4) {
                true => merge::<4>(place, new, old, end - start),
                false => merge::<1>(place, new, old, end - start),
            }
        }
    }
}

/// Stores the bytes of `new` that differ from `old` in both `place` and `old`, `N` at a time.
///
/// # Safety
/// Each has `length` bytes, which is a multiple of `N`.
#[inline(always)]
unsafe fn merge<const N: usize>(place: *mut u8, new: *mut u8, old: *mut u8, length: usize) {
    for unit in 0..length / N {
        // SAFETY: the caller's promise.
        unsafe {
            let [place, new, old] = [place, new, old].map(|it| it.cast::<[u8; N]>().add(unit));
            let new = new.read();
            let old = old.replace(new);
            if new != old {
                let now = place.read();
                let pick = |at: usize| if new[at] == old[at] { now[at] } else { new[at] };
                place.write(array::from_fn(pick));
            }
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
        SectionPersistent => frame.copies.push(Kept::new(packed, Vec::new())),
        SectionPartitioned => {
            let partitions = datatypes::partitions(frame, packed.layout.size())?;
            frame.copies.push(Kept::new(packed, partitions));
        }
        SectionNonblocking => {
            let mut kept = Kept::new(packed, Vec::new());
            kept.start();
            frame.copies.push(kept);
        }
        _ => {
            packed.take_in();
            frame.afterwards(move |_| packed.hand_back());
        }
    }
    Ok(address)
}
