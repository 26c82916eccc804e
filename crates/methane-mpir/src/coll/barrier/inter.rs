//! Between two groups: each holds a barrier, their first ranks tell each other, and each passes
//! that on to its own group.
//!
//! Cost: (2⌈lg p⌉ + 1)α.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::bcast;
use crate::coll::steps::Steps;

pub async fn barrier(steps: &mut Steps<'_>) {
    let across = steps.team;
    if across.size() > 1 {
        super::step(steps.on(across.local())).await;
    }
    bcast::inter::swap(steps.on(across), Buffer::empty(), BufferMut::empty()).await;
}
