//! Every rank signals every other. The last to arrive leaves at once, so on crowded cores it goes on
//! to its next call in the same turn.
//!
//! Cost: p(p-1) messages, one deep.

use methane_datatype::BufferMut;
use methane_derive::inline_async;

use crate::coll::allgather;
use crate::coll::blocks::Rooms;
use crate::coll::steps::Steps;

#[inline_async]
pub async fn barrier(steps: &mut Steps<'_>) {
    let rooms = Rooms::Equal(BufferMut::empty(), 0);
    allgather::linear::allgather(steps, None, &rooms).await;
}
