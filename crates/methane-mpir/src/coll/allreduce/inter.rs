//! Between two groups: each reduces at its first rank, those two swap, and each broadcasts what it
//! got.
//!
//! Cost: a reduction and a broadcast within a group, and α + nβ.

use methane_datatype::Buffer;

use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{bcast, reduce};

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    let mut room = None;
    let total = reduce::inter::locally(steps, reduction, &mut room).await;
    bcast::inter::swap(steps, total.unwrap_or(Buffer::empty()), reduction.result).await;
}
