//! The root sends to every rank, so none waits for a third to get a core.
//!
//! Cost: (p-1)(α + nβ).

use methane_datatype::BufferMut;
use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::steps::Steps;

#[inline_async]
pub async fn bcast(steps: &mut Steps<'_>, buffer: &BufferMut<'_>, root: usize) {
    if steps.team.rank() != root {
        return steps.receive_at_least(root, buffer, buffer.len()).await;
    }
    let mut batch = Batch::default();
    steps.send_to_all_in(&mut batch, buffer.as_buffer());
    steps.finish(&mut batch).await;
}
