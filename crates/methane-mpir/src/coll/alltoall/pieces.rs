//! For equal blocks that are too long for a board: in each round, a rank leaves a piece of every
//! block there. The pieces stay in the caches, and no page has to be pinned.
//!
//! Cost, in s rounds: (s+1)(p-1)α + 2n((p-1)/p)β.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::blocks::{Rooms, Sources, share};
use crate::coll::board::LONGEST;
use crate::coll::steps::Steps;

/// About what a rank writes in a round. Less takes more turns, and more outgrows the caches.
const ROUND: usize = 1 << 20;
const _: () = assert!(ROUND < LONGEST);

/// Pieces are cut from the packed form, since the ranks' types may differ.
pub async fn alltoall(steps: &mut Steps<'_>, data: Buffer<'_>, result: BufferMut<'_>) {
    let (rank, size) = steps.place();
    let (rooms, own) = (Rooms::cut(result, size), Sources::cut(data, size).of(rank));
    let (len, rounds) = (rooms.of(rank).len(), result.len().div_ceil(ROUND));
    steps.copy(own, rooms.of(rank));
    if !steps.agree_on_rounds(len).await {
        return;
    }
    for turn in 0..rounds {
        if turn > 0 {
            steps.next_round();
        }
        let is_sent = steps.sent_pieces(data, share(own.len(), rounds, turn));
        let read = |steps: &mut Steps<'_>, from| {
            steps.took_piece(from, rooms.of(from), share(len, rounds, turn))
        };
        steps.round_of_notes(is_sent, read).await;
    }
}
