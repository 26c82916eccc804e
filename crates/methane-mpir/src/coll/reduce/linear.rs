//! Each rank sends its vector to the root, which works outwards from its own: the lower ranks'
//! go on the left and the higher ranks' on the right.
//!
//! Cost: (p-1)(α + nβ + nγ), one message deep.

use methane_derive::inline_async;

use crate::coll::merge::{Operand, Reduction};
use crate::coll::steps::Steps;

#[inline_async]
pub async fn reduce(steps: &mut Steps<'_>, reduction: &Reduction<'_>, root: usize) {
    let (rank, size) = steps.place();
    if rank != root {
        return steps.send(root, reduction.data).await;
    }
    steps.fetch_notes(reduction.data.len());
    let continued = reduction.continued();
    let mut so_far = reduction;
    for turn in 1..size {
        let from = if turn <= root { root - turn } else { turn };
        steps
            .merge(steps.no_send(), Operand::of(from, root), so_far)
            .await;
        so_far = &continued;
    }
    so_far.settle();
}
