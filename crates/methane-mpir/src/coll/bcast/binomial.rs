//! Down a binomial tree, the largest subtree first: the ranks that have the data double each round.
//!
//! Cost: ⌈lg p⌉(α + nβ), in p-1 messages.

use methane_datatype::BufferMut;

use crate::coll::batch::Batch;
use crate::coll::shapes::Tree;
use crate::coll::steps::Steps;

pub async fn bcast(steps: &mut Steps<'_>, buffer: BufferMut<'_>, root: usize) {
    let tree = Tree::new(steps.place(), root);
    if let Some(parent) = tree.parent() {
        steps.receive(parent, buffer).await;
    }
    let mut batch = Batch::default();
    for (child, _) in tree.children().rev() {
        batch.sending(steps.start_send(child, buffer.as_buffer()));
    }
    steps.finish(&mut batch).await;
}
