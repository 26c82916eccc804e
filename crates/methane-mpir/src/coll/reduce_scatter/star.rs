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
    let mut total = reduce::inter::locally(steps, whole).await;
    if let Some(ours) = total.as_ref().filter(|_| team.is_inter()) {
        let theirs = steps.scratch_like(whole.data);
        steps
            .exchange((0, ours.buffer().as_buffer()), (0, theirs.buffer()))
            .await;
        total = Some(theirs);
    }
    let (vector, owners) = match &total {
        Some(total) => (total.buffer().as_buffer(), team.size()),
        None => (Buffer::empty(), 0),
    };
    let results = super::cut(vector, (0..owners).map(|owner| blocks.of(owner).count()));
    let (results, room) = (Sources::Listed(&results), Some(whole.result));
    scatter::linear::scatter(steps.on(team.local()), &results, &room, Root::Rank(0)).await;
}
