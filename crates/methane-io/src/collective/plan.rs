//! Whether a collective access goes through aggregators, and which of them has which bytes.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use methane_mpir::Result;

use super::Placement;
use crate::Direction;
use crate::access::Transfer;
use crate::hints::{Buffering, Hints};
use crate::independent::CALL_COST;
use crate::layout::LIMIT;

/// Runs this long are written as fast by their own rank, unless a stripe is longer.
const LONG_RUN: usize = 256 << 10;
/// The same on one node, where a write is only a copy into the kernel's cache.
const LONG_RUN_ON_ONE_NODE: usize = 32 << 10;
/// How many bytes a rank may read from a node's cache for each that it wants, and still be quicker
/// than with an exchange.
const CHEAP_WASTE: usize = 3;

/// What a rank tells the others of its transfer. Of the hints, rank 0's count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Intent {
    start: usize,
    end: usize,
    bytes: usize,
    runs: usize,
    /// Where the file ends, for a read.
    limit: usize,
    window: usize,
    stripe: usize,
    aggregators: u32,
    buffering: u16,
    /// Not zero if its bytes cannot be handed to an aggregator.
    goes_alone: u16,
}

impl Intent {
    /// That of a rank that cannot go on. No other has an empty window.
    pub fn failed() -> Self {
        Self::zeroed()
    }

    pub fn of(transfer: &Transfer<'_>, hints: &Hints) -> Result<Self> {
        let (layout, direction) = (transfer.layout, transfer.data.direction());
        let (span, bytes) = (layout.span(&transfer.positions), transfer.positions.len());
        let storage = transfer.storage;
        let limit = match direction {
            Direction::Read => {
                storage.guarded(span.clone(), direction, false, || storage.size())?
            }
            Direction::Write => LIMIT,
        };
        Ok(Self {
            start: span.start,
            end: span.end,
            bytes,
            runs: bytes.div_ceil(layout.grain().max(1)),
            limit,
            window: hints.window(),
            stripe: hints.stripe,
            aggregators: hints.aggregators as u32,
            buffering: hints.buffering(direction) as u16,
            goes_alone: u16::from(transfer.atomic || !layout.ascends()),
        })
    }
}

/// The file is cut into windows from its start, which are dealt to the aggregators in turn. So each
/// stripe has one writer, and the same one in every call.
pub struct Plan<'a> {
    /// The offsets that are touched.
    pub span: Range<usize>,
    pub window: usize,
    pub aggregators: &'a [usize],
}

impl<'a> Plan<'a> {
    /// `None` if each rank is to go alone.
    pub fn choose(
        intents: &[Intent],
        direction: Direction,
        placement: &'a Placement,
    ) -> Option<Self> {
        let (root, limit) = (intents[0], intents.iter().map(|intent| intent.limit).max()?);
        let mut active: Vec<_> = intents.iter().filter(|intent| intent.bytes > 0).collect();
        active.sort_unstable_by_key(|intent| intent.start);
        let span = active.first()?.start..active.iter().map(|intent| intent.end).max()?.min(limit);
        let wanted = match Buffering::ALL.get(usize::from(root.buffering))? {
            Buffering::Automatic => pays(&active, direction, root.stripe, placement.is_one_node()),
            Buffering::Always => true,
            Buffering::Never => false,
        };
        let possible = !span.is_empty() && active.iter().all(|intent| intent.goes_alone == 0);
        (wanted && possible).then(|| Self {
            span,
            window: root.window,
            aggregators: placement.aggregators(root.aggregators as usize),
        })
    }

    /// The end of the round that holds `offset`. In a round each aggregator has one window.
    pub fn end_of_round(&self, offset: usize) -> usize {
        (offset + 1).next_multiple_of(self.window * self.aggregators.len())
    }

    /// The rank whose window holds `offset`, and the end of that window.
    pub fn window_of(&self, offset: usize) -> (usize, usize) {
        let index = offset / self.window;
        (
            self.aggregators[index % self.aggregators.len()],
            (index + 1) * self.window,
        )
    }
}

/// Whether an exchange costs less than it saves. `active` is in order of start.
fn pays(active: &[&Intent], direction: Direction, stripe: usize, one_node: bool) -> bool {
    let total = |of: fn(&Intent) -> usize| {
        active
            .iter()
            .map(|it| of(it))
            .fold(0, usize::saturating_add)
    };
    let (bytes, spans) = (total(|it| it.bytes), total(|it| it.end - it.start));
    let run = bytes / total(|it| it.runs);
    let interleaved = active.windows(2).any(|pair| pair[1].start < pair[0].end);
    let long = if one_node {
        LONG_RUN_ON_ONE_NODE
    } else {
        LONG_RUN
    };
    match direction {
        _ if active.len() == 1 || run >= long.max(stripe) => false,
        _ if !one_node => true,
        Direction::Write => interleaved,
        Direction::Read => interleaved && run < CALL_COST && spans / CHEAP_WASTE > bytes,
    }
}
