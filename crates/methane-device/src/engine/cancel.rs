//! Cancelling. A request either is cancelled and has moved nothing, or completes as usual.

use std::collections::VecDeque;

use super::peer::{Outgoing, PeerId};
use super::request::Phase;
use super::wire::{Delivery, Frame};
use super::{Engine, RequestId, State};

/// The link from this process to itself is the first.
const LOOPBACK: usize = 0;

impl Engine {
    /// Cancels a request if it is not too late. A send whose envelope has left must be asked back,
    /// and if it went to this process the answer is there on return.
    pub fn cancel(&mut self, id: RequestId) {
        self.state.cancel(id);
        self.flush();
        while self.links[LOOPBACK].transport().has_pending_work() {
            self.progress(true);
        }
    }
}

impl State {
    pub(super) fn cancel(&mut self, id: RequestId) {
        let Some(request) = self.requests.get(id) else {
            return;
        };
        match (request.phase, request.protocol.peer) {
            (Phase::Posted, _) => {
                self.posted.remove(request.pattern, id);
                self.unpost(id);
                self.complete_as_cancelled(id);
            }
            (Phase::Queued | Phase::Announced | Phase::Writing, Some(peer)) => {
                let outbox = &mut self.peers[peer].outbox;
                if request.phase == Phase::Queued
                    && let Some(at) = place_of(id, outbox)
                {
                    outbox.remove(at);
                    self.complete_as_cancelled(id);
                } else if request.phase != Phase::Writing || request.protocol.awaits_match {
                    self.requests[id].protocol.is_recalled = true;
                    match self.peers[peer].has_closed {
                        true => self.on_retracted(peer, id),
                        false => self.enqueue(peer, Outgoing::Control(Frame::Retract { send: id })),
                    }
                }
            }
            _ => {}
        }
    }

    /// Gives a message back, unless it has been matched or its sender does not wait for that.
    pub(super) fn on_retract(&mut self, peer: PeerId, send: RequestId) {
        const UNAWAITED: Delivery = Delivery::Pushed { synchronous: false };
        let found = self.unexpected.iter().find_map(|(id, _, stored)| {
            let announcement = *stored
                .announcement
                .as_deref()
                .filter(|a| a.delivery != UNAWAITED)?;
            (stored.peer == peer && announcement.send == send).then_some((id, announcement))
        });
        let Some((id, announcement)) = found else {
            return;
        };
        self.unstore(id);
        if matches!(announcement.delivery, Delivery::Pushed { .. }) {
            self.repay(peer, announcement.len);
        }
        self.enqueue(peer, Outgoing::Control(Frame::Retracted { send }));
    }

    pub(super) fn on_retracted(&mut self, peer: PeerId, send: RequestId) {
        let Some(request) = self.requests.expect(send, peer, Phase::Announced) else {
            return;
        };
        if let Some(key) = request.protocol.exposed {
            self.enqueue(peer, Outgoing::Withdraw(key));
        }
        self.complete_as_cancelled(send);
    }

    /// A peer that has left in order will not answer for the sends that were asked back.
    pub(super) fn on_closed(&mut self, peer: PeerId) {
        self.peers[peer].has_closed = true;
        let recalled =
            (self.requests.pending()).filter(|it| it.is_bound && it.protocol.is_recalled);
        for send in Vec::from_iter(recalled.map(|request| request.id)) {
            self.on_retracted(peer, send);
        }
    }

    fn complete_as_cancelled(&mut self, id: RequestId) {
        let completion = &mut self.requests[id].completion;
        completion.cancelled = completion.fault.is_none();
        self.complete(id);
    }
}

/// Where a send that is still untouched waits. Both ends are searched at once, so that to cancel a
/// whole backlog, oldest or newest first, takes linear time.
fn place_of(id: RequestId, outbox: &VecDeque<Outgoing>) -> Option<usize> {
    (0..outbox.len().div_ceil(2))
        .flat_map(|step| [step, outbox.len() - 1 - step])
        .find(|&at| matches!(outbox[at], Outgoing::Message(send, _) if send == id))
}
