//! Cancelling. A request either is cancelled and has moved nothing, or completes as usual.

use std::collections::VecDeque;

use methane_transport::ProcessId;

use super::peer::{Arriving, Outgoing, PeerId};
use super::request::Phase;
use super::wire::{Announcement, Delivery, Frame};
use super::{Engine, Fault, RequestId, State};
use crate::Pattern;
use crate::matching::MessageId;

/// How a message travels whose sender does not wait for its match.
const UNAWAITED: Delivery = Delivery::Pushed { synchronous: false };

/// In the completion of a send that its receiver has turned away, which can be cancelled for as long
/// as its request exists. No message has this tag, so no receive does.
const TURNED_AWAY: u32 = u32::MAX;

impl Engine {
    /// Cancels a request if it is not too late. A send whose envelope has left must be asked back,
    /// and if it went to this process the answer is there on return.
    pub fn cancel(&mut self, id: RequestId) {
        self.state.cancel(id);
        self.flush();
        while self.has_own_frames() {
            self.progress(true);
        }
    }

    /// Drops the message that a receive would match now.
    pub fn skip(&mut self, from: Option<ProcessId>, pattern: Pattern) -> Result<Option<()>, Fault> {
        self.probe(from, pattern)?;
        Ok(self.state.unexpected.find(&pattern).map(|message| {
            self.state.turn_away_stored(message);
            self.answer();
        }))
    }
}

impl State {
    pub(super) fn cancel(&mut self, id: RequestId) {
        let Some(request) = self.requests.get(id) else {
            return;
        };
        match (request.phase, request.protocol.peer) {
            _ if request.completion.tag == TURNED_AWAY => {
                request.completion.cancelled = request.completion.fault.is_none();
            }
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
        let is_it = |it: &Announcement| it.send == send && it.delivery != UNAWAITED;
        let found = (self.unexpected.iter()).find(|(_, _, stored)| {
            stored.peer == peer && stored.announcement.as_deref().is_some_and(is_it)
        });
        if let Some(message) = found.map(|(message, ..)| message) {
            self.turn_away_stored(message);
        }
    }

    /// Drops a stored message that will never be matched.
    pub(super) fn turn_away_stored(&mut self, message: MessageId) {
        let (_, stored) = self.unexpected.get_mut(message);
        let (peer, len) = (stored.peer, stored.len());
        match stored.announcement.as_deref().copied() {
            Some(announcement) => self.turn_away(peer, announcement),
            None => self.repay(peer, len),
        }
        if self.peers[peer].arriving == Arriving::Stored(message) {
            self.peers[peer].arriving = Arriving::Nothing;
        }
        self.unstore(message);
    }

    /// Releases the sender of a message that will never be matched. Any data to come is ignored.
    pub(super) fn turn_away(&mut self, peer: PeerId, what: Announcement) {
        if matches!(what.delivery, Delivery::Pushed { .. }) {
            self.repay(peer, what.len);
        }
        if what.delivery != UNAWAITED {
            let send = what.send;
            self.enqueue(peer, Outgoing::Control(Frame::Retracted { send }));
        }
    }

    /// Ends a send, which is cancelled if it has been asked back. One that has not may still be
    /// pushing its data, and ends after that.
    pub(super) fn on_retracted(&mut self, peer: PeerId, send: RequestId) {
        let Some(request) = self.requests.get(send).filter(|it| {
            it.protocol.peer == Some(peer)
                && (it.phase == Phase::Announced
                    || it.phase == Phase::Writing && it.protocol.awaits_match)
        }) else {
            return;
        };
        let (protocol, completion) = (&mut request.protocol, &mut request.completion);
        protocol.awaits_match = false;
        completion.tag = TURNED_AWAY;
        completion.cancelled = protocol.is_recalled && completion.fault.is_none();
        if request.phase == Phase::Announced {
            if let Some(key) = protocol.exposed {
                self.enqueue(peer, Outgoing::Withdraw(key));
            }
            self.complete(send);
        }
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
