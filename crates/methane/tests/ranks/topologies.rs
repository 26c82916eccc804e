//! Topologies and their collectives.

use methane::topology::{Adjacency, Axis, Edge, Graph, Grid, Neighbour, Topology};
use methane::{Class, Comm, Layout, Partition, Result};

use crate::{class_of, ring};

#[methane::test(ranks = 5)]
fn a_grid_knows_its_neighbours(world: &Comm) -> Result<()> {
    let grid = Grid::new([false, true].map(|periodic| Axis { size: 2, periodic }))?;
    let rank = world.map_cartesian(&grid)?;
    let (Some(comm), Some(rank)) = (world.create_cartesian(grid, true)?, rank) else {
        assert_eq!((world.rank(), rank), (4, None));
        return Ok(());
    };
    assert_eq!(comm.coordinates()?, [rank / 2, rank % 2]);
    let [above, below] = comm.shift(0, 1)?;
    assert_eq!(
        [above, below],
        [rank.checked_sub(2), (rank < 2).then_some(rank + 2)]
    );
    assert_eq!(
        comm.subgrid(&[true, false])?.allgather_value(rank)?,
        [rank % 2, rank % 2 + 2]
    );

    let mut seen = [9; 4];
    comm.neighbour_allgather(&rank, &mut seen)?;
    assert_eq!(
        seen,
        [above.unwrap_or(9), below.unwrap_or(9), rank ^ 1, rank ^ 1]
    );
    let (_, seen) = comm
        .ineighbour_alltoall(vec![0, 1, 2, 3], vec![9; 4])?
        .wait()?;
    assert_eq!(seen, [above.map_or(9, |_| 1), below.map_or(9, |_| 0), 3, 2]);
    Ok(())
}

#[methane::test(ranks = 3)]
fn a_star_gathers_unequal_blocks(world: &Comm) -> Result<()> {
    let (rank, graph) = (world.rank(), Graph::new(vec![2, 3, 4], vec![1, 2, 0, 0])?);
    assert_eq!(world.map_graph(&graph)?, Some(rank));
    let star = world.create_graph(graph, false)?.unwrap();
    assert!(matches!(star.topology(), Some(Topology::Graph(_))));

    let sources = star.neighbours()?.sources.iter().flatten().copied();
    let (blocks, mut room) = (Partition::from_counts(sources), [9; 3]);
    star.neighbour_allgatherv(vec![rank; rank], &mut room, &blocks)?;
    assert_eq!(room, if rank == 0 { [1, 2, 2] } else { [9; 3] });
    assert_eq!(
        class_of(world.neighbour_allgather(&rank, &mut room)),
        Class::Topology
    );
    Ok(())
}

#[methane::test(ranks = 3)]
fn both_distributed_graphs_make_a_ring(world: &Comm) -> Result<()> {
    let (source, (previous, destination)) = (world.rank(), ring(world));
    let weight = 1;
    let own = Adjacency {
        sources: vec![Neighbour {
            rank: previous,
            weight,
        }],
        destinations: vec![Neighbour {
            rank: destination,
            weight,
        }],
        weighted: true,
    };
    let (data, mut room) = ([9, source], [9; 2]);
    let (sent, received) = (
        Partition::from_ranges(Some(1..2)),
        Partition::from_counts([1]),
    );
    let adjacent = world.create_adjacent(own, false)?;
    adjacent.neighbour_alltoallv(&data, &mut room, &sent, &received)?;

    let edge = Edge {
        source,
        destination,
        weight,
    };
    let second = [Layout::element().at(1)?];
    let distributed = world.create_distributed(&[edge], true, false)?;
    distributed.neighbour_alltoallw(&data, &mut room, &second, &second)?;
    assert_eq!(room, [previous; 2]);
    Ok(())
}
