//! Sending: choosing a protocol for each message, and emptying the outboxes.
//!
//! A message that fits the transport's eager limit and the peer's credit leaves at once. Any other
//! sends only its envelope, so that flow control never holds up matching.

use methane_datatype::Buffer;
use methane_transport::{Header, NEVER_IN_PARTS, Sent};

use super::peer::{MESSAGE_OVERHEAD, Outgoing, PeerId};
use super::request::{Phase, Protocol};
use super::wire::{Announcement, Delivery, Frame, Mark, Trailer, Whole};
use super::{Engine, Fault, RequestId, State};
use crate::Member;

/// How many pieces one stream may send before other work gets a turn.
const PIECES_PER_TURN: usize = 8;

/// How many bytes are sent in a row while receives wait. A longer message is not pushed at once.
const BURST: usize = 256 << 10;

/// What distinguishes one send from another, besides its envelope and data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SendOptions {
    /// Complete only once the message has met its receive.
    pub synchronous: bool,
    /// Shown to the receiver.
    pub mark: Mark,
    /// Given back in the completion.
    pub cookie: u32,
}

/// What starting a transfer led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Started {
    /// A send that is already over.
    Done,
    Pending(RequestId),
    /// The table of requests is full.
    Refused,
}

/// What became of the head of an outbox.
enum Emitted {
    Done,
    Then(Outgoing),
    /// There was no room for all of it. Says whether there was for some.
    Blocked(bool),
}

impl Engine {
    /// Sends a message as one frame, with no request, if it may go at once. Its context is not
    /// revoked. Only with `ANY` may it have gaps, or a length that the transport would usually cut.
    #[inline(always)]
    pub fn send_whole<const ANY: bool>(
        &mut self,
        to: PeerId,
        whole: &Whole,
        buffer: Buffer<'_>,
    ) -> Option<()> {
        let (payload, len) = (buffer.as_bytes(), buffer.len());
        let (peer, cost) = (&mut self.state.peers[to], len + MESSAGE_OVERHEAD);
        let link = &mut self.links[peer.link];
        let is_long = len > link.longest_whole;
        if !ANY && (is_long || payload.is_none()) || cost > peer.credit || !peer.outbox.is_empty() {
            return None;
        }
        link.keep_warm(&self.pace);
        let (to, header) = (peer.endpoint, whole.header());
        let sent = match payload {
            Some(payload) if is_long => link.transport().try_send_uncut(to, header, payload),
            Some(payload) => link.transport().try_send(to, header, payload),
            None if is_long || len > link.packed_fragment => return None,
            None => {
                let (header, mut fill) =
                    (Header(header.words()), |room: &mut _| buffer.pack(0, room));
                link.transport().try_send_with(to, header, len, &mut fill)
            }
        };
        match sent {
            Sent::Done => {}
            Sent::Held => self.state.holding = true,
            Sent::Busy => return None,
        }
        peer.credit -= cost;
        peer.sent += 1;
        Some(())
    }

    /// Starts any send. If it is left pending, the buffer must outlive its request.
    pub fn send(
        &mut self,
        to: Member<'_>,
        whole: &Whole,
        buffer: Buffer<'_>,
        options: SendOptions,
    ) -> Started {
        let envelope = whole.envelope();
        self.break_burst(buffer.len());
        if !options.synchronous
            && !self.state.is_revoked(envelope.context)
            && let Some(peer) = self.routes.get(to)
            && self.send_whole::<true>(peer, whole, buffer).is_some()
        {
            return Started::Done;
        }
        let route = self
            .route(to)
            .and_then(|peer| self.ready_for(peer, buffer.len()));
        let route = if self.state.is_revoked(envelope.context) {
            Err(Fault::Revoked)
        } else {
            route
        };
        let requests = &mut self.state.requests;
        let Some(request) = requests.open(Phase::Queued, options.cookie) else {
            return Started::Refused;
        };
        request.memory.lend(buffer);
        let id = request.id;
        match route {
            Err(fault) => self.state.fail(id, fault),
            Ok(peer) => {
                request.protocol.envelope = envelope;
                request.protocol.awaits_match = options.synchronous;
                self.state.bind(id, peer, buffer.len());
                self.submit(peer, id, options.mark, buffer.len());
            }
        }
        let request = &self.state.requests[id];
        if request.phase == Phase::Complete && request.completion.fault.is_none() {
            self.state.requests.close(id);
            return Started::Done;
        }
        Started::Pending(id)
    }

    /// Precedes a send. In an exchange, to receive now and then frees the room that has just been
    /// read, and is still in the cache. The peer meanwhile has the earlier messages to work on.
    #[inline(always)]
    fn break_burst(&mut self, len: usize) {
        if len <= BURST {
            if self.pace.unpolled >= BURST && self.state.posted.expects_more() {
                self.progress(false);
            }
            self.pace.unpolled += len;
        }
    }

