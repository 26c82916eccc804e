//! Finding a predefined type by its properties, as Fortran's kinds and `MPI_SIZEOF` need.

use crate::Predefined::{self, *};
use crate::predefined::Form;
use crate::{Category, Error, Result};

/// The decimal precision and exponent range of each kind, and its real and complex types.
const FLOATING_KINDS: &[(i32, i32, [Predefined; 2])] = &[
    (6, 37, [Real4, Complex8]),
    (15, 307, [Real8, Complex16]),
    #[cfg(target_arch = "x86_64")]
    (18, 4931, [LongDouble, CLongDoubleComplex]),
    (33, 4931, [Real16, Complex32]),
];

/// The real and complex types of `selected_real_kind(precision, range)`.
pub(crate) fn floating_kind(precision: Option<i32>, range: Option<i32>) -> Result<[Predefined; 2]> {
    if precision.is_none() && range.is_none() {
        return Err(Error::Argument(
            "the precision and the range cannot both be undefined".into(),
        ));
    }
    let (precision, range) = (precision.unwrap_or(0), range.unwrap_or(0));
    let kind = FLOATING_KINDS
        .iter()
        .find(|kind| precision <= kind.0 && range <= kind.1);
    kind.map(|kind| kind.2).ok_or_else(|| {
        Error::Argument(format!(
            "no real kind has precision {precision} and range {range}"
        ))
    })
}

/// The type of `selected_int_kind(range)`.
pub(crate) fn integer_kind(range: i32) -> Result<Predefined> {
    let kinds = [
        (2, Integer1),
        (4, Integer2),
        (9, Integer4),
        (18, Integer8),
        (38, Integer16),
    ];
    let kind = kinds.into_iter().find(|kind| range <= kind.0);
    kind.map(|kind| kind.1)
        .ok_or_else(|| Error::Argument(format!("no integer kind has range {range}")))
}

impl Predefined {
    /// Fortran's type of a category and size, as `MPI_Type_match_size` finds it.
    pub fn match_size(category: Category, size: usize) -> Option<Self> {
        let candidates: &[Self] = match category {
            Category::Integer => &[Integer1, Integer2, Integer4, Integer8, Integer16],
            Category::Real => &[Real2, Real4, Real8, Real16],
            Category::Complex => &[Complex4, Complex8, Complex16, Complex32],
            Category::Logical => &[Logical1, Logical2, Logical4, Logical8, Logical16],
            _ => &[],
        };
        candidates
            .iter()
            .copied()
            .find(|candidate| candidate.size() == size)
    }

    /// The pair of a value and an index, as `MPI_Type_get_value_index` finds it.
    pub fn value_index(value: Self, index: Self) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|pair| pair.form() == Form::Both(value, index))
    }
}
