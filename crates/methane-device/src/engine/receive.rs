//! Receiving: posting, probing, and what follows a match.

use methane_datatype::BufferMut;
use methane_transport::{Key, ProcessId};

use super::memory::Memory;
use super::peer::{Arriving, Outgoing, PeerId};
use super::request::Phase;
use super::wire::{Announcement, Delivery, Frame, Mark};
use super::{Engine, Fault, Fold, RequestId, Started, State};
use crate::matching::MessageId;
use crate::{Envelope, Pattern};

/// A posted receive at least this long may keep a peer waiting, as its sender or for a collective's
/// next step. It is worth the helper thread's attention.
pub(crate) const LARGE: usize = 16 << 10;

/// What a probe saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probed {
    /// The message's envelope.
    pub envelope: Envelope,
    /// Its length in bytes.
    pub len: usize,
    /// What the sender marked it with.
    pub mark: Mark,
}

/// A message that a matched probe has taken out of reach of other receives.
#[derive(Debug, PartialEq, Eq)]
#[must_use = "its sender may be waiting for it to be received"]
pub struct Message(MessageId);

impl Engine {
    /// Starts a receive. The buffer must outlive its request.
    #[inline(always)]
    pub fn receive(
        &mut self,
        source: Option<ProcessId>,
        pattern: Pattern,
        buffer: BufferMut<'_>,
        cookie: u32,
    ) -> Started {
        self.post(
            source,
            pattern,
            cookie,
            #[inline(always)]
            |memory| memory.lend(buffer.as_buffer()),
        )
    }

    /// The same, for a receive that combines. The fold's buffers must outlive its request.
    pub fn receive_folding(
        &mut self,
        source: Option<ProcessId>,
        pattern: Pattern,
        fold: Fold<'_>,
    ) -> Started {
        self.post(source, pattern, 0, |memory| memory.lend_fold(fold))
    }

    #[inline(always)]
    fn post(
        &mut self,
        source: Option<ProcessId>,
        pattern: Pattern,
        cookie: u32,
        lend: impl FnOnce(&mut Memory),
    ) -> Started {
        let state = &mut self.state;
        let Some(request) = state.requests.open(Phase::Posted, cookie) else {
            return Started::Refused;
        };
        lend(&mut request.memory);
        let id = request.id;
        request.pattern = pattern;
        request.source = source;
        state.under_way += usize::from(request.memory.len >= LARGE);
        if state.unexpected.is_empty() && !state.trouble.any {
            state.posted.push(pattern, id);
        } else {
            self.search_or_post(id);
        }
        Started::Pending(id)
    }

    #[inline(never)]
    fn search_or_post(&mut self, id: RequestId) {
        let request = &self.state.requests[id];
        let (source, pattern) = (request.source, request.pattern);
        match self.state.search(source, &pattern) {
            Ok(Some(message)) => self.deliver(message, id),
            Ok(None) | Err(Fault::Wildcard) => self.state.posted.push(pattern, id),
            Err(fault) => {
                self.state.unpost(id);
                self.state.fail(id, fault);
            }
        }
    }

    /// Looks at the message that a receive would match now.
    pub fn probe(
        &mut self,
        source: Option<ProcessId>,
        pattern: Pattern,
    ) -> Result<Option<Probed>, Fault> {
        let found = self.state.search(source, &pattern)?;
        self.state.vain_probe = found.is_none().then_some((source, pattern));
        Ok(found.map(|id| self.state.describe(id)))
    }

    /// Takes the message that a receive would match now.
    pub fn claim(
        &mut self,
        source: Option<ProcessId>,
        pattern: Pattern,
    ) -> Result<Option<(Message, Probed)>, Fault> {
        let found = self.state.search(source, &pattern)?;
        self.state.vain_probe = found.is_none().then_some((source, pattern));
        Ok(found.map(|id| {
            self.state.unexpected.hide(id);
            (Message(id), self.state.describe(id))
        }))
    }

    /// Starts to receive a claimed message. The buffer must outlive its request.
    pub fn receive_claimed(&mut self, message: Message, buffer: BufferMut, cookie: u32) -> Started {
        let Some(request) = self.state.requests.open(Phase::Posted, cookie) else {
            return Started::Refused;
        };
        request.memory.lend(buffer.as_buffer());
        let id = request.id;
        self.state.under_way += usize::from(request.memory.len >= LARGE);
        self.deliver(message.0, id);
        Started::Pending(id)
    }

    #[inline(always)]
    fn deliver(&mut self, message: MessageId, id: RequestId) {
        let state = &mut self.state;
        let (envelope, stored) = state.unexpected.get_mut(message);
        let (peer, mark) = (stored.peer, stored.mark);

        if let Some(announcement) = stored.announcement.take() {
            let data = std::mem::take(&mut stored.long);
            state.record_match(id, &envelope, mark, announcement.len);
            state.receive_announced(peer, id, *announcement, &data);
        } else {
            state.requests[id].memory.write(0, stored.data());
            let len = stored.data().len();
            state.received_whole(peer, id, &envelope, mark, len);
        }
        self.state.unstore(message);
        self.answer();
    }

    /// Sends whatever answer a message that has met its receive calls for.
    #[inline(always)]
    pub(super) fn answer(&mut self) {
        if !self.state.sending.is_empty() {
            self.flush();
        }
    }

