//! The root sends each block straight to its rank, within one group or between two.
//!
//! Cost, for n bytes in all: (p-1)α + n((p-1)/p)β, or pα + nβ between two groups.

use methane_datatype::BufferMut;
use methane_derive::inline_async;

use crate::coll::Root;
use crate::coll::blocks::Sources;
use crate::coll::steps::{Batch, Steps};

#[inline_async]
pub async fn scatter(
    steps: &mut Steps<'_>,
    blocks: Sources<'_>,
    room: Option<BufferMut<'_>>,
    root: Root,
) {
    let (rank, size) = steps.place();
    let mut batch = Batch::default();
    if root.is_here(rank, steps.team.is_inter()) {
        let own = root.within(&steps.team);
        for to in (0..size).filter(|&to| Some(to) != own) {
            batch.sending(steps.start_send(to, blocks.of(to)));
        }
        if let (Some(own), Some(room)) = (own, room) {
            steps.copy(blocks.of(own), room);
        }
    } else if let (Root::Rank(root), Some(room)) = (root, room) {
        batch.receiving(steps.start_receive(root, room), blocks.least(room));
    }
    steps.finish(&mut batch).await;
}
