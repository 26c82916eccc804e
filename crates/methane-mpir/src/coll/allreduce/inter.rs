//! Between two groups: each reduces at its first rank, those two swap, and each broadcasts what it
//! got.
//!
//! Cost: a reduction and a broadcast within a group, and α + nβ.

use methane_datatype::Buffer;

use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{bcast, reduce};

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    let total = reduce::inter::locally(steps, reduction).await;
    let total = total.as_ref().map(|total| total.buffer().as_buffer());
    bcast::inter::swap(steps, total.unwrap_or(Buffer::empty()), reduction.result).await;
}
