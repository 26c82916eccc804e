//! For short vectors: ranks swap their partial results with a partner twice as far away each round,
//! and both combine them in rank order.
//!
//! Cost: (lg p)(α + nβ + nγ), and two more rounds unless p is a power of two.

use methane_derive::inline_async;

use crate::coll::merge::{Operand, Reduction};
use crate::coll::shapes::{Cube, doublings};
use crate::coll::steps::Steps;

#[inline_async]
pub async fn allreduce(steps: &mut Steps<'_>, own: &Reduction<'_>) {
    let (mut reduction, continued) = (own, own.continued());
    let (rank, size) = steps.place();
    let cube = Cube::new(size);
    let Some(corner) = cube.corner(rank) else {
        steps.send(rank + 1, reduction.data).await;
        return steps.receive(rank + 1, reduction.result).await;
    };
    if let Some(twin) = cube.twin(rank) {
        steps
            .merge(steps.no_send(), Operand::Left(twin), reduction)
            .await;
        reduction = &continued;
    }
    for distance in doublings(cube.corners) {
        steps
            .merge_both_ways(cube.rank(corner ^ distance), reduction)
            .await;
        reduction = &continued;
    }
    reduction.settle();
    if let Some(twin) = cube.twin(rank) {
        steps.send(twin, reduction.data).await;
    }
}
