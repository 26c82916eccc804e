//! In each round a rank signals one that is twice as far ahead, so the news of every arrival
//! reaches twice as many ranks.
//!
//! Cost: ⌈lg p⌉α, in p⌈lg p⌉ messages.

use methane_datatype::{Buffer, BufferMut};
use methane_derive::inline_async;

use crate::coll::shapes::{after, before, doublings};
use crate::coll::steps::Steps;

#[inline_async]
pub async fn barrier(steps: &mut Steps<'_>) {
    let (rank, size) = steps.place();
    for distance in doublings(size) {
        let signal = (after(rank, distance, size), Buffer::empty());
        let news = (before(rank, distance, size), BufferMut::empty());
        steps.exchange(signal, news).await;
    }
}
