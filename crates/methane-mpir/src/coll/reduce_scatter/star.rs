//! The vectors are reduced at rank 0, which deals out the blocks. Between two groups, the two first
//! ranks swap their results before that.
//!
//! Cost: a reduction, and (p-1)α + n((p-1)/p)β.

use methane_datatype::Buffer;

use crate::coll::blocks::Sources;
use crate::coll::merge::Reduction;
use crate::coll::steps::Steps;
use crate::coll::{Root, reduce, scatter};

pub async fn reduce_scatter(steps: &mut Steps<'_>, whole: Reduction<'_>, blocks: Sources<'_>) {
    let team = steps.team;
    let mut room = None;
    let theirs;
    let mut total = reduce::inter::locally(steps, whole, &mut room).await;
    if let Some(ours) = total.filter(|_| team.is_inter()) {
        theirs = steps.scratch_like(whole.data);
        steps.exchange((0, ours), (0, theirs.buffer())).await;
        total = Some(theirs.buffer().as_buffer());
    }
    let (vector, owners) = match total {
        Some(total) => (total, team.size()),
        None => (Buffer::empty(), 0),
    };
    let results = super::cut(vector, (0..owners).map(|owner| blocks.of(owner).count()));
    let (results, room) = (Sources::Listed(&results), Some(whole.result));
    scatter::linear::scatter(steps.on(team.local()), &results, &room, Root::Rank(0)).await;
}
