//! Each node reduces at its leader, the leaders reduce at the root's leader, and that one hands the
//! result to the root.
//!
//! Cost on the network: that of a reduction of one rank a node.

use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;

pub async fn reduce(steps: &mut Steps<'_>, reduction: Reduction<'_>, root: usize) {
    let team = steps.team;
    let (node, leaders) = team.by_node();
    let (root_node, root_here) = team.locality.nodes().find(team.channel.peers(), root);
    let is_root = team.rank() == root;
    let scratch = (leaders.is_some() && !is_root).then(|| steps.scratch_like(reduction.data));
    let partial = reduction.or_into(&scratch);

    super::step(steps.on(node), partial, 0).await;
    if let Some(leaders) = leaders {
        super::step(steps.on(leaders), partial.continued(), root_node).await;
    }
    match (root_here, node.rank()) {
        (Some(position @ 1..), 0) => {
            steps
                .on(node)
                .send(position, partial.result.as_buffer())
                .await
        }
        (Some(1..), _) if is_root => steps.on(node).receive(0, reduction.result).await,
        _ => {}
    }
}
