//! For crowded cores: the ranks of each of c cores combine their vectors, and each rank then combines
//! its part of those c totals. So only the totals cross between the caches.
//!
//! On a board a pool's ranks add to one running sum. Otherwise its last rank collects their vectors.
//! The order is the same both ways. A long vector goes in pieces. With no board, those last ranks alone
//! combine the totals of an allreduce, and pass the result to their pools.
//!
//! Cost: (p/c)n(β + γ) on each core, and then cm(β + γ) for a rank that gets m bytes.

use std::borrow::Cow;
use std::ops::Range;

use methane_datatype::Buffer;
use methane_derive::inline_async;

use crate::coll::batch::Batch;
use crate::coll::blocks::share;
use crate::coll::board::LONGEST;
use crate::coll::merge::{Operand, Reduction};
use crate::coll::pools::Pool;
use crate::coll::steps::Steps;
use crate::error;

/// A rank waits for its turn if it has this much to add for each rank of its pool. Each turn is then
/// sought by half a round of context switches, which costs less than another copy.
const WORTH_WAITING: usize = 16 << 10;

/// Whether a vector can be cut into pieces that a board holds.
#[inline(always)]
pub fn can_cut(data: Buffer<'_>) -> bool {
    (1..=LONGEST).contains(&data.datatype().size())
}

/// A rank gets the elements that `part_of` gives it, at the start of its result. A `root` is the only
/// one that gets any, so it comes last in its pool, and holds nobody up by waiting for its turn.
pub async fn reduce(
    steps: &mut Steps<'_>,
    whole: Reduction<'_>,
    root: Option<usize>,
    part_of: impl Fn(usize) -> Range<usize>,
) {
    let pools = steps.team.locality.pools().ending_with(root.unwrap_or(0));
    let (count, own) = (whole.data.count(), part_of(steps.team.rank()));
    let rounds = count.div_ceil(LONGEST / whole.data.datatype().size());
    let is_root = root == Some(steps.team.rank());
    if rounds > 1 && !Box::pin(steps.agree_on_rounds(whole.data.len())).await {
        return;
    }
    for turn in 0..rounds {
        if turn > 0 {
            steps.next_round();
        }
        let elements = share(count, rounds, turn);
        let wanted = overlap(&elements, &own);
        let piece = Reduction {
            data: whole.data.slice(elements.start, elements.len()),
            result: whole.result.slice(wanted.start, wanted.len()),
            op: whole.op,
        };
        match steps.board {
            Some(_) => {
                on_board(
                    steps,
                    pools.clone(),
                    piece,
                    overlap(&own, &elements),
                    is_root,
                )
                .await
            }
            None => {
                let part_of = |rank| overlap(&part_of(rank), &elements);
                match (0..steps.team.size()).all(|rank| part_of(rank).len() == elements.len()) {
                    true => Box::pin(through_heads(steps, pools.clone(), piece)).await,
                    false => Box::pin(by_messages(steps, pools.clone(), piece, part_of)).await,
                }
            }
        }
    }
}

/// The elements of `part` that are in `frame`, counting from the start of that.
fn overlap(part: &Range<usize>, frame: &Range<usize>) -> Range<usize> {
    let place = |at: usize| at.clamp(frame.start, frame.end) - frame.start;
    place(part.start)..place(part.end)
}

fn pool_of(mut pools: impl Iterator<Item = Pool>, rank: usize) -> Pool {
    pools
        .find(|pool| pool.has(rank))
        .expect("every rank is in a pool")
}

/// The result gets the elements `part` of the piece's total.
#[inline_async]
async fn on_board(
    steps: &mut Steps<'_>,
    pools: impl Iterator<Item = Pool> + Clone,
    piece: Reduction<'_>,
    part: Range<usize>,
    is_root: bool,
) {
    let (team, len) = (steps.team, piece.data.len());
    let (Some(board), Some(adder)) = (&mut steps.board, piece.adder()) else {
        unreachable!("it is chosen only for an operation that has an adder");
    };
    let pool = pool_of(pools.clone(), team.rank());
    let is_patient = is_root || len >= WORTH_WAITING * pool.len();
    if !board.add_to_pool(&team, pool, (piece.data, adder), is_patient) {
        return Box::pin(excuse(steps)).await;
    }
    if !part.is_empty() {
        pools.clone().for_each(|pool| board.await_sum(&team, pool));
        let size = piece.data.datatype().size();
        let bytes = part.start * size..part.end * size;
        let totals = pools.map(|pool| board.total_of(&team, pool, (len, adder), bytes.clone()));
        match combine_all(totals, piece) {
            Ok(()) => board.close_pools(),
            Err(from) => Box::pin(blame(steps, from, piece.data)).await,
        }
    }
}

