//! One other process: the packets that come from it, the work that is due, and its end.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use methane_transport::{Endpoint, Error, Header, Key, ProcessId, Region, Sent, Sink, Token};

use crate::fabric::{Fabric, Verb, stopped};
use crate::loans::{Loans, Offer};
use crate::operation::{Operation, Operations};
use crate::outbox::Outbox;
use crate::packet::{self, Badge, ENQUIRY, FRAME, Prefix, Record};
use crate::receipts::{Item, Receipts};
use crate::style::Style;
use crate::transfers::{Sequel, Transfers};

/// How long packets may trail the lifeline's news that their sender is gone.
const STRAGGLERS: Duration = Duration::from_millis(20);

/// How long to wait for the lifeline to explain a failure, and for a lost peer's transfers to end.
const EXPLANATION: Duration = Duration::from_secs(1);

pub enum State {
    Running,
    /// Nothing more is sent, and the end is reported soon. A peer that closed has no cause.
    Ending {
        cause: Option<Error>,
        /// Whether the lifeline may yet put it down to an orderly close.
        is_doubtful: bool,
        not_before: Instant,
        not_after: Instant,
    },
    Closed,
    Lost,
}

/// How far the end of a peer has come.
#[derive(PartialEq, Eq)]
pub enum End {
    NotDue,
    /// The provider may still use a buffer that the report would give back.
    NeedsStop,
    Reported,
}

pub struct Peer {
    /// Whether the layer above has this peer's endpoint.
    pub in_use: bool,
    /// Whether it is on the list of those that each poll visits.
    pub listed: bool,
    pub state: State,
    /// Whether it has been sent its badge.
    pub introduced: bool,
    pub process: ProcessId,
    pub outbox: Outbox,
    pub loans: Loans,
    transfers: Box<dyn Transfers>,
    packets_read: u32,
    /// Packets that overtook another, by sequence number.
    early: BTreeMap<u32, Vec<u8>>,
    /// Whether this poll has had a frame from it.
    has_spoken: bool,
}

