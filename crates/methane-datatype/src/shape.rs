//! The algebra of type maps. Every constructor is some repeats, shifts, joins and resizes, and
//! each of those keeps the bounds of MPI 5.0, 5.1 and checks them for overflow.

use std::ops::Range;

use crate::plan::{Joiner, Plan};
use crate::predefined::Form;
use crate::{Error, Predefined, Result};

/// A type map, reduced to what is ever asked of it.
#[derive(Clone)]
pub(crate) struct Shape {
    pub(crate) plan: Plan,
    bounds: Bounds,
    /// The type of all the data, if there is data and it has one type.
    pub(crate) basic: Option<Predefined>,
    /// The number of basic elements. Neither this nor the next exceeds the size.
    pub(crate) elements: usize,
    pub(crate) external_size: usize,
}

#[derive(Clone, Copy, Default)]
struct Bounds {
    /// The lowest byte of data, and the end of the highest.
    data_start: Option<isize>,
    data_end: Option<isize>,
    /// The end of the highest part's padding.
    padded_end: Option<isize>,
    /// The outermost explicit bounds, which outrank the data and pass to enclosing types.
    lower_marker: Option<isize>,
    upper_marker: Option<isize>,
    /// A power of two, or zero.
    alignment: usize,
}

/// Out of line, or an error would be made and dropped at every check.
#[cold]
fn overflow() -> Error {
    Error::Overflow
}

/// `count` times `step` bytes.
#[inline]
pub(crate) fn scale(count: impl TryInto<isize>, step: isize) -> Result<isize> {
    let count = count.try_into().ok();
    count
        .and_then(|count| count.checked_mul(step))
        .ok_or_else(overflow)
}

impl Bounds {
    /// Those of copies at displacements from `lowest` to `highest`.
    #[inline(always)]
    fn spread(mut self, lowest: isize, highest: isize) -> Result<Self> {
        let shift = |bound: &mut Option<isize>, distance| {
            if let Some(bound) = bound {
                *bound = bound.checked_add(distance).ok_or_else(overflow)?;
            }
            Ok(())
        };
        shift(&mut self.data_start, lowest)?;
        shift(&mut self.lower_marker, lowest)?;
        shift(&mut self.data_end, highest)?;
        shift(&mut self.padded_end, highest)?;
        shift(&mut self.upper_marker, highest)?;
        self.checked()
    }

    #[inline(always)]
    fn union(self, other: Self) -> Self {
        Self {
            data_start: lowest(self.data_start, other.data_start),
            data_end: self.data_end.max(other.data_end),
            padded_end: self.padded_end.max(other.padded_end),
            lower_marker: lowest(self.lower_marker, other.lower_marker),
            upper_marker: self.upper_marker.max(other.upper_marker),
            alignment: self.alignment.max(other.alignment),
        }
    }

    /// As in MPICH, a bound with no marker comes from the data alone, and is zero if there is none.
    fn lower(&self) -> isize {
        self.lower_marker.or(self.data_start).unwrap_or(0)
    }

    /// The extent, or `None` if it or the true extent overflows.
    #[inline(always)]
    fn extent(&self) -> Option<isize> {
        self.data_end
            .unwrap_or(0)
            .checked_sub(self.data_start.unwrap_or(0))?;
        if let Some(upper) = self.upper_marker {
            return upper.checked_sub(self.lower());
        }
        let unpadded = self
            .data_end
            .max(self.padded_end)
            .unwrap_or(0)
            .checked_sub(self.lower())?;
        let padding = unpadded.wrapping_neg() & self.alignment.saturating_sub(1) as isize;
        let padded = unpadded.checked_add(padding)?;
        self.lower().checked_add(padded).and(Some(padded))
    }

    #[inline(always)]
    fn checked(self) -> Result<Self> {
        self.extent().and(Some(self)).ok_or_else(overflow)
    }
}

/// How many copies some blocks have, and the lowest and the highest displacement of any. `None` if
/// one of those overflows.
#[inline(always)]
fn reach(
    blocks: impl Iterator<Item = (usize, isize)>,
    unit: isize,
    extent: isize,
) -> Option<(usize, isize, isize)> {
    let (mut count, mut lowest, mut highest) = (0_usize, isize::MAX, isize::MIN);
    for (length, at) in blocks {
        let first = at.checked_mul(unit)?;
        let last = first.checked_add(isize::try_from(length - 1).ok()?.checked_mul(extent)?)?;
        let (low, high) = if extent < 0 {
            (last, first)
        } else {
            (first, last)
        };
        (lowest, highest) = (lowest.min(low), highest.max(high));
        count = count.saturating_add(length);
    }
    Some((count, lowest, highest))
}

fn lowest(a: Option<isize>, b: Option<isize>) -> Option<isize> {
    a.into_iter().chain(b).min()
}

impl Shape {
    pub(crate) fn empty() -> Self {
        Self {
            plan: Plan::run(0, 0),
            bounds: Bounds::default(),
            basic: None,
            elements: 0,
            external_size: 0,
        }
    }

