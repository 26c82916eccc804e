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

    /// Whether a frame waits for room on the way to a process that has not closed.
    pub fn has_backlog(&self) -> bool {
        let mut peers = self.state.sending.iter().map(|&id| &self.state.peers[id]);
        peers.any(|peer| !peer.has_closed && !peer.outbox.is_empty())
    }
}
