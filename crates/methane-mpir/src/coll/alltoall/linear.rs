//! Each rank starts its sends and receives together, within one group or between two. It begins
//! with its neighbours, so that no rank is everyone's first target.
//!
//! Cost: (p-1)α + n((p-1)/p)β, one message deep for each window of peers.

use methane_datatype::Buffer;
use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::blocks::{Rooms, Sources};
use crate::coll::shapes::{after, before};
use crate::coll::steps::Steps;

/// How many peers a rank deals with at once, which bounds the messages that wait for a receive.
const WINDOW: usize = 64;

#[inline(always)]
pub fn alltoall<'a>(
    steps: &'a mut Steps<'_>,
    blocks: Sources<'a>,
    rooms: Rooms<'a>,
) -> impl Future<Output = ()> + Send {
    let own = (!steps.team.is_inter()).then(|| blocks.of(steps.team.rank()));
    spread(steps, move |to| blocks.of(to), rooms, own, false)
}

/// Sends to and receives from each peer, and meanwhile copies `own` to its room. Unless all get the
/// one block, an empty one costs no message.
#[inline_async]
pub async fn spread<'a>(
    steps: &mut Steps<'_>,
    block_for: impl Fn(usize) -> Buffer<'a>,
    rooms: Rooms<'a>,
    own: Option<Buffer<'a>>,
    is_one_block: bool,
) {
    let (rank, peers) = steps.place();
    // Two groups go round a ring that is as long as the larger.
    let (ring, inter) = (peers.max(steps.team.size()), steps.team.is_inter());
    let mut own = own.filter(|_| !inter);
    let (mut batch, mark) = (Batch::default(), steps.mark());
    let is_sent = match is_one_block {
        true => steps.sent_to_all(block_for(rank)),
        false => steps.sent_to_each(&block_for),
    };
    for window in 0..ring.div_ceil(WINDOW) {
        let distances = (window * WINDOW).max(usize::from(!inter))..ring.min((window + 1) * WINDOW);
        let unsent = if is_sent { 0..0 } else { distances.clone() };
        for to in unsent.map(|distance| after(rank, distance, ring)) {
            if to < peers
                && let block = block_for(to)
                && (is_one_block || !block.is_empty())
            {
                batch.sending(steps.start_marked(to, block, mark));
            }
        }
        if let Some(own) = own.take() {
            steps.copy_in(&mut batch, own, rooms.of(rank));
        }
        for from in distances.map(|distance| before(rank, distance, ring)) {
            if from < peers
                && let room = rooms.of(from)
                && (is_one_block || !room.is_empty())
            {
                steps
                    .receive_in(&mut batch, from, room, rooms.least(room))
                    .await;
            }
        }
        steps.finish(&mut batch).await;
    }
}
