//! For a power of two: ranks swap all that they have with a partner twice as far away each round.
//!
//! Cost: (lg p)α + n((p-1)/p)β.

use methane_datatype::BufferMut;

use crate::coll::shapes::doublings;
use crate::coll::steps::Steps;

pub async fn allgather(steps: &mut Steps<'_>, all: BufferMut<'_>) {
    let (rank, size) = steps.place();
    let count = all.count() / size;
    for distance in doublings(size) {
        let held_by = |rank: usize| all.slice((rank & !(distance - 1)) * count, distance * count);
        let partner = rank ^ distance;
        let mine = held_by(rank).as_buffer();
        steps
            .exchange((partner, mine), (partner, held_by(partner)))
            .await;
    }
}
