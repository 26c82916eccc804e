//! Decoding a datatype: the constructor that made it, and the arguments that it was given.

use methane_datatype::{Argument as Value, Combiner, Recipe};

use super::constructors::{distribution_value, has_large_counts, order_value};
use super::kinds;
use crate::prelude::*;

/// `MPI_Type_get_envelope`.
pub fn type_get_envelope(
    datatype: &Type,
    integers: Out,
    addresses: Out,
    large_counts: Option<Out>,
    datatypes: Out,
    combiner: Out,
    large: bool,
) -> Result<()> {
    ensure!(
        !large || large_counts.is_some(),
        Arg,
        "num_large_counts is a null pointer"
    );
    let contents = Contents::of(datatype, large)?;
    integers.try_set(contents.integers.len())?;
    addresses.try_set(contents.addresses.len())?;
    datatypes.try_set(contents.children.len())?;
    if let Some(large_counts) = large_counts {
        large_counts.set(contents.large_counts.len());
    }
    combiner.set(
        datatype
            .recipe()
            .map_or(abi().combiner_named, combiner_value),
    );
    Ok(())
}

/// `MPI_Type_get_contents`.
pub fn type_get_contents(
    datatype: &Type,
    max_integers: usize,
    max_addresses: usize,
    max_large_counts: usize,
    max_datatypes: usize,
    integers: Array,
    addresses: Array,
    large_counts: Array,
    datatypes: Array,
    large: bool,
) -> Result<()> {
    ensure!(
        datatype.recipe().is_some(),
        Type,
        "{:?} is predefined, and has no contents",
        **datatype
    );
    let contents = Contents::of(datatype, large)?;
    for (what, room, needed) in [
        ("integers", max_integers, contents.integers.len()),
        ("addresses", max_addresses, contents.addresses.len()),
        (
            "large_counts",
            max_large_counts,
            contents.large_counts.len(),
        ),
        ("datatypes", max_datatypes, contents.children.len()),
    ] {
        ensure!(
            needed <= room,
            Arg,
            "max_{what} is {room}, but the datatype has {needed}"
        );
    }
    integers.write(contents.integers)?;
    addresses.write(contents.addresses)?;
    large_counts.write(contents.large_counts)?;
    for (out, child) in datatypes
        .elements(contents.children.len())?
        .zip(contents.children)
    {
        out.set(handle_for(child)?);
    }
    Ok(())
}

/// The arguments of a constructor, sorted into the arrays that C gets them in.
#[derive(Default)]
struct Contents<'a> {
    integers: Vec<isize>,
    addresses: Vec<isize>,
    large_counts: Vec<isize>,
    children: &'a [Datatype],
}

impl<'a> Contents<'a> {
    fn of(datatype: &'a Datatype, caller_takes_large: bool) -> Result<Self> {
        let (Some(recipe), large) = (datatype.recipe(), has_large_counts(datatype)) else {
            return Ok(Self::default());
        };
        ensure!(
            caller_takes_large || !large,
            Type,
            "a datatype made by a large-count call must be decoded by one"
        );
        let mut contents = Self {
            children: recipe.children(),
            ..Self::default()
        };
        for value in recipe.arguments() {
            contents.push(value, large);
        }
        Ok(contents)
    }

    fn push(&mut self, value: Value, large: bool) {
        let constant = match value {
            Value::Count(value) | Value::Address(value) if large => {
                return self.large_counts.push(value);
            }
            Value::Address(value) => return self.addresses.push(value),
            Value::Count(value) | Value::Integer(value) => return self.integers.push(value),
            Value::Order(order) => order_value(order),
            Value::Distribution(distribution) => distribution_value(distribution),
            Value::DefaultBlock => abi().distribute_dflt_darg,
            Value::Undefined => abi().undefined,
        };
        self.integers.push(constant as isize);
    }
}

/// The lasting handle of a predefined type, or else a new one for the caller to free.
pub(crate) fn handle_for(child: &Datatype) -> Result<Raw> {
    match child.predefined().and_then(Type::handle_of) {
        Some(raw) => Ok(raw),
        None if kinds::is_kind(child) => kinds::handle_of(child),
        None => Ok(Type::insert_committed(child)?),
    }
}

fn combiner_value(recipe: &Recipe) -> i32 {
    match recipe.combiner() {
        Combiner::Dup => abi().combiner_dup,
        Combiner::Contiguous => abi().combiner_contiguous,
        Combiner::Vector => abi().combiner_vector,
        Combiner::Hvector => abi().combiner_hvector,
        Combiner::Indexed => abi().combiner_indexed,
        Combiner::Hindexed => abi().combiner_hindexed,
        Combiner::IndexedBlock => abi().combiner_indexed_block,
        Combiner::HindexedBlock => abi().combiner_hindexed_block,
        Combiner::Struct => abi().combiner_struct,
        Combiner::Subarray => abi().combiner_subarray,
        Combiner::Darray => abi().combiner_darray,
        Combiner::Resized => abi().combiner_resized,
        Combiner::F90Real => abi().combiner_f90_real,
        Combiner::F90Complex => abi().combiner_f90_complex,
        Combiner::F90Integer => abi().combiner_f90_integer,
    }
}
