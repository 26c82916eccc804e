//! Rabenseifner's algorithm, for long vectors. Partners split what they are working on, and each
//! combines one half. The finished parts then retrace those steps. Neighbours pair up first, which
//! keeps rank order.
//!
//! Cost: 2(lg p)α + 2n((p-1)/p)β + n((p-1)/p)γ, and two rounds of the whole vector unless p is a
//! power of two.

use std::ops::Range;

use crate::coll::merge::{Operand, Reduction};
use crate::coll::shapes::{Cube, doublings};
use crate::coll::steps::Steps;

pub async fn allreduce(steps: &mut Steps<'_>, reduction: Reduction<'_>) {
    let (rank, size) = steps.place();
    let (cube, count) = (Cube::new(size), reduction.data.count());
    let Some(corner) = halve(steps, reduction).await else {
        return steps.receive(rank + 1, reduction.result).await;
    };
    for distance in doublings(cube.corners).rev() {
        let held_at = |corner| reduction.part(part_of(corner, 2 * distance, count)).result;
        let partner = cube.rank(corner ^ distance);
        let send = (partner, held_at(corner).as_buffer());
        steps
            .exchange(send, (partner, held_at(corner ^ distance)))
            .await;
    }
    if let Some(twin) = cube.twin(rank) {
        steps.send(twin, reduction.result.as_buffer()).await;
    }
}

/// Leaves each corner of the cube with its own part of the result. Returns this rank's corner.
pub async fn halve(steps: &mut Steps<'_>, mut reduction: Reduction<'_>) -> Option<usize> {
    let (rank, size) = steps.place();
    let (cube, count) = (Cube::new(size), reduction.data.count());
    let Some(corner) = cube.corner(rank) else {
        steps.send(rank + 1, reduction.data).await;
        return None;
    };
    if let Some(twin) = cube.twin(rank) {
        steps
            .merge(steps.no_send(), Operand::Left(twin), &reduction)
            .await;
        reduction = reduction.continued();
    }
    for distance in doublings(cube.corners) {
        let kept_at = |corner| reduction.part(part_of(corner, 2 * distance, count));
        let partner = cube.rank(corner ^ distance);
        let send = steps.start_send(partner, kept_at(corner ^ distance).data);
        steps
            .merge(send, Operand::of(partner, rank), &kept_at(corner))
            .await;
        reduction = reduction.continued();
    }
    reduction.settle();
    Some(corner)
}

/// The elements that a corner works on, once `count` have been halved into `parts`.
pub fn part_of(corner: usize, parts: usize, count: usize) -> Range<usize> {
    doublings(parts).fold(0..count, |part, bit| {
        let middle = part.start + part.len() / 2;
        match corner & bit {
            0 => part.start..middle,
            _ => middle..part.end,
        }
    })
}
