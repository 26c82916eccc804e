//! For short vectors: every rank sends its own to every other, and all combine them in rank order.
//! The last to arrive leaves at once, so on crowded cores it goes on to its next call in the same turn.
//!
//! Cost: p(p-1) messages of n bytes, one deep, and (p-1)nγ.

use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::merge::Reduction;

use crate::coll::steps::{Steps, overwrite};

#[inline_async]
pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    let copy = reduction
        .is_in_place()
        .then(|| steps.scratch_like(reduction.data));
    let mut own = reduction;
    if let Some(copy) = &copy {
        overwrite(copy.buffer(), reduction.data);
        own.data = copy.buffer().as_buffer();
    }
    let mut batch = Batch::default();
    steps.send_to_all_in(&mut batch, own.data);
    steps.merge_all(own).await;
    steps.finish(&mut batch).await;
}
