//! For nodes of consecutive ranks: each leader gathers its node's blocks, the leaders share them,
//! and each broadcasts the whole on its node.
//!
//! Cost on the network: each block reaches each other node once.

use methane_datatype::BufferMut;

use crate::coll::blocks::{Rooms, starts};
use crate::coll::select::{Algorithm, Collective};
use crate::coll::steps::Steps;
use crate::coll::{bcast, gather};

pub async fn allgather(steps: &mut Steps<'_>, all: BufferMut<'_>) {
    let (rank, size) = steps.place();
    let (nodes, count) = (steps.team.locality.nodes(), all.count() / size);
    let (node, leaders) = steps.team.by_node();

    let data = (node.rank() != 0).then(|| all.slice(rank * count, count).as_buffer());
    let of_node = all.slice((rank - node.rank()) * count, node.size() * count);
    gather::step(steps.on(node), data, of_node).await;
    if let Some(leaders) = leaders {
        let starts = starts(nodes.sizes.iter().map(|&ranks| ranks as usize * count));
        let between = |ends: &[usize]| all.slice(ends[0], ends[1] - ends[0]);
        let rooms: Vec<_> = starts.windows(2).map(between).collect();
        steps.on(leaders);
        let algorithm = match steps.select(Collective::Allgather, all.len() / rooms.len()) {
            algorithm @ (Algorithm::Linear | Algorithm::Ring) => algorithm,
            _ => Algorithm::Bruck,
        };
        super::of_any_blocks(steps, algorithm, Rooms::Listed(&rooms)).await;
    }
    bcast::step(steps.on(node), all, 0, all.len()).await;
}
