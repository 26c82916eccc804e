//! The root sends each block straight to its rank, within one group or between two.
//!
//! Cost, for n bytes in all: (p-1)α + n((p-1)/p)β, or pα + nβ between two groups.

use methane_datatype::BufferMut;
use methane_derive::inline_async;

use crate::coll::Root;
use crate::coll::batch::Batch;
use crate::coll::blocks::Sources;
use crate::coll::steps::Steps;

#[inline_async]
pub async fn scatter(
    steps: &mut Steps<'_>,
    blocks: &Sources<'_>,
    room: &Option<BufferMut<'_>>,
    root: Root,
) {
    let (rank, size) = steps.place();
    if !root.is_here(rank, steps.team.is_inter()) {
        if let (Root::Rank(root), Some(room)) = (root, room) {
            steps
                .receive_at_least(root, room, blocks.least(*room))
                .await;
        }
        return;
    }
    let own = root.within(&steps.team);
    let mut batch = Batch::default();
    if !steps.sent_to_each(blocks) {
        for to in (0..size).filter(|&to| Some(to) != own) {
            batch.sending(steps.start_send(to, blocks.of(to)));
        }
    }
    if let (Some(own), Some(room)) = (own, room) {
        steps.copy_in(&mut batch, &blocks.of(own), *room);
    }
    steps.finish(&mut batch).await;
}
