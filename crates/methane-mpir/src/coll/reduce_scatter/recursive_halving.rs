//! For short vectors and an operation that commutes: each round, a rank gives a partner the half of
//! its blocks that belongs on the partner's side, and combines the other half.
//!
//! Cost: (lg p)α + n((p-1)/p)(β + γ), and two more rounds unless p is a power of two.

use std::ops::Range;

use crate::coll::blocks::{Sources, starts};
use crate::coll::merge::{Operand, Reduction};
use crate::coll::shapes::{Cube, doublings};
use crate::coll::steps::{Steps, overwrite};

pub async fn reduce_scatter(steps: &mut Steps<'_>, whole: Reduction<'_>, blocks: Sources<'_>) {
    let (rank, size) = steps.place();
    let cube = Cube::new(size);
    let Some(corner) = cube.corner(rank) else {
        steps.send(rank + 1, whole.data).await;
        return steps.receive(rank + 1, whole.result).await;
    };
    let starts = starts((0..size).map(|owner| blocks.of(owner).count()));
    let elements = |ranks: Range<usize>| starts[ranks.start]..starts[ranks.end];
    let scratch = Some(steps.scratch_like(whole.data));
    let mut partial = whole.or_into(&scratch);

    if let Some(twin) = cube.twin(rank) {
        steps
            .merge(steps.no_send(), Operand::Left(twin), &partial)
            .await;
        partial = partial.continued();
    }
    for distance in doublings(cube.corners).rev() {
        let side_of = |corner: usize| {
            let first = corner & !(distance - 1);
            partial.part(elements(
                cube.first_rank(first)..cube.first_rank(first + distance),
            ))
        };
        let partner = cube.rank(corner ^ distance);
        let send = steps.start_send(partner, side_of(corner ^ distance).data);
        steps
            .merge(send, Operand::Left(partner), &side_of(corner))
            .await;
        partial = partial.continued();
    }
    partial.settle();
    let block_of = |rank| partial.part(elements(rank..rank + 1)).result.as_buffer();
    if let Some(twin) = cube.twin(rank) {
        steps.send(twin, block_of(twin)).await;
    }
    overwrite(whole.result, block_of(rank));
}
