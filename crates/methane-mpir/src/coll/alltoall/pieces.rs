//! For equal blocks that are too long for a board: in each round, a rank leaves a piece of every
//! block there. The pieces stay in the caches, and no page has to be pinned.
//!
//! Cost, in s rounds: s(p-1)α + 2n((p-1)/p)β.

use std::ops::Range;

use methane_datatype::{Buffer, BufferMut};

use crate::coll::batch::Batch;
use crate::coll::blocks::{Rooms, Sources, share};
use crate::coll::board::LONGEST;
use crate::coll::steps::Steps;

/// About what a rank writes in a round. Less takes more turns, and more outgrows the caches.
const ROUND: usize = 1 << 20;
const _: () = assert!(ROUND < LONGEST);

/// Pieces are cut from the packed form, since the ranks' types may differ.
pub async fn alltoall(steps: &mut Steps<'_>, data: Buffer<'_>, result: BufferMut<'_>) {
    let (rank, size) = steps.place();
    let (own, room) = (
        Sources::cut(data, size).of(rank),
        Rooms::cut(result, size).of(rank),
    );
    steps.copy(own, room);
    let rounds = result.len().div_ceil(ROUND);
    for turn in 0..rounds {
        let mut batch = Batch::default();
        if !steps.sent_pieces(data, share(own.len(), rounds, turn)) {
            // Only a failure keeps them off the board. This passes it on.
            steps.send_to_all_in(&mut batch, Buffer::empty());
        }
        for from in (0..size).filter(|&from| from != rank) {
            receive(
                steps,
                from,
                Rooms::cut(result, size).of(from),
                share(room.len(), rounds, turn),
            )
            .await;
        }
        steps.finish(&mut batch).await;
        steps.next_round();
    }
}

async fn receive(steps: &mut Steps<'_>, from: usize, room: BufferMut<'_>, piece: Range<usize>) {
    if !steps.took_piece(from, room, piece.clone()) {
        steps
            .receive_at_least(from, &BufferMut::empty(), piece.len())
            .await;
    }
}
