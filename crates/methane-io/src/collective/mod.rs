//! Collective reads and writes. The ranks tell each other what they will touch, and each works out
//! the same plan: to go alone, or through aggregators in [two phases](two_phase).

mod placement;
mod plan;
mod two_phase;
mod window;

use methane_datatype::BufferMut;
use methane_mpir::Result;

pub use placement::Placement;

use crate::Direction;
use crate::access::Transfer;
use crate::agreement::Ranks;
use crate::hints::Hints;
use plan::{Intent, Plan};
use two_phase::TwoPhase;

/// Does this rank's part, and gives its length. A write that fails anywhere fails everywhere, and
/// so does a read that went through aggregators.
pub async fn run(
    ranks: Ranks<'_>,
    placement: &Placement,
    hints: &Hints,
    transfer: Result<Transfer<'_>>,
) -> Result<usize> {
    let intent = transfer
        .as_ref()
        .map_err(Clone::clone)
        .and_then(|mine| Intent::of(mine, hints));
    let mut intents = vec![*intent.as_ref().unwrap_or(&Intent::failed()); ranks.team.size()];
    let room = BufferMut::from_bytes(bytemuck::cast_slice_mut(&mut intents));
    ranks.vital(ranks.team.allgather(None, room).await)?;
    if intents.contains(&Intent::failed()) {
        ranks.all_succeed(intent.map(drop)).await?;
    }

    let mut transfer = transfer?;
    let direction = transfer.data.direction();
    let moved = match Plan::choose(&intents, direction, placement) {
        None if direction == Direction::Read => return transfer.alone(),
        None => transfer.alone(),
        Some(plan) => {
            transfer.positions.end = transfer.layout.position(plan.span.end, &transfer.positions);
            let stored = ranks.vital(TwoPhase::new(ranks.team, plan, &transfer).run().await)?;
            stored.map(|()| transfer.positions.len())
        }
    };
    ranks.all_succeed(moved.clone().map(drop)).await.and(moved)
}
