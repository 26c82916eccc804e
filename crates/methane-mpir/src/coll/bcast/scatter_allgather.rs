//! For long messages: the root deals the data out, and the shares then go round a ring. The data is
//! cut as bytes, since the ranks' datatypes may differ.
//!
//! Cost: 2(p-1)α + 2n((p-1)/p)β.

use methane_datatype::{BufferMut, Datatype, Predefined};

use crate::coll::batch::Batch;
use crate::coll::blocks::Divisible;
use crate::coll::shapes::{after, before};
use crate::coll::steps::{Steps, overwrite};

pub async fn bcast(steps: &mut Steps<'_>, buffer: BufferMut<'_>, root: usize) {
    if let Ok(bytes) = buffer.view(buffer.len(), Datatype::of(Predefined::Byte)) {
        return of_bytes(steps, bytes, root).await;
    }
    let is_root = steps.team.rank() == root;
    let packed = steps.scratch_bytes(buffer.len());
    if is_root {
        overwrite(packed.buffer(), buffer.as_buffer());
    }
    of_bytes(steps, packed.buffer(), root).await;
    if !is_root {
        overwrite(buffer, packed.buffer().as_buffer());
    }
}

async fn of_bytes(steps: &mut Steps<'_>, bytes: BufferMut<'_>, root: usize) {
    let (rank, size) = steps.place();
    let share_of = |owner| bytes.share(size, owner);
    let mut batch = Batch::default();
    if rank == root {
        for owner in (1..size).map(|distance| after(root, distance, size)) {
            batch.sending(steps.start_send(owner, share_of(owner).as_buffer()));
        }
    } else {
        steps.receive(root, share_of(rank)).await;
    }
    // The ring is open at the root, which has everything and whose buffer is never written.
    let (next, previous) = (after(rank, 1, size), before(rank, 1, size));
    for age in 0..size - 1 {
        if next != root {
            batch.sending(steps.start_send(next, share_of(before(rank, age, size)).as_buffer()));
        }
        if rank != root {
            let room = share_of(before(previous, age, size));
            steps.receive(previous, room).await;
        }
    }
    steps.finish(&mut batch).await;
}