/// Combines the pools' totals from the left, up to the first that is an error.
fn combine_all<'a>(
    mut totals: impl Iterator<Item = Result<Cow<'a, [u8]>, usize>>,
    into: Reduction<'_>,
) -> Result<(), usize> {
    let first = totals.next().transpose()?.unwrap_or_default();
    let mut so_far = Reduction::new(Some(Buffer::from_bytes(&first)), into.result, into.op);
    for total in totals {
        // SAFETY: as in `overwrite`. A predefined operation takes any operand's packed form.
        unsafe { (into.op).combine(so_far.data, Buffer::from_bytes(&total?), into.result) };
        so_far = so_far.continued();
    }
    so_far.settle();
    Ok(())
}

/// Tells the others that this rank has left no note.
async fn excuse(steps: &mut Steps<'_>) {
    steps.round_of_notes(false, |_, _| true).await;
    steps.spoil(error!(Other, "the board had no room for an operand"));
}

/// Receives from a rank whose note was no operand like `own`, to learn why not.
async fn blame(steps: &mut Steps<'_>, from: usize, own: Buffer<'_>) {
    let room = steps.scratch_like(own);
    steps.receive(from, room.buffer()).await;
    steps.spoil_if_revoked();
    steps.spoil(error!(Other, "rank {from} has chosen another algorithm"));
}

/// If every rank gets the whole total, only the heads work it out, and each passes it to its pool.
async fn through_heads(
    steps: &mut Steps<'_>,
    pools: impl Iterator<Item = Pool> + Clone,
    piece: Reduction<'_>,
) {
    let (rank, count) = (steps.team.rank(), piece.data.count());
    let is_head = |rank| pools.clone().any(|pool| pool.head() == rank);
    let part_of = |rank| 0..if is_head(rank) { count } else { 0 };
    by_messages(steps, pools.clone(), piece, part_of).await;

    let pool = pool_of(pools, rank);
    if pool.head() != rank {
        return steps.receive(pool.head(), piece.result).await;
    }
    let mut batch = Batch::default();
    for to in pool.filter(|&to| to != rank) {
        batch.sending(steps.start_send(to, piece.result.as_buffer()));
    }
    steps.finish(&mut batch).await;
}

async fn by_messages(
    steps: &mut Steps<'_>,
    pools: impl Iterator<Item = Pool> + Clone,
    piece: Reduction<'_>,
    part_of: impl Fn(usize) -> Range<usize>,
) {
    let (rank, size) = steps.place();
    let pool = pool_of(pools.clone(), rank);
    let total = (pool.head() == rank).then(|| steps.scratch_like(piece.data));
    let (mut batch, mut data) = (Batch::default(), Buffer::empty());
    if total.is_none() {
        steps.send(pool.head(), piece.data).await;
    } else {
        let total = piece.or_into(&total);
        fold(steps, pool, total).await;
        for (to, part) in (0..size).map(|to| (to, part_of(to))) {
            match total.result.as_buffer().slice(part.start, part.len()) {
                block if to == rank => data = block,
                block if block.count() > 0 => batch.sending(steps.start_send(to, block)),
                _ => {}
            }
        }
    }
    if !part_of(rank).is_empty() {
        fold(steps, pools.map(Pool::head), Reduction { data, ..piece }).await;
    }
    steps.finish(&mut batch).await;
}

/// Combines the operands of some ranks from the left. This rank's is the data.
async fn fold(steps: &mut Steps<'_>, ranks: impl Iterator<Item = usize>, own: Reduction<'_>) {
    let sum = own.continued();
    for (turn, from) in ranks.enumerate() {
        match (turn, from == steps.team.rank()) {
            (0, true) => own.settle(),
            (0, false) => steps.receive(from, own.result).await,
            (_, true) => steps.combine(sum.data, own.data, own),
            (_, false) => {
                steps
                    .merge(steps.no_send(), Operand::Right(from), &sum)
                    .await
            }
        }
    }
}
