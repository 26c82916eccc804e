//! Which peers a long wait is worth interrupting for.
//!
//! A page costs a peer that computes two context switches. So it is sent only for a transfer that
//! stands still. A posted receive may wait for a send that the peer's program has yet to make, so
//! it counts only if it is large and a routine is under way.

use super::request::{Phase, Request};
use super::{Engine, Need, PeerId};

/// A page is only a hint, so with more requests than this the rest are not searched.
const SEARCHED: usize = 4096;

impl Engine {
    /// Pages the peers that hold up a transfer, or a long step of a routine.
    #[cold]
    pub fn page_absent_peers(&mut self) {
        if self.need() == Need::Never {
            return;
        }
        let state = &self.state;
        let requests = || state.requests.slots().take(SEARCHED);
        let is_in_routine = requests().any(|request| request.phase == Phase::Routine);
        let awaited = |request: &Request| -> Option<PeerId> {
            match request.phase {
                Phase::Queued | Phase::Announced | Phase::Writing | Phase::Reading => {
                    request.protocol.peer
                }
                Phase::Posted if is_in_routine && request.is_large() => {
                    state.peers.find(request.source?)
                }
                _ => None,
            }
        };
        for peer in requests().filter_map(awaited).map(|id| &state.peers[id]) {
            if peer.lost.is_none() {
                self.links[peer.link].transport().page(peer.endpoint);
            }
        }
    }
}
