//! Every rank reports to rank 0, which then releases them all. On crowded cores each rank needs
//! only one turn, where a tree would need one for each level.
//!
//! Cost: 2(p-1) messages, two deep.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::steps::Steps;

pub async fn barrier(steps: &mut Steps<'_>) {
    arrive(steps).await;
    release(steps).await;
}

pub async fn arrive(steps: &mut Steps<'_>) {
    match steps.place() {
        (0, size) => {
            for rank in 1..size {
                steps.receive(rank, BufferMut::empty()).await;
            }
        }
        _ => steps.send(0, Buffer::empty()).await,
    }
}

pub async fn release(steps: &mut Steps<'_>) {
    crate::coll::bcast::linear::bcast(steps, &BufferMut::empty(), 0).await;
}
