//! Each node's ranks report to its leader, the leaders hold a barrier, and each releases its node.
//!
//! Cost on the network: that of a barrier of one rank a node.

use super::star;
use crate::coll::steps::Steps;

pub async fn barrier(steps: &mut Steps<'_>) {
    let (node, leaders) = steps.team.by_node();
    star::arrive(steps.on(node)).await;
    if let Some(leaders) = leaders {
        super::step(steps.on(leaders)).await;
    }
    star::release(steps.on(node)).await;
}
