//! Between two groups: each gathers its blocks at its first rank, those two swap, and each
//! broadcasts what it got.
//!
//! Cost: a gather and a broadcast within a group, and α + nβ.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::steps::Steps;
use crate::coll::{bcast, gather};

pub async fn allgather(steps: &mut Steps<'_>, data: Option<Buffer<'_>>, all: BufferMut<'_>) {
    let across = steps.team;
    if across.size() == 1 {
        return bcast::inter::swap(steps, data.unwrap_or(Buffer::empty()), all).await;
    }
    let blocks = if across.rank() == 0 { across.size() } else { 0 };
    let packed = steps.scratch_bytes(data.map_or(0, |data| data.len().saturating_mul(blocks)));
    gather::step(steps.on(across.local()), data, packed.buffer()).await;
    bcast::inter::swap(steps.on(across), packed.buffer().as_buffer(), all).await;
}
