//! Rank 0 combines every vector and sends everyone the result. On crowded cores each rank needs
//! only one turn.
//!
//! Cost: 2(p-1) messages of n bytes, two deep, and (p-1)nγ.

use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{bcast, reduce};

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    reduce::linear::reduce(steps, &reduction, 0).await;
    bcast::linear::bcast(steps, &reduction.result, 0).await;
}
