//! For short vectors: every rank sends its own to every other, and all combine them in rank order.
//! The last to arrive leaves at once, so on crowded cores it goes on to its next call in the same turn.
//!
//! Cost: p(p-1) messages of n bytes, one deep, and (p-1)nγ.

use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;

#[inline_async]
pub async fn allreduce(steps: &mut Steps<'_>, reduction: &Reduction<'_>) {
    let copy = steps.copy_if_in_place(reduction);
    let own = reduction.or_from(&copy);
    let mut batch = Batch::default();
    steps.send_to_all_in(&mut batch, own.data);
    steps.merge_all(&own, 0..steps.team.size()).await;
    steps.finish(&mut batch).await;
}
