//! What each frame and report from a transport does. A frame that names no live request of its
//! sender's is ignored: it may have crossed a cancellation or a loss.

use methane_transport::{Endpoint, Error, Flow, Header, Parts, ProcessId, Sink, Token};

use super::peer::{Arriving, Outgoing, Peer, PeerId};
use super::request::Phase;
use super::route::Routes;
use super::wire::{Announcement, Delivery, Frame, Mark};
use super::{Fault, RequestId, State, link};
use crate::Envelope;

/// The engine, as one link's transport sees it during a poll.
pub(super) struct Arrivals<'a> {
    pub state: &'a mut State,
    pub routes: &'a mut Routes,
    pub link: usize,
    pub peers: &'a mut Vec<Option<PeerId>>,
}

impl Arrivals<'_> {
    #[inline(always)]
    pub fn peer(&self, endpoint: Endpoint) -> Option<PeerId> {
        *self.peers.get(endpoint.index())?
    }

    #[inline(never)]
    fn on_other(&mut self, peer: PeerId, header: &Header, payload: &[u8]) -> Flow {
        if !self.state.admit(peer) {
            return Flow::Continue;
        }
        let header = Header(header.words());
        if let Some(Frame::Credit { .. }) = Frame::decode(header) {
            self.routes
                .note_credit(peer, self.state.peers[peer].process);
        }
        self.state.on_protocol(peer, header, payload)
    }
}

impl Sink for Arrivals<'_> {
    fn connected(&mut self, endpoint: Endpoint, process: ProcessId) {
        let state = &mut *self.state;
        if state.peers.find(process).is_none() && !state.trouble.lost.contains_key(&process) {
            let peer = Peer::new(process, self.link, endpoint, state);
            link::assign(self.peers, endpoint, Some(state.peers.insert(peer)));
        }
    }

    fn frame(&mut self, from: Endpoint, header: &Header, payload: &[u8]) -> Flow {
        let Some(peer) = self.peer(from) else {
            return Flow::Continue;
        };
        match Frame::is_whole(header) {
            true => self.state.on_whole(peer, header, payload),
            false => self.on_other(peer, header, payload),
        }
    }

    fn holding(&mut self) {
        self.state.holding = true;
    }

    fn transferred(&mut self, token: Token, result: Result<(), Error>) {
        let id = RequestId::from_bits(token.0 as u32);
        let state = &mut *self.state;
        let Some(peer) = state.requests.get(id).and_then(|r| r.protocol.peer) else {
            return;
        };
        let was_fetched = state.requests[id].protocol.exposed.take().is_some();
        if matches!(result, Err(Error::Uncopyable)) {
            return state.fall_back_on_frames(peer, id);
        }
        state.peers[peer].received += u64::from(was_fetched);
        match result {
            Ok(()) => state.complete(id),
            // That fails the request along with everything else bound to the peer.
            Err(cause @ (Error::PeerLost | Error::Unreachable(_))) => {
                state.requests[id].phase = Phase::Announced;
                state.lose(state.peers[peer].process, &cause);
            }
            Err(cause) => state.fail(id, Fault::Transport(cause.to_string().into())),
        }
    }

    fn lost(&mut self, endpoint: Endpoint, cause: Error) {
        if let Some(peer) = self.peer(endpoint) {
            self.state.lose(self.state.peers[peer].process, &cause);
        }
    }

    fn closed(&mut self, endpoint: Endpoint) {
        if let Some(peer) = self.peer(endpoint) {
            self.state.on_closed(peer);
        }
    }

    fn parts(&mut self) -> Option<&mut dyn Parts> {
        Some(self)
    }
}

impl State {
    /// Counts a frame, and says whether to heed it. Receives have failed in place of the earlier
    /// messages of a lost peer, so a later one would be mistaken.
    #[inline(always)]
    fn admit(&mut self, peer: PeerId) -> bool {
        let sender = &mut self.peers[peer];
        sender.received += 1;
        sender.lost.is_none()
    }

