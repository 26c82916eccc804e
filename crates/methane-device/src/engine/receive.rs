//! Receiving: posting, probing, and what follows a match.

use methane_datatype::BufferMut;
use methane_transport::{Key, ProcessId, Region};

use super::memory::Memory;
use super::peer::{Arriving, Outgoing, PeerId};
use super::request::Phase;
use super::wire::{Announcement, Delivery, Frame, Mark};
use super::{Engine, Fault, Fold, Need, RequestId, Started, State};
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
    /// Starts a receive if there is nothing to it but to post it.
    #[inline(always)]
    pub fn post_at_once(
        &mut self,
        source: Option<ProcessId>,
        pattern: Pattern,
        buffer: BufferMut<'_>,
        cookie: u32,
    ) -> Option<RequestId> {
        let region = Region {
            start: buffer.contiguous()?,
            len: buffer.len(),
        };
        if region.len >= LARGE || self.need() > Need::Never || self.state.must_search() {
            return None;
        }
        let State {
            requests, posted, ..
        } = &mut self.state;
        let request = requests.open_if(
            Phase::Posted,
            cookie,
            #[inline(always)]
            |id| posted.try_push(pattern, id),
        )?;
        request.memory.lend_region(region);
        (request.pattern, request.source) = (pattern, source);
        Some(request.id)
    }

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
        (request.pattern, request.source) = (pattern, source);
        state.under_way += usize::from(request.is_large());
        if state.must_search() {
            self.search_or_post(id);
        } else {
            state.posted.push(pattern, id);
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
    #[inline(always)]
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
    #[inline(always)]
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
        self.state.under_way += usize::from(request.is_large());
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
            state.spares.keep(data);
        } else {
            let len = stored.data().len();
            state.requests[id].memory.write(0, stored.data());
            state.repay(peer, len);
            state.record_match(id, &envelope, mark, len);
            state.complete(id);
        }
        self.state.unstore(message);
        self.answer();
    }

    /// Sends whatever answer a message that has met its receive calls for.
    #[inline(always)]
    pub(super) fn answer(&mut self) {
        if !self.state.sending.is_empty() {
            std::hint::cold_path();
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
    /// Whether a new receive may match a stored message, or fail.
    #[inline(always)]
    fn must_search(&self) -> bool {
        !self.unexpected.is_empty() || self.trouble.any
    }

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
    fn describe(&mut self, id: MessageId) -> Probed {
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
        self.under_way -= usize::from(self.requests[id].is_large());
    }

    #[inline(always)]
    pub(super) fn record_match(&mut self, id: RequestId, from: &Envelope, mark: Mark, sent: usize) {
        self.unpost(id);
        let request = &mut self.requests[id];
        if request.note_match(from, mark, sent) {
            request.check_fit();
        }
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
