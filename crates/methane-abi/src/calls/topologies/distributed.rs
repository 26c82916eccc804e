//! Distributed graph topologies.

use methane_mpir::topology::{Adjacency, Edge, Neighbour};

use crate::calls::groups::read_ranks;
use crate::prelude::*;

/// `MPI_Dist_graph_create_adjacent`.
pub fn dist_graph_create_adjacent(
    comm: Handle<Comm>,
    indegree: usize,
    sources: Array,
    source_weights: Array,
    outdegree: usize,
    destinations: Array,
    destination_weights: Array,
    info: Info,
    reorder: bool,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    let own = Adjacency {
        sources: read_neighbours(sources, source_weights, indegree)?,
        destinations: read_neighbours(destinations, destination_weights, outdegree)?,
        weighted: is_weighted(source_weights) || is_weighted(destination_weights),
    };
    let child = runtime::device().block_on(comm.create_adjacent(own, reorder))?;
    child.set_info(&info);
    new.set_child(comm, child)
}

/// `MPI_Dist_graph_create`.
pub fn dist_graph_create(
    comm: Handle<Comm>,
    n: usize,
    sources: Array,
    degrees: Array,
    destinations: Array,
    weights: Array,
    info: Info,
    reorder: bool,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    let degrees = degrees.read::<usize>(n)?;
    let ends = read_neighbours(destinations, weights, degrees.iter().sum())?;
    let starts = read_ranks(sources, n)?.into_iter().zip(degrees);
    let starts = starts.flat_map(|(source, degree)| std::iter::repeat_n(source, degree));
    let edge = |(source, Neighbour { rank, weight })| Edge {
        source,
        destination: rank,
        weight,
    };
    let edges = Vec::from_iter(starts.zip(ends).map(edge));
    let making = comm.create_distributed(&edges, is_weighted(weights), reorder);
    let child = runtime::device().block_on(making)?;
    child.set_info(&info);
    new.set_child(comm, child)
}

/// `MPI_Dist_graph_neighbors_count`.
pub fn dist_graph_neighbors_count(
    comm: &Comm,
    indegree: Out,
    outdegree: Out,
    weighted: Out,
) -> Result<()> {
    let own = comm.adjacency()?;
    indegree.set(own.sources.len());
    outdegree.set(own.destinations.len());
    weighted.set(own.weighted);
    Ok(())
}

/// `MPI_Dist_graph_neighbors`: gives as many as there is room for.
pub fn dist_graph_neighbors(
    comm: &Comm,
    source_room: usize,
    sources: Array,
    source_weights: Array,
    destination_room: usize,
    destinations: Array,
    destination_weights: Array,
) -> Result<()> {
    let own = comm.adjacency()?;
    let write = |list: &[Neighbour], room, ranks: Array, weights: Array| {
        ranks.write(list.iter().take(room).map(|end| end.rank))?;
        if own.weighted && is_weighted(weights) {
            weights.write(list.iter().take(room).map(|end| end.weight))?;
        }
        Ok(())
    };
    write(&own.sources, source_room, sources, source_weights)?;
    write(
        &own.destinations,
        destination_room,
        destinations,
        destination_weights,
    )
}

fn is_weighted(weights: Array) -> bool {
    !weights.is(abi().unweighted)
}

fn read_neighbours(ranks: Array, weights: Array, count: usize) -> Result<Vec<Neighbour>> {
    let ranks = read_ranks(ranks, count)?;
    let is_missing = count > 0 && weights.is(abi().weights_empty);
    ensure!(
        !is_missing,
        Arg,
        "MPI_WEIGHTS_EMPTY was given for {count} edges"
    );
    let weights = if is_weighted(weights) {
        weights.read::<usize>(count)?
    } else {
        vec![1; count]
    };
    let neighbour = |(rank, weight)| Neighbour {
        rank,
        weight: weight as u32,
    };
    Ok(ranks.into_iter().zip(weights).map(neighbour).collect())
}
