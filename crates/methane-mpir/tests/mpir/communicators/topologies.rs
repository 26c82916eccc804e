//! Topologies, and what reordering gains.

use fastrand::Rng;
use methane_mpir::Comm;
use methane_mpir::device::Node;
use methane_mpir::topology::{Axis, Edge, Graph, Grid, Neighbour, balance_dims};

use super::{check_in_use, nodes_of};
use crate::machine;

fn open_grid(sizes: &[usize]) -> Grid {
    Grid::new(sizes.iter().map(|&size| Axis {
        size,
        periodic: false,
    }))
    .unwrap()
}

/// Each edge of a grid once, with its ranks shuffled if there is a seed.
fn edges_of(grid: &Grid, seed: Option<u64>) -> Vec<Edge> {
    let mut names = Vec::from_iter(0..grid.size());
    seed.into_iter()
        .for_each(|seed| Rng::with_seed(seed).shuffle(&mut names));
    let edge = |(rank, axis)| {
        let [_, next] = grid.shift(rank, axis, 1).unwrap();
        Some(Edge {
            source: names[rank],
            destination: names[next?],
            weight: 1,
        })
    };
    let starts =
        (0..grid.size()).flat_map(|rank| (0..grid.axes().len()).map(move |axis| (rank, axis)));
    starts.filter_map(edge).collect()
}

fn graph_of(size: usize, edges: &[Edge]) -> Graph {
    let mut edges = edges.to_vec();
    edges.sort_by_key(|edge| edge.source);
    let index = (0..size).map(|node| edges.partition_point(|edge| edge.source <= node));
    Graph::new(
        index.collect(),
        edges.iter().map(|edge| edge.destination).collect(),
    )
    .unwrap()
}

/// How many edges lie between nodes.
fn cut(comm: &Comm, edges: &[Edge]) -> usize {
    let node = |rank| comm.group().map().member(rank).node().id;
    edges
        .iter()
        .filter(|edge| node(edge.source) != node(edge.destination))
        .count()
}

#[test]
fn reordering_gives_each_node_a_block_of_a_grid() {
    let world = &nodes_of(16).world(256)[77];
    let grid = open_grid(&[4, 4, 16]);
    let edges = edges_of(&grid, None);
    let [kept, moved] = [false, true].map(|reorder| {
        world
            .create_cartesian(grid.clone(), reorder)
            .unwrap()
            .unwrap()
    });
    assert_eq!([cut(&kept, &edges), cut(&moved, &edges)], [384, 176]);
    assert_eq!(world.map_cartesian(&grid), Ok(Some(moved.rank())));
}

#[test]
fn reordering_finds_the_blocks_of_a_shuffled_mesh() {
    let world = &nodes_of(16).world(256)[77];
    for (sizes, best) in [(&[4, 4, 16][..], 176), (&[16, 16], 96)] {
        for seed in 0..5 {
            let edges = edges_of(&open_grid(sizes), Some(seed));
            let graph = graph_of(256, &edges);
            let moved = world.create_graph(graph.clone(), true).unwrap().unwrap();
            let (before, after) = (cut(world, &edges), cut(&moved, &edges));
            assert!(
                after <= before / 2 && after <= best * 5 / 4,
                "from {before} to {after}"
            );
            assert_eq!(world.map_graph(&graph), Ok(Some(moved.rank())));
        }
    }
}

#[test]
fn reordering_never_makes_a_placement_worse() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let grid = open_grid(&[rng.usize(1..5), rng.usize(1..5), rng.usize(1..4)]);
        let spread = rng.u64(1..8);
        let node = |_| Node {
            id: rng.u64(..spread),
            ..Node::default()
        };
        let world = &machine(seed).world_on(&Vec::from_iter((0..=grid.size()).map(node)))[0];
        let edges = edges_of(&grid, None);
        let graph = graph_of(grid.size(), &edges);
        for moved in [
            world.create_cartesian(grid, true),
            world.create_graph(graph, true),
        ] {
            let moved = moved.unwrap().unwrap();
            assert!(cut(&moved, &edges) <= cut(world, &edges));
            assert_eq!(world.group().difference(moved.group()).size(), 1);
        }
    }
}

#[test]
fn a_reordered_distributed_graph_gives_each_new_rank_its_edges() {
    let edges = edges_of(&open_grid(&[6, 6]), Some(3));
    let cuts = nodes_of(9).run(36, async |world| {
        let given = Vec::from_iter(edges.iter().copied().skip(world.rank()).step_by(36));
        let comm = world.create_distributed(&given, true, true).await.unwrap();
        check_in_use(&comm).await;
        let sorted = |list: &[Neighbour]| {
            std::collections::BTreeSet::from_iter(list.iter().map(|end| end.rank))
        };
        let (own, rank) = (comm.adjacency().unwrap(), comm.rank());
        let into = edges.iter().filter(|edge| edge.destination == rank);
        let out_of = edges.iter().filter(|edge| edge.source == rank);
        assert_eq!(sorted(&own.sources), into.map(|edge| edge.source).collect());
        assert_eq!(
            sorted(&own.destinations),
            out_of.map(|edge| edge.destination).collect()
        );
        (cut(world, &edges), cut(&comm, &edges))
    });
    assert!(
        cuts.iter().all(|&(before, after)| after <= before / 2),
        "{cuts:?}"
    );
}

/// The least spread of `count` factors of `size`, by trying everything.
fn least_spread(size: usize, count: usize, chosen: &[usize]) -> usize {
    if count == 0 {
        return if size == 1 {
            chosen[0] - chosen[chosen.len() - 1]
        } else {
            usize::MAX
        };
    }
    let factors = (1..=*chosen.last().unwrap_or(&size)).filter(|&it| size.is_multiple_of(it));
    factors
        .map(|it| least_spread(size / it, count - 1, &[chosen, &[it]].concat()))
        .min()
        .unwrap()
}

#[test]
fn dims_are_as_even_as_can_be() {
    for (size, count) in (1..=400).flat_map(|size| (1..=4).map(move |count| (size, count))) {
        let mut dims = vec![0; count];
        balance_dims(size, &mut dims).unwrap();
        assert!(dims.iter().rev().is_sorted() && dims.iter().product::<usize>() == size);
        assert_eq!(
            dims[0] - dims[count - 1],
            least_spread(size, count, &[]),
            "{dims:?}"
        );
    }
    for (size, best) in [(5040, &[21, 16, 15][..]), (98784, &[14, 14, 9, 8, 7])] {
        let mut tied = vec![0; best.len()];
        balance_dims(size, &mut tied).unwrap();
        assert_eq!(tied, best);
    }
    // The `int` with the most divisors, and the largest prime one.
    for (size, count) in [(2_095_133_040, 6), (2_095_133_040, 100), (2_147_483_647, 3)] {
        let mut dims = vec![0; count];
        balance_dims(size, &mut dims).unwrap();
        assert_eq!(dims.iter().product::<usize>(), size);
    }
}
