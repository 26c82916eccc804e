//! Each rank adds its vector to what comes from the rank below, and passes that up. A long vector
//! goes in s segments, so that all ranks work at once.
//!
//! Cost: (p + s - 2)(α + (n/s)(β + γ)), in (p-1)s messages.

use methane_derive::inline_async;

use super::{Prefix, running};
use crate::coll::merge::{Operand, Reduction};
use crate::coll::steps::Steps;

const SEGMENT: usize = 256 << 10;

#[inline_async]
pub async fn scan(steps: &mut Steps<'_>, whole: &Reduction<'_>, prefix: Prefix) {
    let (rank, size) = steps.place();
    let (count, is_last) = (whole.data.count(), rank + 1 == size);
    let stride = match whole.data.len() {
        ..=SEGMENT => count,
        _ => SEGMENT.div_ceil(whole.data.datatype().size()),
    };
    if stride < count && !Box::pin(steps.agree_on_rounds(whole.data.len())).await {
        return;
    }
    let mut start = 0;
    while start < count {
        if start > 0 {
            steps.next_round();
        }
        let elements = start..count.min(start + stride);
        start = elements.end;
        match (rank, prefix) {
            (0, _) => {
                let data = whole.data.slice(elements.start, elements.len());
                let send = if is_last || running::began(steps, &Reduction { data, ..*whole }) {
                    steps.no_send()
                } else {
                    steps.start_send(1, data)
                };
                if prefix == Prefix::Inclusive {
                    whole.part(elements).settle();
                }
                steps.sent(send).await;
            }
            _ if running::continued(steps, &whole.part(elements.clone()), prefix, true) => {}
            (_, Prefix::Inclusive) => {
                let segment = whole.part(elements);
                steps
                    .merge(steps.no_send(), Operand::Left(rank - 1), &segment)
                    .await;
                if !is_last {
                    steps.send(rank + 1, segment.result.as_buffer()).await;
                }
            }
            _ if is_last => steps.receive(rank - 1, whole.part(elements).result).await,
            _ => keep_and_pass(steps, whole.part(elements)).await,
        }
    }
}

/// Keeps what comes from below as the result, and passes it up with this rank's data added.
#[inline_async]
async fn keep_and_pass(steps: &mut Steps<'_>, segment: Reduction<'_>) {
    let rank = steps.team.rank();
    let scratch = Some(steps.scratch_like(segment.data));
    let mut onward = segment.or_into(&scratch);
    if segment.is_in_place() {
        onward.settle();
        onward = onward.continued();
    }
    steps.receive(rank - 1, segment.result).await;
    match steps.is_spoiled() {
        true => onward.settle(),
        false => steps.combine(segment.result.as_buffer(), onward.data, onward),
    }
    steps.send(rank + 1, onward.result.as_buffer()).await;
}
