//! For long vectors on crowded cores: each rank combines one share of every vector, and sends that to
//! all. The ranks share the arithmetic, and each needs only two turns.
//!
//! Cost: 2(p-1)α + 2n((p-1)/p)β + n((p-1)/p)γ, two messages deep.

use crate::coll::blocks::{Divisible, Rooms};
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{allgather, reduce};

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    if !steps.agree_on_rounds(reduction.data.len()).await {
        return;
    }
    let rooms = reduction.result.shares(steps.team.size());
    reduce::shares::own_share(steps, reduction, rooms[steps.team.rank()]).await;
    allgather::linear::allgather(steps, None, &Rooms::Listed(&rooms)).await;
}