    /// Collects any credit that has come back, since a process that only sends never polls.
    fn ready_for(&mut self, id: PeerId, len: usize) -> Result<PeerId, Fault> {
        let peer = &self.state.peers[id];
        if len <= self.links[peer.link].limits.eager && len + MESSAGE_OVERHEAD > peer.credit {
            self.progress(false);
        }
        self.state.peers[id].lost.clone().map_or(Ok(id), Err)
    }

    /// Sends what there is room for. Returns whether anything moved.
    pub fn flush(&mut self) -> bool {
        let (mut moved, mut at) = (false, 0);
        while let Some(&id) = self.state.sending.get(at) {
            moved |= self.flush_peer(id);
            let peer = &mut self.state.peers[id];
            peer.listed = !peer.outbox.is_empty() || !peer.streams.is_empty();
            if peer.listed {
                at += 1;
            } else {
                self.state.sending.swap_remove(at);
            }
        }
        moved
    }

    fn flush_peer(&mut self, peer: PeerId) -> bool {
        let link = &mut self.links[self.state.peers[peer].link];
        link.keep_warm(&self.pace);
        let mut moved = false;
        while let Some(&next) = self.state.peers[peer].outbox.front() {
            let emitted = self.emit(peer, next);
            let outbox = &mut self.state.peers[peer].outbox;
            match emitted {
                Emitted::Done => drop(outbox.pop_front()),
                Emitted::Then(next) => outbox[0] = next,
                Emitted::Blocked(partly) => return moved || partly,
            }
            moved = true;
        }
        while let Some(&(send, receive)) = self.state.peers[peer].streams.front() {
            let frame = Frame::Streamed { receive };
            if let Emitted::Blocked(partly) = self.write(peer, send, frame, PIECES_PER_TURN) {
                return moved || partly;
            }
            self.state.peers[peer].streams.pop_front();
            moved = true;
        }
        moved
    }

    fn emit(&mut self, peer: PeerId, outgoing: Outgoing) -> Emitted {
        match outgoing {
            Outgoing::Control(frame) if self.transmit(peer, frame, &[]) => Emitted::Done,
            Outgoing::Control(_) => Emitted::Blocked(false),
            Outgoing::Message(send, mark) => match self.hand_over(peer, send, mark) {
                Some(()) => Emitted::Done,
                None => self.choose_protocol(peer, send, mark),
            },
            Outgoing::Announce(send, mark, delivery) => self.announce(peer, send, mark, delivery),
            Outgoing::Push(send) => {
                self.push_uncut(peer, send);
                self.write(peer, send, Frame::Pushed, usize::MAX)
            }
            Outgoing::Fetch { send, receive, key } => {
                if key.is_some_and(|key| self.fetch(peer, receive, key)) {
                    self.state.requests[receive].protocol.fetched = Some(send);
                    return Emitted::Done;
                }
                let len = self.state.requests[receive].protocol.total;
                if len == 0 {
                    self.state.complete(receive);
                }
                Emitted::Then(Outgoing::Control(Frame::Accept { send, receive, len }))
            }
            Outgoing::Withdraw(key) => {
                let peer = &self.state.peers[peer];
                if let Some(direct) = self.links[peer.link].transport().direct() {
                    direct.withdraw(peer.endpoint, key);
                }
                Emitted::Done
            }
        }
    }

    fn choose_protocol(&mut self, id: PeerId, send: RequestId, mark: Mark) -> Emitted {
        let (peer, request) = (&mut self.state.peers[id], &mut self.state.requests[send]);
        let (link, protocol) = (&mut self.links[peer.link], &mut request.protocol);
        let (len, synchronous) = (protocol.total, protocol.awaits_match);
        let cost = len + MESSAGE_OVERHEAD;

        if len > link.limits.eager || cost > peer.credit {
            let source = request
                .memory
                .region(len)
                .filter(|_| len > link.limits.eager);
            protocol.exposed =
                source
                    .zip(link.transport().direct())
                    .and_then(|(source, direct)| {
                        // SAFETY: the request is not over until its token is reported or its key withdrawn.
                        unsafe { direct.expose(peer.endpoint, source, send.token()) }
                    });
            let delivery = Delivery::Waiting(protocol.exposed);
            tracing::trace!(len, ?delivery, credit = peer.credit, "rendezvous");
            return Emitted::Then(Outgoing::Announce(send, mark, delivery));
        }
        if synchronous && len + size_of::<Trailer>() <= link.limits.fragment.min(NEVER_IN_PARTS) {
            return self.send_synchronous(id, send, mark);
        }
        if synchronous || len > link.piece_len(len, request.memory.has_layout()) {
            peer.credit -= cost;
            let delivery = Delivery::Pushed { synchronous };
            return Emitted::Then(Outgoing::Announce(send, mark, delivery));
        }
        let frame = Frame::Whole(protocol.envelope, mark);
        if !self.transmit_data(id, send, frame, len) {
            return Emitted::Blocked(false);
        }
        self.state.peers[id].credit -= cost;
        self.state.complete(send);
        Emitted::Done
    }

