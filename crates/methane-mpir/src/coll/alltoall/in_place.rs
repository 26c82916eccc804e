//! In place: in round k, ranks whose sum is k swap blocks, so each needs room for only one more.
//! Short, equal blocks are not worth the rounds, and go [all at once](super::linear) from a copy.
//!
//! Cost: pα + n((p-1)/p)β, and a copy of the data.

use super::{linear, pairwise};
use crate::coll::blocks::{Rooms, Sources};
use crate::coll::shapes::before;
use crate::coll::steps::{Steps, overwrite};

/// The most bytes that are copied whole.
const SHORT: usize = 128 << 10;

pub async fn alltoall(steps: &mut Steps<'_>, rooms: Rooms<'_>) {
    let (rank, size) = steps.place();
    if let Rooms::Equal(whole, _) = rooms
        && (3..=linear::WINDOW).contains(&size)
        && whole.len() <= SHORT
    {
        let copy = steps.scratch_bytes(whole.len());
        overwrite(copy.buffer(), whole.as_buffer());
        // With no memory for it, only the rounds would tell the others. One window matches those.
        if let copy = copy.buffer().as_buffer()
            && !copy.is_empty()
        {
            return Box::pin(linear::alltoall(steps, &Sources::cut(copy, size), &rooms)).await;
        }
    }
    let partners = (0..size).map(|round| before(round, rank, size));
    for partner in partners.filter(|&partner| partner != rank) {
        let room = rooms.of(partner);
        if room.is_empty() {
            continue;
        }
        let copy = steps.scratch_bytes(room.len());
        overwrite(copy.buffer(), room.as_buffer());
        match copy.buffer().as_buffer() {
            // There was no memory, and the partner has to hear of it.
            block if block.is_empty() => steps.exchange((partner, block), (partner, room)).await,
            block => pairwise::round(steps, (partner, block), (partner, room)).await,
        }
    }
}
