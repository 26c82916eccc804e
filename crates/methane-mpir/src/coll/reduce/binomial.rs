//! Up a binomial tree. Only a tree on rank 0 keeps rank order, so for an operation that does not
//! commute the result goes on from there to the root.
//!
//! Cost: ⌈lg p⌉(α + nβ + nγ), in p-1 messages.

use crate::coll::merge::{Operand, Reduction};
use crate::coll::shapes::Tree;
use crate::coll::steps::Steps;

pub async fn reduce(steps: &mut Steps<'_>, reduction: Reduction<'_>, root: usize) {
    let rank = steps.team.rank();
    let top = if reduction.op.is_commutative() {
        root
    } else {
        0
    };
    let tree = Tree::new(steps.place(), top);
    let scratch = (rank != root && tree.span() > 1).then(|| steps.scratch_like(reduction.data));

    let mut partial = reduction.or_into(&scratch);
    for (child, _) in tree.children() {
        steps
            .merge(steps.no_send(), Operand::Right(child), &partial)
            .await;
        partial = partial.continued();
    }
    match tree.parent() {
        Some(parent) => steps.send(parent, partial.data).await,
        None if rank == root => partial.settle(),
        None => steps.send(root, partial.data).await,
    }
    if rank == root && top != root {
        steps.receive(top, reduction.result).await;
    }
}