    #[inline(always)]
    fn on_whole(&mut self, peer: PeerId, header: &Header, data: &[u8]) -> Flow {
        if !self.admit(peer) {
            return Flow::Continue;
        }
        let (envelope, mark) = Frame::label_of(header);
        match self.posted.take_next(&envelope) {
            Some(receive) => self.deliver_whole(peer, receive, &envelope, mark, data),
            None => self.on_whole_out_of_turn(peer, header, data),
        }
    }

    #[inline(never)]
    fn on_whole_out_of_turn(&mut self, peer: PeerId, header: &Header, data: &[u8]) -> Flow {
        let (envelope, mark) = Frame::label_of(header);
        let was_passed_over = !self.posted.expects_more();
        let Some(receive) = self.receive_for(&envelope) else {
            self.store_whole(peer, envelope, mark, data);
            // To look for another would keep the probe waiting for a line that is not yet written.
            let probe = (self.vain_probe).take_if(|(_, pattern)| pattern.accepts(&envelope));
            return probe.map_or(Flow::Continue, |_| self.flow());
        };
        let flow = self.deliver_whole(peer, receive, &envelope, mark, data);
        // If one receive that was passed over has had its message, the others' are probably next.
        match was_passed_over && self.posted.may_have(envelope.context) {
            true => Flow::Continue,
            false => flow,
        }
    }

    /// All that is rare is left to one last call, so that nothing has to be saved for after it.
    #[inline(always)]
    fn deliver_whole(
        &mut self,
        peer: PeerId,
        id: RequestId,
        from: &Envelope,
        mark: Mark,
        data: &[u8],
    ) -> Flow {
        let (flow, is_owed) = (self.flow(), self.peers[peer].consumed(data.len()));
        let request = &mut self.requests[id];
        self.events += 1;
        self.under_way -= usize::from(request.is_large());
        if request.note_match(from, mark, data.len()) | request.end() | is_owed {
            return self.finish_whole(peer, id, data);
        }
        // SAFETY: it is a receive whose match needs no check.
        unsafe { request.memory.write_plain(0, data) };
        flow
    }

    #[cold]
    fn finish_whole(&mut self, peer: PeerId, id: RequestId, data: &[u8]) -> Flow {
        let request = &mut self.requests[id];
        request.memory.write(0, data);
        request.check_fit();
        self.release(id);
        if self.peers[peer].is_owed() {
            self.return_credit(peer);
        }
        self.flow()
    }

    #[inline(always)]
    fn receive_for(&mut self, envelope: &Envelope) -> Option<RequestId> {
        match self.posted.take(envelope) {
            None => self.drain(envelope.context),
            posted => posted,
        }
    }

    /// Stops a poll once no receive is waiting, since further messages would only be stored.
    #[inline(always)]
    fn flow(&self) -> Flow {
        if self.posted.expects_more() {
            Flow::Continue
        } else {
            Flow::Pause
        }
    }

    #[inline(never)]
    pub(super) fn on_protocol(&mut self, peer: PeerId, header: Header, payload: &[u8]) -> Flow {
        let events = self.events;
        match Frame::decode(header) {
            Some(Frame::Synchronous(envelope, mark)) => {
                self.on_synchronous(peer, envelope, mark, payload);
                if !self.sending.is_empty() {
                    return Flow::Pause;
                }
            }
            Some(Frame::Announce(envelope, mark)) => {
                if let Some(announcement) = Announcement::decode(payload) {
                    self.on_announce(peer, envelope, mark, announcement);
                    // The answer is to cross the data, and not to follow it.
                    if announcement.delivery == (Delivery::Pushed { synchronous: true })
                        && !self.sending.is_empty()
                    {
                        return Flow::Pause;
                    }
                }
            }
            Some(Frame::Pushed) => self.on_pushed(peer, payload),
            Some(Frame::Streamed { receive }) => {
                if self
                    .requests
                    .expect(receive, peer, Phase::Reading)
                    .is_some()
                {
                    self.read(receive, payload);
                }
            }
            Some(Frame::Accept { send, receive, len }) => self.on_accept(peer, send, receive, len),
            Some(Frame::Matched { send }) => self.on_matched(peer, send),
            Some(Frame::Retract { send }) => self.on_retract(peer, send),
            Some(Frame::Retracted { send }) => self.on_retracted(peer, send),
            Some(Frame::Credit { bytes }) => {
                let credit = &mut self.peers[peer].credit;
                *credit = credit.saturating_add(bytes).min(self.credit_window);
            }
            Some(Frame::Revoke(context)) => self.on_revoke(context),
            Some(Frame::Whole(..)) | None => {}
        }
        if self.events == events {
            Flow::Continue
        } else {
            self.flow()
        }
    }

