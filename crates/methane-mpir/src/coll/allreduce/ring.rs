//! For very long vectors and an operation that commutes: each share of the vector goes round the
//! ring once to be combined, and once more to be copied. Any number of ranks is as good as another.
//!
//! Cost: 2(p-1)α + 2n((p-1)/p)β + n((p-1)/p)γ.

use crate::coll::allgather;
use crate::coll::blocks::{Rooms, share};
use crate::coll::merge::{Operand, Reduction};
use crate::coll::shapes::{after, before};
use crate::coll::steps::Steps;

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    let (rank, size) = steps.place();
    if size == 1 {
        return reduction.settle();
    }
    let share_of = |owner| reduction.part(share(reduction.data.count(), size, owner));
    let (next, previous) = (after(rank, 1, size), before(rank, 1, size));

    let mut newest = share_of(previous).data;
    for age in 1..size {
        let share = share_of(before(previous, age, size));
        let send = steps.start_send(next, newest);
        steps.merge(send, Operand::Left(previous), &share).await;
        newest = share.result.as_buffer();
    }
    let rooms: Vec<_> = (0..size).map(|owner| share_of(owner).result).collect();
    allgather::ring::allgather(steps, Rooms::Listed(&rooms)).await;
}
