//! Rank 0 gathers the blocks and sends everyone the whole. On crowded cores each rank needs only
//! one turn.
//!
//! Cost: 2(p-1) messages, two deep, with n(p-1)(p+1)/p bytes.

use methane_datatype::BufferMut;

use crate::coll::blocks::Rooms;
use crate::coll::steps::Steps;
use crate::coll::{Root, bcast, gather};

pub async fn allgather(steps: &mut Steps<'_>, all: BufferMut<'_>) {
    let (rank, size) = steps.place();
    let rooms = Rooms::cut(all, size);
    let data = (rank != 0).then(|| rooms.of(rank).as_buffer());
    gather::linear::gather(steps, &data, &rooms, Root::Rank(0)).await;
    bcast::linear::bcast(steps, &all, 0).await;
}
