//! Each rank sends its vector to all those above it, and combines what comes in rank order, as the
//! chain does. On crowded cores each rank needs only one turn, where the chain needs one for each link.
//!
//! Cost: (p-1)(α + nβ + nγ), in p(p-1)/2 messages, one deep.

use super::Prefix;
use crate::coll::batch::Batch;
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;

pub async fn scan(steps: &mut Steps<'_>, reduction: Reduction<'_>, prefix: Prefix) {
    let (rank, size) = steps.place();
    let copy = steps.copy_if_in_place(&reduction);
    let own = reduction.or_from(&copy);
    let mut batch = Batch::default();
    if !steps.sent_to_all(own.data) {
        for to in rank + 1..size {
            batch.sending(steps.start_send(to, own.data));
        }
    }
    let end = rank + usize::from(prefix == Prefix::Inclusive);
    steps.merge_all(&own, end).await;
    steps.finish(&mut batch).await;
}
