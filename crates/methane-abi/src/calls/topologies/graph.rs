//! Graph topologies.

use methane_mpir::topology::Graph;

use crate::prelude::*;

/// `MPI_Graph_create`.
pub fn graph_create(
    comm: Handle<Comm>,
    nodes: usize,
    index: Array,
    edges: Array,
    reorder: bool,
    new: New<Comm>,
) -> Result<()> {
    new.set_null();
    new.set_child(
        comm,
        comm.create_graph(read_graph(&comm, nodes, index, edges)?, reorder)?,
    )
}

/// `MPI_Graph_map`.
pub fn graph_map(comm: &Comm, nodes: usize, index: Array, edges: Array, rank: Out) -> Result<()> {
    rank.set(comm.map_graph(&read_graph(comm, nodes, index, edges)?)?);
    Ok(())
}

/// Each length is checked before an array is read that far.
fn read_graph(comm: &Comm, nodes: usize, index: Array, edges: Array) -> Result<Graph> {
    comm.is_among_first(nodes)?;
    let index = index.read(nodes)?;
    let edges = edges.read(Graph::count_edges(&index)?)?;
    Ok(Graph::new(index, edges)?)
}

/// `MPI_Graphdims_get`.
pub fn graphdims_get(comm: &Comm, nodes: Out, edges: Out) -> Result<()> {
    nodes.set(comm.graph()?.size());
    edges.set(comm.graph()?.edges().len());
    Ok(())
}

/// `MPI_Graph_get`: gives as much as there is room for.
pub fn graph_get(
    comm: &Comm,
    index_room: usize,
    edge_room: usize,
    index: Array,
    edges: Array,
) -> Result<()> {
    let graph = comm.graph()?;
    index.write(graph.index().iter().copied().take(index_room))?;
    Ok(edges.write(graph.edges().iter().copied().take(edge_room))?)
}

/// `MPI_Graph_neighbors_count`.
pub fn graph_neighbors_count(comm: &Comm, rank: isize, count: Out) -> Result<()> {
    count.set(comm.graph()?.neighbours(rank as usize)?.len());
    Ok(())
}

/// `MPI_Graph_neighbors`: gives as many as there is room for.
pub fn graph_neighbors(comm: &Comm, rank: isize, room: usize, neighbours: Array) -> Result<()> {
    let found = comm.graph()?.neighbours(rank as usize)?;
    Ok(neighbours.write(found.iter().copied().take(room))?)
}