    /// Sends a short message and the name of its request in one frame.
    fn send_synchronous(&mut self, id: PeerId, send: RequestId, mark: Mark) -> Emitted {
        let (peer, request) = (&self.state.peers[id], &self.state.requests[send]);
        let (len, trailer): (_, Trailer) = (request.protocol.total, send.bits().to_le_bytes());
        let mut fill = |room: &mut [u8]| {
            let (data, rest) = room.split_at_mut(len);
            request.memory.read(0, data);
            rest.copy_from_slice(&trailer);
        };
        let header = Frame::Synchronous(request.protocol.envelope, mark).encode();
        let transport = self.links[peer.link].transport();
        let sent = transport.try_send_with(peer.endpoint, header, len + trailer.len(), &mut fill);
        if !self.state.count_frame(id, sent) {
            return Emitted::Blocked(false);
        }
        self.state.peers[id].credit -= len + MESSAGE_OVERHEAD;
        let request = &mut self.state.requests[send];
        (request.phase, request.protocol.moved) = (Phase::Announced, len);
        Emitted::Done
    }

    fn announce(&mut self, peer: PeerId, send: RequestId, mark: Mark, how: Delivery) -> Emitted {
        let protocol = self.state.requests[send].protocol;
        let announcement = Announcement {
            send,
            len: protocol.total,
            delivery: how,
        };
        let frame = Frame::Announce(protocol.envelope, mark);
        if !self.transmit(peer, frame, &announcement.encode()) {
            return Emitted::Blocked(false);
        }
        let (phase, emitted) = match how {
            Delivery::Pushed { .. } => (Phase::Writing, Emitted::Then(Outgoing::Push(send))),
            Delivery::Waiting(_) => (Phase::Announced, Emitted::Done),
        };
        self.state.requests[send].phase = phase;
        emitted
    }

    /// Offers the transport all the data of an announced message in one frame.
    fn push_uncut(&mut self, id: PeerId, send: RequestId) {
        let (peer, request) = (&self.state.peers[id], &self.state.requests[send]);
        let (link, Protocol { moved, total, .. }) = (&mut self.links[peer.link], request.protocol);
        let is_long = moved == 0 && total > link.longest_whole;
        let Some(data) = request.memory.bytes().filter(|_| is_long) else {
            return;
        };
        let sent = (link.transport()).try_send_uncut(peer.endpoint, &Frame::Pushed.encode(), data);
        if self.state.count_frame(id, sent) {
            self.state.requests[send].protocol.moved = total;
        }
    }

    /// Sends up to `pieces` more frames of a request's data.
    fn write(&mut self, peer: PeerId, send: RequestId, frame: Frame, pieces: usize) -> Emitted {
        let (request, link) = (&self.state.requests[send], self.state.peers[peer].link);
        let total = request.protocol.total;
        let piece = self.links[link].piece_len(total, request.memory.has_layout());
        let mut sent = 0;
        while let left @ 1.. = total - self.state.requests[send].protocol.moved {
            if sent == pieces || !self.transmit_data(peer, send, frame, piece.min(left)) {
                return Emitted::Blocked(sent > 0);
            }
            sent += 1;
        }
        let request = &mut self.state.requests[send];
        if request.protocol.awaits_match {
            request.phase = Phase::Announced;
        } else {
            self.state.complete(send);
        }
        Emitted::Done
    }

    fn transmit(&mut self, id: PeerId, frame: Frame, payload: &[u8]) -> bool {
        let peer = &self.state.peers[id];
        let transport = self.links[peer.link].transport();
        let sent = transport.try_send(peer.endpoint, &frame.encode(), payload);
        self.state.count_frame(id, sent)
    }

    /// Sends the next `len` bytes of a request, packed straight into the transport if need be.
    fn transmit_data(&mut self, id: PeerId, send: RequestId, frame: Frame, len: usize) -> bool {
        let (peer, request) = (&self.state.peers[id], &mut self.state.requests[send]);
        let transport = self.links[peer.link].transport();
        let (memory, moved) = (&request.memory, request.protocol.moved);
        let sent = match memory.bytes() {
            Some(bytes) => {
                transport.try_send(peer.endpoint, &frame.encode(), &bytes[moved..][..len])
            }
            None => {
                let mut fill = |room: &mut [u8]| memory.read(moved, room);
                transport.try_send_with(peer.endpoint, frame.encode(), len, &mut fill)
            }
        };
        if sent != Sent::Busy {
            request.protocol.moved += len;
        }
        self.state.count_frame(id, sent)
    }
}

impl State {
    /// Notes what became of a frame for a peer. Says whether the transport took it.
    fn count_frame(&mut self, peer: PeerId, sent: Sent) -> bool {
        self.holding |= sent == Sent::Held;
        self.peers[peer].sent += u64::from(sent != Sent::Busy);
        sent != Sent::Busy
    }
}
