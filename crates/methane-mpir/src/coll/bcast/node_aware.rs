//! The data goes to the root's own node, then from leader to leader, then through each other node.
//!
//! Cost on the network: that of a broadcast to one rank a node.

use methane_datatype::BufferMut;

use crate::coll::steps::Steps;

pub async fn bcast(steps: &mut Steps<'_>, buffer: BufferMut<'_>, root: usize, bytes: usize) {
    let team = steps.team;
    let (node, leaders) = team.by_node();
    let (root_node, root_here) = team.locality.nodes().find(team.channel.peers(), root);
    // A root that leads its node serves the network first, since that takes longer.
    if let Some(position @ 1..) = root_here {
        super::step(steps.on(node), buffer, position, bytes).await;
    }
    if let Some(leaders) = leaders {
        super::step(steps.on(leaders), buffer, root_node, bytes).await;
    }
    if let None | Some(0) = root_here {
        super::step(steps.on(node), buffer, 0, bytes).await;
    }
}
