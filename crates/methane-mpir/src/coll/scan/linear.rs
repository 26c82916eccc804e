//! Each rank sends its vector to all those above it, and combines what comes in rank order, as the
//! chain does. On crowded cores each rank needs only one turn, where the chain needs one for each link.
//!
//! On a board a rank goes on with the [running sum](super::running) if that has reached it. If not,
//! it adds its result to its note, and starts from the nearest result that it finds. All these ways
//! give the same bits.
//!
//! Cost: (p-1)(α + nβ + nγ), in p(p-1)/2 messages, one deep.

use methane_derive::inline_async;

use super::{Prefix, running};
use crate::coll::batch::Batch;
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;

#[inline_async]
pub async fn scan(steps: &mut Steps<'_>, reduction: &Reduction<'_>, prefix: Prefix) {
    match steps.team.rank() {
        0 if running::began(steps, reduction) => {
            if prefix == Prefix::Inclusive {
                reduction.settle();
            }
        }
        1.. if running::continued(steps, reduction, prefix, false) => {}
        _ => Box::pin(from_operands(steps, *reduction, prefix)).await,
    }
}

async fn from_operands(steps: &mut Steps<'_>, reduction: Reduction<'_>, prefix: Prefix) {
    let (rank, size) = steps.place();
    let copy = steps.copy_if_in_place(&reduction);
    let own = reduction.or_from(&copy);
    let mut batch = Batch::default();
    let note = steps.send_unfinished(own.data);
    if note.is_none() {
        for to in rank + 1..size {
            batch.sending(steps.start_send(to, own.data));
        }
    }
    let end_for = |rank| rank + usize::from(prefix == Prefix::Inclusive);
    let start = steps.take_sequel(own.result, end_for).unwrap_or(0);
    steps.merge_all(&own, start..end_for(rank)).await;
    if let Some(note) = note.filter(|_| end_for(rank) > 0) {
        steps.add_sequel(note, own.result.as_buffer());
    }
    steps.finish(&mut batch).await;
}
