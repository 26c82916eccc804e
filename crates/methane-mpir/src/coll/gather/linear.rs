//! Each rank sends its block straight to the root, within one group or between two.
//!
//! Cost, for n bytes in all: (p-1)α + n((p-1)/p)β, or pα + nβ between two groups.

use methane_datatype::Buffer;
use methane_derive::inline_async;

use crate::coll::Root;
use crate::coll::batch::Batch;
use crate::coll::blocks::Rooms;
use crate::coll::steps::Steps;

#[inline_async]
pub async fn gather(
    steps: &mut Steps<'_>,
    data: &Option<Buffer<'_>>,
    rooms: &Rooms<'_>,
    root: Root,
) {
    let (rank, size) = steps.place();
    if !root.is_here(rank, steps.team.is_inter()) {
        if let (Root::Rank(root), Some(data)) = (root, data) {
            steps.send(root, *data).await;
        }
        return;
    }
    let own = root.within(&steps.team);
    let mut batch = Batch::for_rooms(rooms);
    if let (Some(own), Some(data)) = (own, data) {
        steps.copy_in(&mut batch, data, rooms.of(own));
    }
    let missing = steps.take_notes(rooms, true);
    for from in (0..size).filter(|&from| Some(from) != own && missing.has(from)) {
        let room = rooms.of(from);
        steps
            .receive_in(&mut batch, from, &room, rooms.least(room))
            .await;
    }
    steps.finish(&mut batch).await;
}
