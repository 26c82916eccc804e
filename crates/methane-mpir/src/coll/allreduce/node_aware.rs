//! Each node reduces at its leader, the leaders hold an allreduce, and each broadcasts on its node.
//!
//! Cost on the network: that of an allreduce of one rank a node.

use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{bcast, reduce};

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    let (node, leaders) = steps.team.by_node();
    reduce::step(steps.on(node), reduction, 0).await;
    if let Some(leaders) = leaders {
        super::step(steps.on(leaders), reduction.continued()).await;
    }
    bcast::step(steps.on(node), reduction.result, 0, reduction.result.len()).await;
}
