//! For long blocks: in round k a rank sends to the one k ahead and receives from the one k behind,
//! so that no link carries two blocks at once.
//!
//! Cost: (p-1)α + n((p-1)/p)β.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::batch::Batch;
use crate::coll::blocks::{Rooms, Sources};
use crate::coll::shapes::{after, before};
use crate::coll::steps::Steps;

pub async fn alltoall(steps: &mut Steps<'_>, blocks: Sources<'_>, rooms: Rooms<'_>) {
    let (rank, size) = steps.place();
    steps.copy(blocks.of(rank), rooms.of(rank));
    for distance in 1..size {
        let (to, from) = (after(rank, distance, size), before(rank, distance, size));
        round(steps, (to, blocks.of(to)), (from, rooms.of(from))).await;
    }
}

pub async fn round(
    steps: &mut Steps<'_>,
    (to, block): (usize, Buffer<'_>),
    (from, room): (usize, BufferMut<'_>),
) {
    let mut batch = Batch::default();
    if !block.is_empty() {
        batch.sending(steps.start_send_own(to, block));
    }
    if !room.is_empty() {
        steps.receive_in(&mut batch, from, &room, 0).await;
    }
    steps.finish(&mut batch).await;
}
