//! For long vectors on crowded cores: each rank combines one share of every vector, and sends that to
//! the root. The ranks share the arithmetic, and each needs only two turns.
//!
//! Cost: 2(p-1)α + 2n((p-1)/p)β + n((p-1)/p)γ, two messages deep.

use methane_datatype::BufferMut;

use crate::coll::blocks::{Divisible, Rooms, Sources};
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{gather, reduce_scatter};

pub async fn reduce(steps: &mut Steps<'_>, reduction: Reduction<'_>, root: usize) {
    if !steps.agree_on_rounds(reduction.data.len()).await {
        return;
    }
    let (rank, size) = steps.place();
    if rank == root {
        let rooms = reduction.result.shares(size);
        own_share(steps, reduction, rooms[rank]).await;
        return gather::linear::gather(steps, &None, &Rooms::Listed(&rooms), root.into()).await;
    }
    let count = reduction.data.share(size, rank).count();
    let scratch = steps.scratch(count, reduction.data.datatype());
    own_share(steps, reduction, scratch.buffer()).await;
    steps.send(root, scratch.buffer().as_buffer()).await;
}

/// The first round, which leaves this rank's share of the result in `result`.
pub async fn own_share(steps: &mut Steps<'_>, whole: Reduction<'_>, result: BufferMut<'_>) {
    let blocks = whole.data.shares(steps.team.size());
    let own = Reduction { result, ..whole };
    reduce_scatter::linear::reduce_scatter(steps, &own, &Sources::Listed(&blocks)).await;
    steps.next_round();
}
