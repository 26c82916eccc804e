//! Each rank sends every block straight to its owner, and then combines its own in rank order. On
//! crowded cores each rank needs only one turn.
//!
//! Cost: (p-1)α + n((p-1)/p)(β + γ), one message deep.

use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::blocks::Sources;
use crate::coll::merge::Reduction;

use crate::coll::steps::{Steps, overwrite};

#[inline_async]
pub async fn reduce_scatter(steps: &mut Steps<'_>, whole: Reduction<'_>, blocks: Sources<'_>) {
    let data = blocks.of(steps.team.rank());
    // In place, the result lies on blocks that are still needed.
    let aside = whole.is_in_place().then(|| steps.scratch_like(data));
    let own = Reduction { data, ..whole }.or_into(&aside);
    let mut batch = Batch::default();
    steps.send_to_each_in(&mut batch, blocks);
    steps.merge_all(&own, steps.team.size()).await;
    steps.finish(&mut batch).await;
    if aside.is_some() {
        overwrite(whole.result, own.result.as_buffer());
    }
}
