//! Between two groups: the one with the vectors reduces them at its first rank, which sends the
//! result to the root.
//!
//! Cost: a reduction within a group, and α + nβ.

use methane_datatype::Scratch;

use crate::coll::Root;
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;

pub async fn reduce(steps: &mut Steps<'_>, reduction: Reduction<'_>, root: Root) {
    match root {
        Root::Null => {}
        Root::Here => steps.receive(0, reduction.result).await,
        Root::Rank(root) => {
            if let Some(total) = locally(steps, reduction).await {
                steps.send(root, total.buffer().as_buffer()).await;
            }
        }
    }
}

/// Reduces the data of this rank's group. Its first rank gets the result.
pub async fn locally(steps: &mut Steps<'_>, reduction: Reduction<'_>) -> Option<Scratch> {
    let team = steps.team;
    let total = (team.rank() == 0).then(|| steps.scratch_like(reduction.data));
    super::step(steps.on(team.local()), reduction.or_into(&total), 0).await;
    steps.on(team);
    total
}
