//! Each rank sends its block straight to every other, within one group or between two.
//!
//! Cost: (p-1)α + n((p-1)/p)β, one message deep.

use methane_datatype::Buffer;

use crate::coll::alltoall;
use crate::coll::blocks::Rooms;
use crate::coll::steps::Steps;

#[inline(always)]
pub fn allgather<'a>(
    steps: &'a mut Steps<'_>,
    data: Option<Buffer<'a>>,
    rooms: &'a Rooms<'a>,
) -> impl Future<Output = ()> + Send {
    let block = data.unwrap_or_else(|| rooms.of(steps.team.rank()).as_buffer());
    let is_sent = steps.sent_to_all(block);
    alltoall::linear::spread(
        steps,
        (!is_sent).then_some(move |_| block.anew()),
        rooms,
        data,
        true,
    )
}
