//! Each rank sends every block straight to its owner, and then combines its own in rank order. On
//! crowded cores each rank needs only one turn.
//!
//! Cost: (p-1)α + n((p-1)/p)(β + γ), one message deep.

use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::blocks::{Divisible, Sources, share};
use crate::coll::merge::Reduction;
use crate::coll::steps::{Steps, overwrite};

/// On a board, longer blocks go in rounds of about this much each, which stay in the caches.
const PIECE: usize = 64 << 10;

#[inline_async]
pub async fn reduce_scatter(steps: &mut Steps<'_>, whole: &Reduction<'_>, blocks: &Sources<'_>) {
    let data = blocks.of(steps.team.rank());
    // In place, the result lies on blocks that are still needed.
    let is_in_place = whole.is_in_place() || data.base() == whole.result.base();
    let aside = is_in_place.then(|| steps.rare_scratch_like(data));
    let own = Reduction { data, ..*whole }.or_into(&aside);
    match whole.data.len() {
        len if steps.board.is_some() && len >= 4 * PIECE * steps.team.size() => {
            Box::pin(in_rounds(steps, own, *blocks, len)).await
        }
        _ => round(steps, &own, blocks).await,
    }
    if aside.is_some() {
        overwrite(whole.result, own.result.as_buffer());
    }
}

#[inline_async]
async fn round(steps: &mut Steps<'_>, own: &Reduction<'_>, blocks: &Sources<'_>) {
    let mut batch = Batch::default();
    steps.send_to_each_in(&mut batch, *blocks);
    steps.merge_all(own, 0..steps.team.size()).await;
    steps.finish(&mut batch).await;
}

async fn in_rounds(steps: &mut Steps<'_>, own: Reduction<'_>, blocks: Sources<'_>, len: usize) {
    if !steps.agree_on_rounds(len).await {
        return;
    }
    let rounds = len / PIECE / steps.team.size();
    for turn in 0..rounds {
        let part_of = |owner| blocks.of(owner).share(rounds, turn);
        let parts: Vec<_> = (0..steps.team.size()).map(part_of).collect();
        let own = own.part(share(own.data.count(), rounds, turn));
        round(steps, &own, &Sources::Listed(&parts)).await;
        steps.next_round();
    }
}
