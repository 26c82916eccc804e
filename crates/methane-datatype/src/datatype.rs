//! A datatype and its measures.

use std::sync::Arc;

use crate::predefined::Form;
use crate::{Error, Predefined, Result};

/// Where the data of an element lies in memory, and what it is made of.
#[derive(Clone, Debug)]
pub struct Datatype {
    size: usize,
    extent: isize,
    true_lower_bound: isize,
    /// The largest count whose packed form is the memory itself.
    dense_count: usize,
    predefined: Predefined,
    _derived: Option<Arc<()>>,
}

static PREDEFINED: [Datatype; Predefined::ALL.len()] = {
    let mut table = [const { Datatype::named(Predefined::Byte) }; Predefined::ALL.len()];
    let mut index = 0;
    while index < table.len() {
        let named = Datatype::named(Predefined::ALL[index]);
        std::mem::forget(std::mem::replace(&mut table[index], named));
        index += 1;
    }
    table
};

impl Datatype {
    const fn named(predefined: Predefined) -> Self {
        let (size, span) = (predefined.size(), predefined.true_extent());
        let extent = span.next_multiple_of(predefined.alignment());
        Self {
            size,
            extent: extent as isize,
            true_lower_bound: 0,
            dense_count: if size == extent {
                usize::MAX
            } else {
                (size == span) as usize
            },
            predefined,
            _derived: None,
        }
    }

    /// The datatype of a predefined type.
    #[inline]
    pub const fn of(predefined: Predefined) -> &'static Self {
        &PREDEFINED[predefined as usize]
    }

    /// Which predefined type this is, if it is one.
    #[inline]
    pub fn predefined(&self) -> Option<Predefined> {
        Some(self.predefined)
    }

    /// The one predefined type that all the data has, if there is one.
    #[inline]
    pub fn basic(&self) -> Option<Predefined> {
        Some(self.predefined)
    }

    /// The bytes of data in one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The distance from one element to the next.
    #[inline]
    pub fn extent(&self) -> isize {
        self.extent
    }

    /// Where an element begins, relative to its address.
    pub fn lower_bound(&self) -> isize {
        0
    }

    /// The displacement of the lowest byte of data.
    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.true_lower_bound
    }

    /// The bytes from the lowest byte of data to the highest.
    pub fn true_extent(&self) -> isize {
        self.predefined.true_extent() as isize
    }

    /// Whether the packed form of `count` elements is their memory, from the true lower bound.
    #[inline]
    pub fn is_contiguous(&self, count: usize) -> bool {
        count <= self.dense_count
    }

    /// The bytes of data in `count` elements.
    #[inline]
    pub fn packed_size(&self, count: usize) -> Result<usize> {
        match count.checked_mul(self.size) {
            Some(bytes) if isize::try_from(bytes).is_ok() => Ok(bytes),
            _ => Err(Error::Overflow),
        }
    }

    /// The displacements between which the data of `count` elements lies.
    pub fn span(&self, count: usize) -> Result<std::ops::Range<isize>> {
        if self.packed_size(count)? == 0 {
            return Ok(0..0);
        }
        let last = (count as i128 - 1) * self.extent as i128;
        let start = self.true_lower_bound as i128 + last.min(0);
        let len = self.true_extent() as i128 + last.abs();
        let fit = |value: i128| isize::try_from(value).map_err(|_| Error::Overflow);
        fit(len)?;
        Ok(fit(start)?..fit(start + len)?)
    }

    /// The displacement of a packed byte.
    pub(crate) fn locate(&self, offset: usize) -> isize {
        let (element, within) = (offset / self.size, offset % self.size);
        let padding = match self.predefined.form() {
            Form::Both(value, _) if within >= value.size() => {
                self.true_extent() - self.size as isize
            }
            _ => 0,
        };
        element as isize * self.extent + within as isize + padding
    }
}