    pub(crate) fn named(named: Predefined) -> Self {
        let end = named.true_extent() as isize;
        let (plan, elements) = match named.form() {
            Form::Marker => {
                let mut marker = Self::empty();
                marker.bounds.lower_marker = (named == Predefined::Lb).then_some(0);
                marker.bounds.upper_marker = (named == Predefined::Ub).then_some(0);
                return marker;
            }
            Form::One(_) | Form::Two(_) => (Plan::run(0, named.size()), 1),
            Form::Both(value, index) => {
                let mut joiner = Joiner::default();
                joiner.push(Plan::run(0, value.size()));
                joiner.push(Plan::run(end - index.size() as isize, index.size()));
                (joiner.finish(), 2)
            }
        };
        let bounds = Bounds {
            data_start: Some(0),
            data_end: Some(end),
            alignment: named.alignment(),
            ..Bounds::default()
        };
        Self {
            plan,
            bounds,
            basic: Some(named),
            elements,
            external_size: named.external_size(),
        }
    }

    /// Makes the padding count towards the extent of enclosing types, as it does in a C struct
    /// and in other MPIs. Programs expect an extent to cover those of its parts.
    pub(crate) fn pad(&mut self) {
        if self.size() > 0 && self.bounds.upper_marker.is_none() {
            self.bounds.padded_end = Some(self.lower_bound() + self.extent());
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.plan.size()
    }

    pub(crate) fn lower_bound(&self) -> isize {
        self.bounds.lower()
    }

    pub(crate) fn extent(&self) -> isize {
        self.bounds
            .extent()
            .expect("every operation checks the bounds that it makes")
    }

    /// The displacements between which the data lies.
    pub(crate) fn data(&self) -> Range<isize> {
        self.bounds.data_start.unwrap_or(0)..self.bounds.data_end.unwrap_or(0)
    }

    /// `count` copies, `stride` bytes apart.
    #[inline(always)]
    pub(crate) fn repeated(&self, count: usize, stride: isize) -> Result<Self> {
        if count == 0 {
            return Ok(Self::empty());
        }
        scale(count, self.size() as isize)?;
        let last = scale(count - 1, stride)?;
        let bounds = self.bounds.spread(last.min(0), last.max(0))?;
        Ok(self.copies(count, bounds, self.plan.repeated(count, stride)))
    }

    pub(crate) fn shifted(self, distance: isize) -> Result<Self> {
        let bounds = self.bounds.spread(distance, distance)?;
        Ok(Self {
            bounds,
            plan: self.plan.shifted(distance),
            ..self
        })
    }

    pub(crate) fn resized(mut self, lower_bound: isize, extent: isize) -> Result<Self> {
        self.bounds.padded_end = None;
        self.bounds.lower_marker = Some(lower_bound);
        self.bounds.upper_marker = Some(lower_bound.checked_add(extent).ok_or_else(overflow)?);
        Ok(self)
    }

    /// Blocks of so many copies in a row, each at a displacement in units of `unit` bytes. This is
    /// `repeated`, `shifted` and `joined` at once, since indexed types have millions of blocks.
    pub(crate) fn scattered(
        &self,
        blocks: impl Iterator<Item = (usize, isize)> + Clone,
        unit: isize,
    ) -> Result<Self> {
        let (size, extent) = (self.size(), self.extent());
        let mut joiner = Joiner::with_room(blocks.size_hint().0);
        let blocks = blocks.filter(|&(length, _)| length > 0);
        let (count, lowest, highest) = reach(blocks.clone(), unit, extent).ok_or_else(overflow)?;
        if count == 0 {
            return Ok(Self::empty());
        }
        scale(count, size as isize)?;
        // That also rules out an overflow in any distance within the plan.
        let bounds = self.bounds.spread(lowest, highest)?;
        if self.plan.run_count() == 1 && size as isize == extent {
            let start = self.data().start;
            joiner.push_runs(blocks.map(|(length, at)| (start + at * unit, length * size)));
        } else {
            for (length, at) in blocks {
                joiner.push(self.plan.repeated(length, extent).shifted(at * unit));
            }
        }
        Ok(self.copies(count, bounds, joiner.finish()))
    }

    #[inline(always)]
    fn copies(&self, count: usize, bounds: Bounds, plan: Plan) -> Self {
        Self {
            bounds,
            plan,
            basic: self.basic,
            elements: self.elements * count,
            external_size: self.external_size * count,
        }
    }

    /// The parts, one after another in packed order.
    pub(crate) fn joined(parts: &mut dyn Iterator<Item = Result<Self>>) -> Result<Self> {
        let (mut whole, mut size, mut joiner) = (Self::empty(), 0_isize, Joiner::default());
        for part in parts {
            let part = part?;
            if part.size() > 0 {
                whole.basic = part
                    .basic
                    .filter(|_| size == 0 || whole.basic == part.basic);
            }
            size = size
                .checked_add_unsigned(part.size())
                .ok_or_else(overflow)?;
            whole.bounds = whole.bounds.union(part.bounds).checked()?;
            whole.elements += part.elements;
            whole.external_size += part.external_size;
            joiner.push(part.plan);
        }
        Ok(Self {
            plan: joiner.finish(),
            ..whole
        })
    }
}
