//! Each rank holds the combination of a run of ranks that ends with itself. Every round it sends
//! that up, and doubles it with the run that comes from just below.
//!
//! Cost: ⌈lg p⌉(α + nβ + nγ), with up to twice the arithmetic for an exclusive scan.

use super::Prefix;
use crate::coll::merge::Reduction;
use crate::coll::shapes::doublings;
use crate::coll::steps::{Steps, overwrite};

pub async fn scan(steps: &mut Steps<'_>, reduction: Reduction<'_>, prefix: Prefix) {
    let (rank, size) = steps.place();
    let exclusive = prefix == Prefix::Exclusive;
    let scratch = exclusive.then(|| steps.scratch_like(reduction.data));
    let run = reduction.or_into(&scratch);
    run.settle();
    let (held, below) = (run.result.as_buffer(), steps.scratch_like(reduction.data));

    for distance in doublings(size) {
        let send = match rank + distance {
            to if to < size => steps.start_send(to, held),
            _ => steps.no_send(),
        };
        let Some(from) = rank.checked_sub(distance) else {
            steps.sent(send).await;
            continue;
        };
        steps
            .receive_during(send, from, &below.buffer(), held.len())
            .await;
        let below = below.buffer().as_buffer();
        steps.combine(below, held, run);
        match (exclusive, distance) {
            (false, _) => {}
            (true, 1) => overwrite(reduction.result, below),
            (true, _) => steps.combine(below, reduction.result.as_buffer(), reduction),
        }
    }
}