impl Peer {
    pub fn new(process: ProcessId, endpoint: Endpoint, style: &Style) -> Self {
        let badge = Badge {
            endpoint: endpoint.0.into(),
            cookie: crate::random(),
        };
        Self {
            in_use: false,
            listed: false,
            state: State::Running,
            introduced: false,
            process,
            outbox: Outbox::new(badge, (style.receipts)()),
            loans: Loans::default(),
            transfers: (style.transfers)(),
            packets_read: 0,
            early: BTreeMap::new(),
            has_spoken: false,
        }
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint(self.outbox.badge.endpoint as u32)
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.state, State::Closed | State::Lost)
    }

    /// Whether polls have something to do for it, now or in time.
    pub fn is_busy(&self) -> bool {
        self.needs_polls()
            || self.is_running() && (self.outbox.is_busy() || self.loans.has_offers())
    }

    /// Whether this process can neither leave nor stop polling.
    pub fn has_pending_work(&self) -> bool {
        self.is_holding() || self.is_running() && self.loans.has_offers()
    }

    /// The same, apart from offers.
    pub fn is_holding(&self) -> bool {
        match self.state {
            State::Running => !self.outbox.is_settled(),
            _ => !self.is_gone(),
        }
    }

    /// Whether it has work for which no wake-up will come.
    pub fn needs_polls(&self) -> bool {
        match self.state {
            State::Running => self.outbox.needs_polls() || self.has_requests(),
            State::Ending { .. } => true,
            State::Closed | State::Lost => false,
        }
    }

    /// Whether it has asked for an offer that the next poll will send.
    pub fn has_requests(&self) -> bool {
        self.loans.has_offers() && self.transfers.has_requests()
    }

    /// Takes a frame, for which its outbox has room.
    pub fn send(
        &mut self,
        operations: &mut Operations,
        frame: Record,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        if let Err(error) = self.outbox.append(operations, frame).map(fill) {
            self.fail(error);
            return Sent::Busy;
        }
        let released = self.outbox.release(operations, frame);
        self.check(released);
        match self.is_running() && self.outbox.has_written_all() {
            true => Sent::Done,
            false => Sent::Held,
        }
    }

    /// Lets the peer fetch `source`, or declines.
    pub fn expose(&mut self, fabric: &Fabric, source: Region, token: Token) -> Option<Key> {
        let (registration, [first, second]) = self.transfers.expose(fabric, source)?;
        let offer = Offer {
            source,
            registration,
            token,
        };
        Some(Key([self.loans.add_offer(offer), first, second]))
    }

    /// Starts to fill `target`, or declines.
    pub fn fetch(
        &mut self,
        operations: &mut Operations,
        key: Key,
        target: Region,
        token: Token,
    ) -> bool {
        if target.len == 0 || self.outbox.route.is_none() {
            return false;
        }
        let Some(started) = (self.transfers).fetch(operations, &mut self.outbox, key, target)
        else {
            return false;
        };
        self.loans.add_fetch(key.0[0], token);
        self.check(started);
        true
    }

    /// Sends what is due. Returns whether anything left.
    pub fn transmit(&mut self, operations: &mut Operations, now: Instant) -> bool {
        if !self.is_running() {
            return false;
        }
        // The answer to a frame of this poll may be a fetch. Behind a push, it would keep the two
        // directions from running at once.
        let pushes = !std::mem::take(&mut self.has_spoken) && self.has_requests();
        let moved = self.outbox.flush(operations, now).and_then(|flushed| {
            if pushes {
                self.transfers
                    .serve(operations, &mut self.outbox, &self.loans)?;
            }
            Ok(flushed | pushes)
        });
        self.check(moved).unwrap_or(true)
    }

    /// One of its operations is over, with the length that it received.
    pub fn finished(
        &mut self,
        operations: &mut Operations,
        sink: &mut dyn Sink,
        done: Operation,
        result: Result<usize, Error>,
    ) {
        self.outbox.finished(&done);
        match (done.verb, result) {
            (_, Err(error)) => self.fail(error),
            (Verb::Receive | Verb::Send(_), _) => operations.recycle(done),
            (_, Ok(len)) => {
                let sequel = self.transfers.finished(&mut self.loans, sink, done, len);
                let followed = sequel.and_then(|it| self.follow(operations, sink, it));
                self.check(followed);
            }
        }
    }

    fn follow(
        &mut self,
        operations: &mut Operations,
        sink: &mut dyn Sink,
        sequel: Sequel,
    ) -> Result<(), Error> {
        match sequel {
            Sequel::Start(next) if self.is_running() => self.outbox.start(operations, next)?,
            Sequel::Say(remark) if self.is_running() => {
                self.outbox.say(operations, remark)?;
                sink.holding();
            }
            Sequel::Confirm(len) => self.owe_receipt(sink, Item::Push(len)),
            _ => {}
        }
        Ok(())
    }

    /// Takes a packet that showed this peer's badge.
    pub fn receive(&mut self, sink: &mut dyn Sink, sequence: u32, packet: &[u8]) {
        if !self.awaits(sequence) {
            return;
        }
        if sequence != self.packets_read {
            self.early.insert(sequence, packet.to_vec());
            return;
        }
        self.deliver(sink, packet);
        while let Some(packet) = self.early.remove(&self.packets_read) {
            self.deliver(sink, &packet);
        }
    }

    /// The packets that it may yet need, if this process leaves now.
    pub fn copies(&self) -> impl Iterator<Item = (Endpoint, &[u8])> {
        let receipts = self.outbox.receipts.iter().filter(|_| self.is_running());
        (receipts.flat_map(Receipts::copies)).map(|packet| (self.endpoint(), packet))
    }

    /// Takes the copy of a packet, from a peer that is leaving without its receipt.
    pub fn receive_copy(&mut self, sink: &mut dyn Sink, packet: &[u8]) {
        if let Some((prefix, _)) = Prefix::read(packet).filter(|it| self.awaits(it.0.sequence)) {
            // What it sent before this was confirmed, or copied too, or else empty.
            self.packets_read = prefix.sequence;
            self.deliver(sink, packet);
        }
    }

    /// Whether the packet with this number is still to be delivered.
    fn awaits(&self, sequence: u32) -> bool {
        let is_new = sequence.wrapping_sub(self.packets_read).cast_signed() >= 0;
        is_new && !matches!(self.state, State::Lost)
    }

    fn deliver(&mut self, sink: &mut dyn Sink, packet: &[u8]) {
        let Some((prefix, records)) = Prefix::read(packet) else {
            return;
        };
        self.packets_read = self.packets_read.wrapping_add(1);
        if let Some(receipts) = &mut self.outbox.receipts {
            receipts.take(prefix.receipt);
        }
        if !records.is_empty() {
            self.owe_receipt(sink, Item::Packet(packet));
        }
        for (record @ Record { kind, header, .. }, payload) in packet::records(records) {
            match (kind, &mut self.outbox.receipts) {
                (FRAME, _) => {
                    if !std::mem::replace(&mut self.in_use, true) {
                        sink.connected(self.endpoint(), self.process);
                    }
                    self.has_spoken = true;
                    sink.frame(self.endpoint(), &Header(header), payload);
                }
                (ENQUIRY, Some(receipts)) => receipts.expect(header[0] as u32),
                _ => {
                    let heard = self.transfers.hear(&mut self.loans, sink, record);
                    self.check(heard);
                }
            }
        }
    }

    /// A gap in a stream is a loss if it lasts. `quiet` is as for [`end`](Self::end).
    pub fn mind_gaps(&mut self, quiet: bool, now: Instant) {
        let receipts = self.outbox.receipts.as_mut();
        let gap = receipts.and_then(|it| it.gap(!self.early.is_empty(), now));
        if quiet && gap >= Some(EXPLANATION) {
            self.fail(Error::Unreachable("the provider has lost a packet".into()));
        }
    }

    /// If the peer cannot leave without it, it must not wait for the program's next call.
    fn owe_receipt(&mut self, sink: &mut dyn Sink, item: Item) {
        if let Some(receipts) = &mut self.outbox.receipts {
            receipts.count_arrival(item);
            if receipts.is_pressing() {
                sink.holding();
            }
        }
    }

    fn check<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.fail(error)).ok()
    }

    /// The fabric failed. That is a loss, unless the lifeline soon says that the peer closed.
    pub fn fail(&mut self, error: Error) {
        if self.is_running() {
            tracing::debug!(peer = %self.process, %error, "the fabric failed");
            self.begin_end(Some(error), true);
        }
    }

    /// The peer is lost for this cause, or else has closed. The first such news holds.
    pub fn left(&mut self, cause: Option<Error>) {
        if let State::Running
        | State::Ending {
            is_doubtful: true, ..
        } = self.state
        {
            self.begin_end(cause, false);
        }
    }

    /// The fabric is about to be stopped.
    pub fn prepare_to_stop(&mut self) {
        self.loans.unregister();
        if self.is_running() {
            self.left(Some(stopped()));
        }
    }

    fn begin_end(&mut self, cause: Option<Error>, is_doubtful: bool) {
        let now = Instant::now();
        let delay = match (&cause, &self.outbox.receipts) {
            _ if is_doubtful => EXPLANATION,
            // Of all that it sent, it had a receipt or has sent a copy.
            (None, Some(_)) => Duration::ZERO,
            _ => STRAGGLERS,
        };
        self.outbox.abandon();
        self.state = State::Ending {
            cause,
            is_doubtful,
            not_before: now + delay,
            not_after: now + EXPLANATION,
        };
    }

    /// Reports an end whose time has come. `quiet` says that the fabric has just had no news.
    pub fn end(&mut self, operations: &mut Operations, sink: &mut dyn Sink, quiet: bool) -> End {
        let State::Ending {
            cause,
            not_before,
            not_after,
            ..
        } = &mut self.state
        else {
            return End::NotDue;
        };
        let (badge, now) = (self.outbox.badge, Instant::now());
        if self.loans.has_fetches() {
            operations.cancel_catches(badge);
        }
        // A peer closes only when its reads are over. One that is lost may be merely out of reach.
        let may_be_read = cause.is_some() && self.loans.is_exposed();
        let holds_buffers =
            (may_be_read || operations.is_transferring(badge)) && !operations.fabric.is_stopped();
        let due = if quiet && !holds_buffers {
            not_before
        } else {
            not_after
        };
        if now < *due {
            return End::NotDue;
        }
        if holds_buffers {
            return End::NeedsStop;
        }
        let cause = cause.take();
        self.state = cause.as_ref().map_or(State::Closed, |_| State::Lost);
        self.loans.fail(sink);
        match cause {
            _ if !self.in_use => {}
            Some(cause) => sink.lost(self.endpoint(), cause),
            None => sink.closed(self.endpoint()),
        }
        End::Reported
    }
}
