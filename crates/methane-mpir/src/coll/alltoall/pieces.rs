//! For equal blocks that are too long for a board: in each round, a rank leaves a piece of every
//! block there. The pieces stay in the caches, and no page has to be pinned.
//!
//! The ranks first compare their lengths. With different numbers of rounds they would never again
//! be at the same call of the board.
//!
//! Cost, in s rounds: (s+1)(p-1)α + 2n((p-1)/p)β.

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
    let (rooms, own) = (Rooms::cut(result, size), Sources::cut(data, size).of(rank));
    let (len, rounds) = (rooms.of(rank).len(), result.len().div_ceil(ROUND));
    let is_told = steps.told_length(len);
    steps.copy(own, rooms.of(rank));
    let mut all_agree = true;
    round(steps, is_told, |steps, from| {
        let agrees = steps.compare_length(from, len);
        all_agree &= agrees != Some(false);
        agrees.is_some()
    })
    .await;
    for turn in 0..if all_agree { rounds } else { 0 } {
        steps.next_round();
        let is_sent = steps.sent_pieces(data, share(own.len(), rounds, turn));
        round(steps, is_sent, |steps, from| {
            steps.took_piece(from, rooms.of(from), share(len, rounds, turn))
        })
        .await;
    }
}

/// Has `read` take each other rank's note. Only a failure keeps a note off the board, and an empty
/// message then passes that on.
async fn round(
    steps: &mut Steps<'_>,
    is_written: bool,
    mut read: impl FnMut(&mut Steps<'_>, usize) -> bool,
) {
    let ((rank, size), mut batch) = (steps.place(), Batch::default());
    if !is_written {
        steps.send_to_all_in(&mut batch, Buffer::empty());
    }
    for from in (0..size).filter(|&from| from != rank) {
        if !read(steps, from) {
            steps.receive_at_least(from, &BufferMut::empty(), 1).await;
        }
    }
    steps.finish(&mut batch).await;
}
