//! Between two groups, for n bytes in all from p senders.
//!
//! Short blocks are gathered up a tree within the sending group, and cross in one message.
//! Cost: (lg p + 1)α + n((p-1)/p)β + nβ.
//!
//! Long blocks go straight to the root. Cost: pα + nβ.

use methane_datatype::{Buffer, BufferMut};

use super::{binomial, linear};
use crate::coll::Root;
use crate::coll::blocks::Rooms;
use crate::coll::select::Collective;
use crate::coll::steps::Steps;

pub async fn gather(
    steps: &mut Steps<'_>,
    data: Option<Buffer<'_>>,
    all: BufferMut<'_>,
    root: Root,
) {
    let across = steps.team;
    let total = match (root, data) {
        (Root::Here, _) => all.len(),
        (Root::Rank(_), Some(data)) => data.len().saturating_mul(across.size()),
        _ => return,
    };
    if !across.relays(Collective::Gather, total) {
        return linear::gather(steps, &data, &Rooms::cut(all, across.peer_count()), root).await;
    }
    let Root::Rank(root) = root else {
        return steps.receive(0, all).await;
    };
    let leads = across.rank() == 0;
    let packed = steps.scratch_bytes(if leads { total } else { 0 });
    binomial::gather(steps.on(across.local()), data, packed.buffer(), 0).await;
    if leads {
        let packed = packed.buffer().as_buffer();
        steps.on(across).send(root, packed).await;
    }
}
