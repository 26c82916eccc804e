//! Each rank starts its sends and receives together, within one group or between two. It begins
//! with its neighbours, so that no rank is everyone's first target.
//!
//! Cost: (p-1)α + n((p-1)/p)β, one message deep for each window of peers.

use methane_datatype::Buffer;
use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::blocks::{Rooms, Sources};
use crate::coll::board::MOST_RANKS;
use crate::coll::shapes::{after, before};
use crate::coll::steps::Steps;

/// How many peers a rank deals with at once, which bounds the messages that wait for a receive.
/// All the ranks of a board are in one window.
pub(super) const WINDOW: usize = MOST_RANKS;

#[inline(always)]
pub fn alltoall<'a>(
    steps: &'a mut Steps<'_>,
    blocks: &'a Sources<'a>,
    rooms: &'a Rooms<'a>,
) -> impl Future<Output = ()> + Send {
    let own = (!steps.team.is_inter()).then(|| blocks.of(steps.team.rank()));
    let is_sent = steps.sent_to_each(blocks);
    spread(
        steps,
        (!is_sent).then_some(move |to| blocks.of(to)),
        rooms,
        own,
        false,
    )
}

/// Sends to each peer unless that is done, receives from each, and meanwhile copies `own` to its
/// room. Unless all get the one block, an empty one costs no message.
#[inline_async]
pub async fn spread<'a>(
    steps: &mut Steps<'_>,
    block_for: Option<impl Fn(usize) -> Buffer<'a>>,
    rooms: &Rooms<'a>,
    own: Option<Buffer<'a>>,
    is_one_block: bool,
) {
    let (rank, peers) = steps.place();
    // Two groups go round a ring that is as long as the larger.
    let (ring, inter) = (peers.max(steps.team.size()), steps.team.is_inter());
    let (mut batch, mark) = (Batch::for_rooms(rooms), steps.mark());
    let mut first = usize::from(!inter);
    loop {
        let window = first..ring.min(first + WINDOW);
        if let Some(block_for) = &block_for {
            for to in window.clone().map(|distance| after(rank, distance, ring)) {
                if to < peers
                    && let block = block_for(to)
                    && (is_one_block || !block.is_empty())
                {
                    batch.sending(steps.start_marked(to, block, mark));
                }
            }
        }
        if first == 1
            && let Some(own) = &own
        {
            steps.copy_in(&mut batch, own, rooms.of(rank));
        }
        let missing = steps.take_notes(rooms, is_one_block);
        let unreceived = if missing.any() { window.clone() } else { 0..0 };
        for from in unreceived.map(|distance| before(rank, distance, ring)) {
            if from < peers
                && missing.has(from)
                && let room = rooms.of(from)
                && (is_one_block || !room.is_empty())
            {
                steps
                    .receive_in(&mut batch, from, &room, rooms.least(room))
                    .await;
            }
        }
        steps.finish(&mut batch).await;
        first = window.end;
        if first >= ring {
            return;
        }
    }
}
