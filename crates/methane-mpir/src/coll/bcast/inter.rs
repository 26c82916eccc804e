//! Between two groups: the root sends to the other group's first rank, which broadcasts there.
//!
//! Cost: α + nβ, and a broadcast within a group.

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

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
            pass_on(steps, buffer, bytes).await;
        }
    }
}

/// A broadcast each way at once, of the `data` at each group's first rank.
pub async fn swap(steps: &mut Steps<'_>, data: Buffer<'_>, room: BufferMut<'_>) {
    if steps.team.rank() == 0 {
        steps.exchange((0, data), (0, room)).await;
    }
    pass_on(steps, room, room.len()).await;
}

/// The first rank gives what it has got to the rest of its group.
#[inline_async]
async fn pass_on(steps: &mut Steps<'_>, buffer: BufferMut<'_>, bytes: usize) {
    if steps.team.size() > 1 {
        super::step(steps.on(steps.team.local()), buffer, 0, bytes).await;
    }
}
