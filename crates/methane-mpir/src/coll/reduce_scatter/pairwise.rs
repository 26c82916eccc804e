//! In each round a rank sends one block straight to its owner, and combines one for itself.
//!
//! A rank hears from the ranks below it, going down, and then from those above it, coming down from
//! the top. If the operation does not commute, those two runs are combined apart and joined last.
//!
//! Cost: (p-1)α + n((p-1)/p)(β + γ).

use methane_derive::inline_async;

use crate::coll::blocks::Sources;
use crate::coll::merge::{Operand, Reduction};
use crate::coll::shapes::{after, before};
use crate::coll::steps::{Steps, overwrite};

#[inline_async]
pub async fn reduce_scatter(steps: &mut Steps<'_>, whole: &Reduction<'_>, blocks: &Sources<'_>) {
    let (rank, size) = steps.place();
    let data = blocks.of(rank);
    // In place, the result lies on blocks that are still to be sent.
    let aside = whole.is_in_place().then(|| steps.rare_scratch_like(data));
    let above =
        (!whole.op.is_commutative() && rank + 1 < size).then(|| steps.rare_scratch_like(data));
    let mut own = Reduction { data, ..*whole }.or_into(&aside);
    let continued = own.continued();

    for distance in 1..size {
        let (to, from) = (after(rank, distance, size), before(rank, distance, size));
        let send = steps.start_send_own(to, blocks.of(to));
        let into = match &above {
            Some(above) if from == size - 1 => {
                steps
                    .receive_during(send, from, &above.buffer(), data.len())
                    .await;
                continue;
            }
            Some(_) if from > rank => own.or_into(&above).continued(),
            _ => std::mem::replace(&mut own, continued),
        };
        steps.merge(send, Operand::Left(from), &into).await;
    }
    match &above {
        Some(above) => steps.combine(own.data, above.buffer().as_buffer(), own),
        None => own.settle(),
    }
    if aside.is_some() {
        overwrite(whole.result, own.result.as_buffer());
    }
}
