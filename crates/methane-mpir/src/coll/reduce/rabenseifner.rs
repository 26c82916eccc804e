//! For long vectors: recursive halving leaves each rank with a part of the result, which it sends
//! to the root. All ranks share the arithmetic.
//!
//! Cost, for a power of two: (lg p + p - 1)α + 2n((p-1)/p)β + n((p-1)/p)γ.

use crate::coll::allreduce::rabenseifner::{halve, part_of};
use crate::coll::batch::Batch;
use crate::coll::merge::Reduction;
use crate::coll::shapes::Cube;
use crate::coll::steps::Steps;

pub async fn reduce(steps: &mut Steps<'_>, reduction: Reduction<'_>, root: usize) {
    let (rank, size) = steps.place();
    let cube = Cube::new(size);
    let scratch = (rank != root).then(|| steps.scratch_like(reduction.data));
    let reduction = reduction.or_into(&scratch);
    let part_at = |corner| reduction.part(part_of(corner, cube.corners, reduction.data.count()));

    let corner = halve(steps, reduction).await;
    if rank == root {
        let mut batch = Batch::default();
        for other in (0..cube.corners).filter(|&other| Some(other) != corner) {
            let room = part_at(other).result;
            steps
                .receive_in(&mut batch, cube.rank(other), &room, room.len())
                .await;
        }
        steps.finish(&mut batch).await;
    } else if let Some(corner) = corner {
        steps.send(root, part_at(corner).result.as_buffer()).await;
    }
}