    /// Has the transport move a matched message. `false` if it will not.
    pub(super) fn fetch(&mut self, peer: PeerId, id: RequestId, key: Key) -> bool {
        let (peer, request) = (&mut self.state.peers[peer], &mut self.state.requests[id]);
        let target = request.memory.region(request.protocol.total);
        let direct = self.links[peer.link].transport().direct();
        let started = target.zip(direct).is_some_and(|(target, direct)| {
            // SAFETY: the request is not over until its token is reported.
            target.len > 0 && unsafe { direct.fetch(peer.endpoint, key, target, id.token()) }
        });
        if started {
            request.phase = Phase::Fetching;
            peer.sent += 1;
        }
        started
    }
}

impl State {
    /// The oldest stored message that matches or, if there is none, why there never will be.
    #[inline(always)]
    fn search(
        &mut self,
        source: Option<ProcessId>,
        pattern: &Pattern,
    ) -> Result<Option<MessageId>, Fault> {
        let found = self.unexpected.find(pattern);
        if !self.trouble.any {
            return Ok(found);
        }
        match source.and_then(|source| self.trouble.lost.get(&source)) {
            _ if self.is_revoked(pattern.context()) => Err(Fault::Revoked),
            _ if found.is_some() => Ok(found),
            Some(fault) => Err(fault.clone()),
            None if self.is_suspended(pattern) => Err(Fault::Wildcard),
            None => Ok(None),
        }
    }

    #[inline(always)]
    pub(super) fn describe(&mut self, id: MessageId) -> Probed {
        let (envelope, stored) = self.unexpected.get_mut(id);
        Probed {
            envelope,
            len: stored.len(),
            mark: stored.mark,
        }
    }

    /// Accounts for a receive that is no longer looking for a message.
    #[inline(always)]
    pub(super) fn unpost(&mut self, id: RequestId) {
        self.under_way -= usize::from(self.requests[id].memory.len >= LARGE);
    }

    #[inline(always)]
    pub(super) fn record_match(&mut self, id: RequestId, from: &Envelope, mark: Mark, sent: usize) {
        self.unpost(id);
        let request = &mut self.requests[id];
        let (completion, room) = (&mut request.completion, request.memory.len);
        completion.source = from.source;
        completion.tag = from.tag;
        completion.mark = mark;
        completion.len = sent.min(room);
        if sent > room {
            completion.fault = truncated(sent, room);
        } else if sent < room && request.memory.splits_an_element(sent) {
            completion.fault = mismatched(sent);
        }
    }

    /// Ends a receive whose buffer has been given what fits of a message of `len` bytes.
    #[inline(always)]
    pub(super) fn received_whole(
        &mut self,
        peer: PeerId,
        id: RequestId,
        envelope: &Envelope,
        mark: Mark,
        len: usize,
    ) {
        self.record_match(id, envelope, mark, len);
        self.complete(id);
        self.repay(peer, len);
    }

    /// Sets a matched receive going, given the data that has already come.
    pub(super) fn receive_announced(
        &mut self,
        peer: PeerId,
        id: RequestId,
        Announcement {
            send,
            len,
            delivery,
        }: Announcement,
        data: &[u8],
    ) {
        self.requests[id].phase = Phase::Reading;
        match delivery {
            Delivery::Pushed { synchronous } => {
                self.bind(id, peer, len);
                if synchronous {
                    self.enqueue(peer, Outgoing::Control(Frame::Matched { send }));
                }
                self.repay(peer, len);
                if self.read(id, data) {
                    return;
                }
                self.peers[peer].arriving = Arriving::Receive(id);
            }
            Delivery::Waiting(key) => {
                self.bind(id, peer, self.requests[id].completion.len);
                let receive = id;
                self.enqueue(peer, Outgoing::Fetch { send, receive, key });
            }
        }
        if let Some(fault) = self.peers[peer].lost.clone() {
            self.fail(id, fault);
        }
    }

    /// Stores the next piece of a matched message. Returns whether that completed it.
    pub(super) fn read(&mut self, id: RequestId, piece: &[u8]) -> bool {
        let request = &mut self.requests[id];
        request.memory.write(request.protocol.moved, piece);
        self.advance(id, piece.len())
    }

    /// Notes that `count` more bytes of a matched message have come. Returns whether that is all.
    pub(super) fn advance(&mut self, id: RequestId, count: usize) -> bool {
        let request = &mut self.requests[id];
        request.protocol.moved += count;
        let whole = request.protocol.moved >= request.protocol.total;
        if whole {
            self.complete(id);
        }
        whole
    }

    /// Notes that a message sent on credit needs no more storing.
    #[inline(always)]
    pub(super) fn repay(&mut self, peer: PeerId, len: usize) {
        if self.peers[peer].consumed(len) {
            self.return_credit(peer);
        }
    }

    #[cold]
    pub(super) fn return_credit(&mut self, peer: PeerId) {
        let bytes = std::mem::take(&mut self.peers[peer].owed);
        self.enqueue(peer, Outgoing::Control(Frame::Credit { bytes }));
    }
}

#[cold]
fn truncated(sent: usize, room: usize) -> Option<Box<Fault>> {
    Some(Box::new(Fault::Truncated { sent, room }))
}

#[cold]
fn mismatched(sent: usize) -> Option<Box<Fault>> {
    Some(Box::new(Fault::Mismatched(sent)))
}
