//! The constructors of datatypes.

use methane_datatype::{Distributed, Distribution, Order, Recipe};

use crate::prelude::*;

/// `MPI_Type_contiguous`.
pub fn contiguous(
    Count(count): Count,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    publish(Datatype::contiguous(count, oldtype)?, newtype, large)
}

/// `MPI_Type_vector`.
pub fn vector(
    Count(count): Count,
    length: usize,
    stride: isize,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    publish(
        Datatype::vector(count, length, stride, oldtype)?,
        newtype,
        large,
    )
}

/// `MPI_Type_create_hvector`, `MPI_Type_hvector`.
pub fn hvector(
    Count(count): Count,
    length: usize,
    stride: isize,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    publish(
        Datatype::hvector(count, length, stride, oldtype)?,
        newtype,
        large,
    )
}

/// `MPI_Type_indexed`.
pub fn indexed(
    Count(count): Count,
    lengths: Array,
    displacements: Array,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    let recipe = Recipe::Indexed {
        lengths: lengths.read(count)?,
        displacements: displacements.read(count)?,
        child: Datatype::clone(oldtype),
    };
    publish(Datatype::new(recipe)?, newtype, large)
}

/// `MPI_Type_create_hindexed`, `MPI_Type_hindexed`.
pub fn hindexed(
    Count(count): Count,
    lengths: Array,
    displacements: Array,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    let recipe = Recipe::Hindexed {
        lengths: lengths.read(count)?,
        displacements: displacements.read(count)?,
        child: Datatype::clone(oldtype),
    };
    publish(Datatype::new(recipe)?, newtype, large)
}

/// `MPI_Type_create_indexed_block`.
pub fn indexed_block(
    Count(count): Count,
    length: usize,
    displacements: Array,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    publish(
        Datatype::indexed_block(length, &displacements.read(count)?, oldtype)?,
        newtype,
        large,
    )
}

/// `MPI_Type_create_hindexed_block`.
pub fn hindexed_block(
    Count(count): Count,
    length: usize,
    displacements: Array,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    publish(
        Datatype::hindexed_block(length, &displacements.read(count)?, oldtype)?,
        newtype,
        large,
    )
}

/// `MPI_Type_create_struct`, `MPI_Type_struct`.
pub fn structure(
    Count(count): Count,
    lengths: Array,
    displacements: Array,
    types: Array,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    let recipe = Recipe::Struct {
        lengths: lengths.read(count)?,
        displacements: displacements.read(count)?,
        children: types
            .read::<&Type>(count)?
            .into_iter()
            .map(|child| Datatype::clone(child))
            .collect(),
    };
    publish(Datatype::new(recipe)?, newtype, large)
}

/// `MPI_Type_create_subarray`.
pub fn subarray(
    ndims: isize,
    sizes: Array,
    subsizes: Array,
    starts: Array,
    order: i32,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    let ndims = dimension_count(ndims)?;
    let (sizes, subsizes, starts) = (
        sizes.read(ndims)?,
        subsizes.read(ndims)?,
        starts.read(ndims)?,
    );
    let datatype = Datatype::subarray(&sizes, &subsizes, &starts, order_of(order)?, oldtype)?;
    publish(datatype, newtype, large)
}

/// `MPI_Type_create_darray`.
pub fn darray(
    size: usize,
    rank: usize,
    ndims: isize,
    gsizes: Array,
    distribs: Array,
    dargs: Array,
    psizes: Array,
    order: i32,
    oldtype: &Type,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    let ndims = dimension_count(ndims)?;
    let (gsizes, psizes) = (gsizes.read(ndims)?, psizes.read(ndims)?);
    let (distribs, dargs) = (distribs.read(ndims)?, dargs.read::<i32>(ndims)?);
    let dimension = |axis: usize| {
        Ok(Distributed {
            size: gsizes[axis],
            distribution: distribution_of(distribs[axis])?,
            block: (dargs[axis] != abi().distribute_dflt_darg).then_some(dargs[axis] as isize),
            processes: psizes[axis],
        })
    };
    let dimensions = (0..ndims).map(dimension).collect::<Result<Vec<_>>>()?;
    publish(
        Datatype::darray(size, rank, &dimensions, order_of(order)?, oldtype)?,
        newtype,
        large,
    )
}

/// `MPI_Type_create_resized`.
pub fn resized(
    oldtype: &Type,
    lb: isize,
    extent: isize,
    newtype: New<Type>,
    large: bool,
) -> Result<()> {
    publish(oldtype.resized(lb, extent)?, newtype, large)
}

/// Gives a type its handle. Its label says which twin made it, since its contents differ by that.
fn publish(datatype: Datatype, newtype: New<Type>, large: bool) -> Result<()> {
    datatype.set_label(large.into());
    newtype.set(datatype)?;
    Ok(())
}

pub(super) fn has_large_counts(datatype: &Datatype) -> bool {
    datatype.label() != 0
}

fn dimension_count(ndims: isize) -> Result<usize> {
    ensure!(ndims > 0, Dims, "ndims is {ndims}, but must be positive");
    Ok(ndims as usize)
}

pub(super) fn order_value(order: Order) -> i32 {
    match order {
        Order::C => abi().order_c,
        Order::Fortran => abi().order_fortran,
    }
}

fn order_of(value: i32) -> Result<Order, Error> {
    let found = [Order::C, Order::Fortran]
        .into_iter()
        .find(|&order| order_value(order) == value);
    found.ok_or_else(|| {
        error!(
            Arg,
            "order is {value}, not MPI_ORDER_C or MPI_ORDER_FORTRAN"
        )
    })
}

pub(super) fn distribution_value(distribution: Distribution) -> i32 {
    match distribution {
        Distribution::Block => abi().distribute_block,
        Distribution::Cyclic => abi().distribute_cyclic,
        Distribution::None => abi().distribute_none,
    }
}

fn distribution_of(value: i32) -> Result<Distribution, Error> {
    let all = [
        Distribution::Block,
        Distribution::Cyclic,
        Distribution::None,
    ];
    let found = all
        .into_iter()
        .find(|&distribution| distribution_value(distribution) == value);
    found.ok_or_else(|| {
        error!(
            Arg,
            "a distribution is {value}, not an MPI_DISTRIBUTE_ constant"
        )
    })
}
