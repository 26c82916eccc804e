//! Between two groups, for n bytes in all to p receivers.
//!
//! Short blocks cross in one message, and go down a tree within the receiving group.
//! Cost: (lg p + 1)α + nβ + n((p-1)/p)β.
//!
//! Long blocks go straight from the root. Cost: pα + nβ.

use methane_datatype::{Buffer, BufferMut};

use super::{binomial, linear};
use crate::coll::Root;
use crate::coll::blocks::Sources;
use crate::coll::select::Collective;
use crate::coll::steps::Steps;

pub async fn scatter(
    steps: &mut Steps<'_>,
    all: Buffer<'_>,
    room: Option<BufferMut<'_>>,
    root: Root,
) {
    let across = steps.team;
    let total = match (root, room) {
        (Root::Here, _) => all.len(),
        (Root::Rank(_), Some(room)) => room.len().saturating_mul(across.size()),
        _ => return,
    };
    if !across.relays(Collective::Scatter, total) {
        return linear::scatter(steps, &Sources::cut(all, across.peer_count()), &room, root).await;
    }
    let Root::Rank(root) = root else {
        return steps.send(0, all).await;
    };
    let leads = across.rank() == 0;
    let packed = steps.scratch_bytes(if leads { total } else { 0 });
    if leads {
        steps.receive(root, packed.buffer()).await;
    }
    binomial::scatter(
        steps.on(across.local()),
        packed.buffer().as_buffer(),
        room,
        0,
    )
    .await;
}
