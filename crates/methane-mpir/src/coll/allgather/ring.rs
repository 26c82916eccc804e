//! Blocks go round a ring. Each rank talks only to its two neighbours, and nothing is packed.
//!
//! Cost: (p-1)α + n((p-1)/p)β.

use crate::coll::blocks::Rooms;
use crate::coll::shapes::{after, before};
use crate::coll::steps::Steps;

pub async fn allgather(steps: &mut Steps<'_>, rooms: Rooms<'_>) {
    let (rank, size) = steps.place();
    let (next, previous) = (after(rank, 1, size), before(rank, 1, size));
    for age in 0..size - 1 {
        let newest = rooms.of(before(rank, age, size)).as_buffer();
        let room = rooms.of(before(previous, age, size));
        steps.exchange((next, newest), (previous, room)).await;
    }
}
