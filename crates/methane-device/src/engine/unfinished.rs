//! What a process would leave undone if it closed now.

use methane_transport::ProcessId;

use super::request::Phase;
use super::{Engine, Need, RequestId};
use crate::Context;

/// A send that still needs its buffer, to a process that has not closed.
#[derive(Clone, Copy, Debug)]
pub struct UnfinishedSend {
    /// Its request.
    pub id: RequestId,
    /// Where it was sent.
    pub context: Context,
    /// Its receiver.
    pub to: ProcessId,
}

impl Engine {
    pub fn unfinished_sends(&self) -> Vec<UnfinishedSend> {
        if self.need() == Need::Never {
            return Vec::new();
        }
        let sends = (self.state.requests.pending())
            .filter(|it| matches!(it.phase, Phase::Queued | Phase::Announced | Phase::Writing));
        sends
            .filter_map(|send| {
                let peer = &self.state.peers[send.protocol.peer?];
                (!peer.has_closed).then_some(UnfinishedSend {
                    id: send.id,
                    context: send.protocol.envelope.context,
                    to: peer.process,
                })
            })
            .collect()
    }

    /// Whether data is on its way into the buffer of a receive that was detached.
    pub fn is_filling_detached(&self) -> bool {
        self.state.requests.pending().any(|receive| {
            let is_open = |peer| !self.state.peers[peer].has_closed;
            receive.detached
                && matches!(receive.phase, Phase::Reading | Phase::Fetching)
                && receive.protocol.peer.is_some_and(is_open)
        })
    }

    /// Whether a transport has taken something that would not arrive without more polls.
    pub fn is_holding(&mut self) -> bool {
        self.transports().any(|link| link.is_holding())
    }

    /// Whether a frame waits for room on the way to a process that has not closed.
    pub fn has_backlog(&self) -> bool {
        let mut peers = self.state.sending.iter().map(|&id| &self.state.peers[id]);
        peers.any(|peer| !peer.has_closed && !peer.outbox.is_empty())
    }
}
