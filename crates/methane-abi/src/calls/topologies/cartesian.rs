//! Cartesian topologies.

use methane_mpir::topology::{Axis, Grid, balance_dims};

use crate::prelude::*;

/// `MPI_Dims_create`.
pub fn dims_create(nodes: isize, ndims: isize, dims: Array) -> Result<()> {
    let natural = |name, value: isize| {
        usize::try_from(value)
            .map_err(|_| error!(Dims, "{name} is {value}, but cannot be negative"))
    };
    let given = dims.read(natural("ndims", ndims)?)?.into_iter();
    let mut sizes = given
        .map(|size| natural("a dimension", size))
        .collect::<Result<Vec<_>, _>>()?;
    balance_dims(natural("nnodes", nodes)?, &mut sizes)?;
    Ok(dims.write(sizes)?)
}

/// `MPI_Cart_create`.
pub fn cart_create(
    comm: Handle<Comm>,
    ndims: isize,
    dims: Array,
    periods: Array,
    reorder: bool,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    new.set_child(
        comm,
        comm.create_cartesian(read_grid(ndims, dims, periods)?, reorder)?,
    )
}

/// `MPI_Cart_map`.
pub fn cart_map(comm: &Comm, ndims: isize, dims: Array, periods: Array, rank: Out) -> Result<()> {
    rank.set(comm.map_cartesian(&read_grid(ndims, dims, periods)?)?);
    Ok(())
}

fn read_grid(ndims: isize, dims: Array, periods: Array) -> Result<Grid> {
    ensure!(ndims >= 0, Dims, "ndims is {ndims}, but cannot be negative");
    let (sizes, periods) = (
        dims.read::<isize>(ndims as usize)?,
        periods.read(ndims as usize)?,
    );
    let axis = |(size, periodic)| Axis {
        size: size as usize,
        periodic,
    };
    Ok(Grid::new(sizes.into_iter().zip(periods).map(axis))?)
}

/// `MPI_Cart_sub`.
pub fn cart_sub(comm: Handle<Comm>, keep: Array, new: New<Comm>) -> Result<()> {
    new.set_null();
    new.set_child(comm, comm.subgrid(&keep.read(comm.grid()?.axes().len())?)?)
}

/// `MPI_Cartdim_get`.
pub fn cartdim_get(comm: &Comm, ndims: Out) -> Result<()> {
    ndims.set(comm.grid()?.axes().len());
    Ok(())
}

/// `MPI_Cart_get`.
pub fn cart_get(
    comm: &Comm,
    room: usize,
    dims: Array,
    periods: Array,
    coordinates: Array,
) -> Result<()> {
    cart_coords(comm, comm.rank() as isize, room, coordinates)?;
    let axes = comm.grid()?.axes();
    dims.write(axes.iter().map(|axis| axis.size))?;
    Ok(periods.write(axes.iter().map(|axis| axis.periodic))?)
}

/// `MPI_Cart_coords`.
#[inline(always)]
pub fn cart_coords(comm: &Comm, rank: isize, room: usize, coordinates: Array) -> Result<()> {
    let found = comm.grid()?.coordinates(rank as usize)?;
    let count = found.len();
    ensure!(
        count <= room,
        Arg,
        "maxdims is {room}, but the grid has {count} dimensions"
    );
    Ok(coordinates.write(found)?)
}

/// `MPI_Cart_rank`.
#[inline(always)]
pub fn cart_rank(comm: &Comm, coordinates: Array, rank: Out) -> Result<()> {
    let grid = comm.grid()?;
    rank.set(grid.rank(coordinates.elements(grid.axes().len())?.map(Out::number))?);
    Ok(())
}

/// `MPI_Cart_shift`.
#[inline(always)]
pub fn cart_shift(
    comm: &Comm,
    direction: usize,
    distance: isize,
    source: Out,
    destination: Out,
) -> Result<()> {
    let ends = comm.grid()?.shift(comm.rank(), direction, distance)?;
    for (result, end) in [source, destination].into_iter().zip(ends) {
        result.set(end.map_or(Rank::Null, Rank::Of));
    }
    Ok(())
}
