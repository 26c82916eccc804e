//! Predefined datatypes that are found by their properties: Fortran's kinds and sizes, and pairs.

use std::collections::BTreeMap;
use std::sync::Mutex;

use methane_datatype::{Category, Combiner, Predefined, Recipe};

use crate::prelude::*;

/// `MPI_Type_create_f90_real`.
pub fn f90_real(p: i32, r: i32, newtype: New<Type>) -> Result<()> {
    publish(
        Recipe::F90Real {
            precision: defined(p),
            range: defined(r),
        },
        newtype,
    )
}

/// `MPI_Type_create_f90_complex`.
pub fn f90_complex(p: i32, r: i32, newtype: New<Type>) -> Result<()> {
    publish(
        Recipe::F90Complex {
            precision: defined(p),
            range: defined(r),
        },
        newtype,
    )
}

/// `MPI_Type_create_f90_integer`.
pub fn f90_integer(range: i32, newtype: New<Type>) -> Result<()> {
    publish(Recipe::F90Integer { range }, newtype)
}

/// `MPI_Type_match_size`.
pub fn type_match_size(typeclass: i32, size: usize, datatype: New<Type>) -> Result<()> {
    let category = match typeclass {
        _ if typeclass == abi().typeclass_integer => Category::Integer,
        _ if typeclass == abi().typeclass_real => Category::Real,
        _ if typeclass == abi().typeclass_complex => Category::Complex,
        _ => {
            return Err(error!(
                Arg,
                "typeclass is {typeclass}, not an MPI_TYPECLASS_ constant"
            )
            .into());
        }
    };
    let found = Predefined::match_size(category, size).and_then(Type::handle_of);
    datatype.set_raw(found.ok_or_else(|| error!(Arg, "no {category:?} type has {size} bytes"))?);
    Ok(())
}

/// `MPI_Type_get_value_index`: only the named pairs can be reduced, so any other is null.
pub fn type_get_value_index(value: &Type, index: &Type, pair: New<Type>) -> Result<()> {
    let parts = value.predefined().zip(index.predefined());
    let found = parts.and_then(|(value, index)| Predefined::value_index(value, index));
    pair.set_raw(
        found
            .and_then(Type::handle_of)
            .unwrap_or(abi().datatype_null),
    );
    Ok(())
}

fn defined(value: i32) -> Option<i32> {
    (value != abi().undefined).then_some(value)
}

fn publish(recipe: Recipe, newtype: New<Type>) -> Result<()> {
    newtype.set_raw(handle_of(&Datatype::new(recipe)?)?);
    Ok(())
}

/// Whether it is the type of a Fortran kind, which has a recipe and yet counts as predefined.
pub(super) fn is_kind(datatype: &Datatype) -> bool {
    use Combiner::{F90Complex, F90Integer, F90Real};
    matches!(
        datatype.recipe().map(Recipe::combiner),
        Some(F90Real | F90Complex | F90Integer)
    )
}

/// The one handle of a kind. It is never freed, so equal requests must share it.
pub(super) fn handle_of(kind: &Datatype) -> Result<Raw> {
    static HANDLES: Mutex<BTreeMap<Vec<u8>, Raw>> = Mutex::new(BTreeMap::new());
    let (mut handles, key) = (crate::lock(&HANDLES), kind.encode());
    if let Some(&raw) = handles.get(&key) {
        return Ok(raw);
    }
    let raw = Type::insert_committed(kind)?;
    handles.insert(key, raw);
    Ok(raw)
}
