//! Down a binomial tree: each rank gets its subtree's blocks packed in one message.
//!
//! Cost, for n bytes in all: ⌈lg p⌉α + n((p-1)/p)β, in p-1 messages.

use methane_datatype::{Buffer, BufferMut};

use crate::coll::batch::Batch;
use crate::coll::blocks::Sources;
use crate::coll::shapes::{Tree, after};
use crate::coll::steps::{Steps, overwrite};

pub async fn scatter(
    steps: &mut Steps<'_>,
    all: Buffer<'_>,
    room: Option<BufferMut<'_>>,
    root: usize,
) {
    let (rank, size) = steps.place();
    let (tree, blocks) = (Tree::new((rank, size), root), Sources::cut(all, size));
    let leaf = tree.parent().zip(room);
    let block = leaf.map_or_else(|| blocks.of(rank).len(), |(_, room)| room.len());

    let subtree = steps.scratch_bytes(block.saturating_mul(tree.span()));
    let subtree = subtree.buffer();
    match leaf {
        Some((parent, _)) => steps.receive(parent, subtree).await,
        None => (0..size).for_each(|distance| {
            let packed = subtree.slice(distance * block, block);
            overwrite(packed, blocks.of(after(rank, distance, size)));
        }),
    }
    let mut batch = Batch::default();
    for (child, distances) in tree.children().rev() {
        let packed = subtree.slice(distances.start * block, distances.len() * block);
        batch.sending(steps.start_send(child, packed.as_buffer()));
    }
    if let Some(room) = room {
        steps.copy(subtree.slice(0, block).as_buffer(), room);
    }
    steps.finish(&mut batch).await;
}
