//! Each rank starts its sends and receives together, within one group or between two. It begins
//! with its neighbours, so that no rank is everyone's first target.
//!
//! Cost: (p-1)α + n((p-1)/p)β, one message deep for each window of peers.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::blocks::{Rooms, Sources};
use crate::coll::shapes::{after, before};
use crate::coll::steps::{Batch, Steps};

/// How many peers a rank deals with at once, which bounds the messages that wait for a receive.
const WINDOW: usize = 64;

#[inline(always)]
pub fn alltoall<'a>(
    steps: &'a mut Steps<'_>,
    blocks: Sources<'a>,
    rooms: Rooms<'a>,
) -> impl Future<Output = ()> + Send {
    let own = (!steps.team.is_inter()).then(|| blocks.of(steps.team.rank()));
    let block_for = move |to| Some(blocks.of(to)).filter(|block| !block.is_empty());
    let room_for = move |from| Some(rooms.of(from)).filter(|room| !room.is_empty());
    spread(steps, block_for, room_for, own)
}

/// Sends to and receives from each peer that has a buffer. Meanwhile `own` is copied to its room.
#[inline(always)]
pub async fn spread<'a>(
    steps: &mut Steps<'_>,
    block_for: impl Fn(usize) -> Option<Buffer<'a>>,
    room_for: impl Fn(usize) -> Option<BufferMut<'a>>,
    own: Option<Buffer<'a>>,
) {
    let (rank, peers) = steps.place();
    // Two groups go round a ring that is as long as the larger.
    let (ring, inter) = (peers.max(steps.team.size()), steps.team.is_inter());
    let mut own = own.filter(|_| !inter);
    let (mut batch, mark) = (Batch::default(), steps.mark());
    for window in 0..ring.div_ceil(WINDOW) {
        let distances = (window * WINDOW).max(usize::from(!inter))..ring.min((window + 1) * WINDOW);
        for to in distances
            .clone()
            .map(|distance| after(rank, distance, ring))
        {
            if to < peers
                && let Some(block) = block_for(to)
            {
                batch.sending(steps.start_marked(to, block, mark));
            }
        }
        for from in distances.map(|distance| before(rank, distance, ring)) {
            if from < peers
                && let Some(room) = room_for(from)
            {
                batch.receiving(steps.start_receive(from, room));
            }
        }
        if let Some(own) = own.take() {
            steps.copy(own, room_for(rank).unwrap_or(BufferMut::empty()));
        }
        steps.finish(&mut batch).await;
    }
}