    fn on_synchronous(&mut self, peer: PeerId, envelope: Envelope, mark: Mark, payload: &[u8]) {
        let Some((data, &trailer)) = payload.split_last_chunk() else {
            return;
        };
        let send = RequestId::from_bits(u32::from_le_bytes(trailer));
        if let Some(receive) = self.posted.take(&envelope) {
            self.enqueue(peer, Outgoing::Control(Frame::Matched { send }));
            _ = self.deliver_whole(peer, receive, &envelope, mark, data);
        } else {
            let (len, delivery) = (data.len(), Delivery::Pushed { synchronous: true });
            self.on_announce(
                peer,
                envelope,
                mark,
                Announcement {
                    send,
                    len,
                    delivery,
                },
            );
            self.on_pushed(peer, data);
        }
    }

    pub(super) fn on_announce(
        &mut self,
        peer: PeerId,
        envelope: Envelope,
        mark: Mark,
        what: Announcement,
    ) {
        if let Some(receive) = self.posted.take(&envelope) {
            self.record_match(receive, &envelope, mark, what.len);
            return self.receive_announced(peer, receive, what, &[]);
        }
        if self.freed.holds(envelope.context) {
            return self.turn_away(peer, what);
        }
        let window = self.credit_window;
        let (message, stored) = self.store(peer, envelope, mark);
        stored.announcement = Some(Box::new(what));
        if matches!(what.delivery, Delivery::Pushed { .. }) && what.len > 0 {
            self.store_long(message, what.len.min(window), &[]);
            self.peers[peer].arriving = Arriving::Stored(message);
        }
    }

    pub(super) fn on_pushed(&mut self, peer: PeerId, piece: &[u8]) {
        let whole = match self.peers[peer].arriving {
            Arriving::Nothing => return,
            Arriving::Receive(id) => self.read(id, piece),
            Arriving::Stored(id) => {
                let (_, stored) = self.unexpected.get_mut(id);
                methane_hw::copy::append(&mut stored.long, piece);
                stored.long.len() >= stored.len()
            }
        };
        if whole {
            self.peers[peer].arriving = Arriving::Nothing;
        }
    }

    fn on_accept(&mut self, peer: PeerId, send: RequestId, receive: RequestId, len: usize) {
        let Some(request) = self.requests.expect(send, peer, Phase::Announced) else {
            return;
        };
        request.phase = Phase::Writing;
        let protocol = &mut request.protocol;
        protocol.awaits_match = false;
        (protocol.moved, protocol.total) = (0, len.min(protocol.total));
        if let Some(key) = protocol.exposed.take() {
            self.enqueue(peer, Outgoing::Withdraw(key));
        }
        self.peers[peer].streams.push_back((send, receive));
        self.list(peer);
    }

    /// Undoes a fetch, as if it had been declined. The send may already have heard of that.
    #[cold]
    fn fall_back_on_frames(&mut self, peer: PeerId, id: RequestId) {
        if let Some(fault) = self.peers[peer].lost.clone() {
            self.fail(id, fault);
        } else if let Some(send) = self.requests[id].protocol.fetched.take() {
            self.requests[id].phase = Phase::Reading;
            self.peers[peer].sent -= 1;
            let (receive, key) = (id, None);
            self.enqueue(peer, Outgoing::Fetch { send, receive, key });
        }
    }

    fn on_matched(&mut self, peer: PeerId, send: RequestId) {
        if let Some(request) = self.requests.expect(send, peer, Phase::Writing) {
            request.protocol.awaits_match = false;
        } else if let Some(request) = self.requests.expect(send, peer, Phase::Announced)
            && request.protocol.exposed.is_none()
        {
            self.complete(send);
        }
    }
}
