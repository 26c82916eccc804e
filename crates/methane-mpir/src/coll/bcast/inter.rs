//! Between two groups: the root sends to the other group's first rank, which broadcasts there.
//!
//! Cost: α + nβ, and a broadcast within a group.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::Root;
use crate::coll::steps::Steps;

pub async fn bcast(steps: &mut Steps<'_>, buffer: BufferMut<'_>, root: Root, bytes: usize) {
    match root {
        Root::Null => {}
        Root::Here => steps.send(0, buffer.as_buffer()).await,
        Root::Rank(root) => {
            if steps.team.rank() == 0 {
                steps.receive(root, buffer).await;
            }
            super::step(steps.on(steps.team.local()), buffer, 0, bytes).await;
        }
    }
}

/// A broadcast each way at once, of the `data` at each group's first rank.
pub async fn swap(steps: &mut Steps<'_>, data: Buffer<'_>, room: BufferMut<'_>) {
    if steps.team.rank() == 0 {
        steps.exchange((0, data), (0, room)).await;
    }
    super::step(steps.on(steps.team.local()), room, 0, room.len()).await;
}
