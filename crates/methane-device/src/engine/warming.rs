//! Fetching the buffers of posted receives into the cache, while a wait has nothing else to do.

use methane_transport::Warmer;

use super::request::Phase;
use super::{Engine, RequestId, State};

/// A longer message may be written by its sender, which would have to take the lines back. More
/// than this in a row would also push the first lines out again.
const MOST: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Warming {
    current: Option<(RequestId, Warmer)>,
    /// The count of events, and the bytes taken on while it has been that.
    events: u64,
    bytes: usize,
}

impl Warming {
    fn next(&mut self, state: &mut State) -> Option<(RequestId, Warmer)> {
        if std::mem::replace(&mut self.events, state.events) != state.events {
            self.bytes = 0;
        }
        let id = (self.bytes < MOST).then(|| state.posted.preview())??;
        let memory = &state.requests[id].memory;
        let warmer = memory
            .warmer()
            .filter(|_| self.bytes + memory.len <= MOST)?;
        self.bytes += memory.len;
        Some((id, warmer))
    }
}

impl Engine {
    /// Asks for a few more lines.
    #[inline(never)]
    pub fn warm_receives(&mut self) {
        let (state, warming) = (&mut self.state, &mut self.warming);
        let is_wanted = |(id, warmer): &(RequestId, Warmer)| {
            let request = state.requests.get(*id);
            !warmer.is_done() && request.is_some_and(|it| it.phase == Phase::Posted)
        };
        warming.current = (warming.current.filter(is_wanted)).or_else(|| warming.next(state));
        if let Some((_, warmer)) = &mut warming.current {
            warmer.step();
        }
    }
}
