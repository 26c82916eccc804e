//! Between two groups: the one with the vectors reduces them at its first rank, which sends the
//! result to the root.
//!
//! Cost: a reduction within a group, and α + nβ.

use methane_datatype::{Buffer, Scratch};

use crate::coll::Root;
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;

pub async fn reduce(steps: &mut Steps<'_>, reduction: Reduction<'_>, root: Root) {
    match root {
        Root::Null => {}
        Root::Here => steps.receive(0, reduction.result).await,
        Root::Rank(root) => {
            let mut room = None;
            if let Some(total) = locally(steps, reduction, &mut room).await {
                steps.send(root, total).await;
            }
        }
    }
}

/// Reduces the data of this rank's group. Its first rank gets the result, which may be in `room`.
pub async fn locally<'a>(
    steps: &mut Steps<'_>,
    reduction: Reduction<'a>,
    room: &'a mut Option<Scratch>,
) -> Option<Buffer<'a>> {
    let team = steps.team;
    if team.size() == 1 && team.is_inter() {
        return Some(reduction.data);
    }
    *room = (team.rank() == 0).then(|| steps.scratch_like(reduction.data));
    super::step(steps.on(team.local()), reduction.or_into(room), 0).await;
    steps.on(team);
    room.as_ref().map(|total| total.buffer().as_buffer())
}
