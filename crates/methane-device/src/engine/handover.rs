//! A message from a process to itself, as along a periodic axis of one rank, goes straight from its
//! send's buffer to its receive's if it can.

use super::link::LOOPBACK;
use super::peer::{Outgoing, PeerId};
use super::{Engine, Mark, RequestId};

impl Engine {
    /// Sets a send under way. A long one to this process that finds no receive stays in the outbox
    /// until the next poll, since its receive may be the next call.
    pub(super) fn submit(&mut self, to: PeerId, send: RequestId, mark: Mark, len: usize) {
        let peer = &self.state.peers[to];
        if peer.link != LOOPBACK || len <= self.links[LOOPBACK].longest_whole {
            self.state.enqueue(to, Outgoing::Message(send, mark));
            self.flush();
        } else if !peer.outbox.is_empty() || self.hand_over(to, send, mark).is_none() {
            self.state.enqueue(to, Outgoing::Message(send, mark));
        }
    }

    /// Does the whole of a send that has none ahead of it in the outbox, if it is for a receive of
    /// this process and overtakes no frame.
    pub(super) fn hand_over(&mut self, to: PeerId, send: RequestId, mark: Mark) -> Option<()> {
        if self.state.peers[to].link != LOOPBACK || self.has_own_frames() {
            return None;
        }
        let state = &mut self.state;
        let protocol = state.requests[send].protocol;
        let receive = state.posted.take(&protocol.envelope)?;
        state.record_match(receive, &protocol.envelope, mark, protocol.total);
        let [source, target] = state.requests.both([send, receive]);
        target.memory.copy_from(&source.memory);
        state.complete(receive);
        state.complete(send);
        Some(())
    }
}
