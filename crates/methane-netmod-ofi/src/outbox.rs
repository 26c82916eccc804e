//! What is on its way to one peer: the packet that is being filled, and the operations ahead of it.

use std::collections::VecDeque;
use std::time::Instant;

use methane_transport::{Burst, Error};

use crate::fabric::Verb;
use crate::operation::{Operation, Operations};
use crate::packet::{Badge, ENQUIRY, Prefix, Record};
use crate::receipts::{Item, Receipts};
use crate::style::Style;

pub struct Outbox {
    /// What the peer's packets must show. Our operations with it carry that too.
    pub badge: Badge,
    /// Its place in the address vector, and what our packets must show.
    pub route: Option<(u64, Badge)>,
    /// Operations, posted or not, that have yet to finish.
    pub under_way: usize,
    /// `None` where a completion tells of an arrival.
    pub receipts: Option<Receipts>,
    /// The packet that takes the next record. Its region ends after the last one.
    open: Option<Operation>,
    /// Operations for which the provider had no room.
    backlog: VecDeque<Operation>,
    /// How many of the operations under way are packets.
    packets: usize,
    /// The number of the next packet.
    sequence: u32,
    burst: Burst,
}

impl Outbox {
    pub fn new(badge: Badge, receipts: Option<Receipts>) -> Self {
        Self {
            badge,
            route: None,
            under_way: 0,
            receipts,
            open: None,
            backlog: VecDeque::new(),
            packets: 0,
            sequence: 0,
            burst: Burst::default(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.under_way > 0 || self.needs_polls() || self.awaits_receipts()
    }

    /// Whether the peer has, or will have, all that it needs if this process polls no more.
    pub fn is_settled(&self) -> bool {
        let is_settled = |it: &Receipts| it.is_covered() && !it.is_pressing();
        self.under_way == 0 && !self.is_holding() && self.receipts.as_ref().is_none_or(is_settled)
    }

    /// Whether every frame is known to have left. Most providers move data only when they are
    /// called, but a stream writes to its socket at once while that has room.
    pub fn has_written_all(&self) -> bool {
        let is_covered = self.receipts.as_ref().is_some_and(Receipts::is_covered);
        is_covered && !self.is_holding() && self.backlog.is_empty()
    }

    pub fn awaits_receipts(&self) -> bool {
        (self.receipts.as_ref()).is_some_and(|it| it.unconfirmed() > 0)
    }

    /// Something is leaving that a receipt must confirm.
    pub fn count_sent(&mut self, item: Item) {
        self.receipts.iter_mut().for_each(|it| it.count_sent(item));
    }

    /// Whether it has work for which no wake-up will come.
    pub fn needs_polls(&self) -> bool {
        self.is_holding()
            || !self.backlog.is_empty()
            || self.receipts.as_ref().is_some_and(Receipts::needs_polls)
    }

    pub fn is_holding(&self) -> bool {
        self.open.is_some()
    }

    pub fn has_room(&self, style: &Style, record: Record) -> bool {
        self.route.is_some() && (self.has_window(style) || self.fits(style, record))
    }

    fn has_window(&self, style: &Style) -> bool {
        self.packets < style.window && self.receipts.as_ref().is_none_or(Receipts::has_room)
    }

    fn fits(&self, style: &Style, record: Record) -> bool {
        let fits = |it: &Operation| it.region.len + record.extent() <= style.longest_packet;
        self.open.as_ref().is_some_and(fits)
    }

    /// Adds a record to the open packet, or else to a new one. Returns the place of its payload.
    pub fn append(
        &mut self,
        operations: &mut Operations,
        record: Record,
    ) -> Result<&mut [u8], Error> {
        if !self.fits(operations.fabric.style, record) {
            self.ship(operations)?;
        }
        let packet = self.open(operations)?;
        let end = packet.region.len;
        packet.region.len += record.extent();
        Ok(record.write(&mut packet.bytes()[end..]))
    }

    fn open(&mut self, operations: &mut Operations) -> Result<&mut Operation, Error> {
        let packet = self.open.take().map_or_else(|| operations.packet(), Ok)?;
        Ok(self.open.insert(packet))
    }

    /// Sends a frame that was just appended, unless it is in a burst. On hardware none is, since a
    /// send costs far less than the wait for a poll might.
    pub fn release(&mut self, operations: &mut Operations, record: Record) -> Result<(), Error> {
        let (fabric, polls) = (&operations.fabric, operations.polls);
        let len = self.open.as_ref().map_or(0, |it| it.region.len);
        let others_wait = len > size_of::<Prefix>() + record.extent();
        let is_short = len < fabric.style.longest_packet / 3;
        if !(fabric.uses_sockets && self.burst.holds_next(polls, others_wait) && is_short) {
            self.ship(operations)?;
            self.burst.wrote(polls);
        }
        Ok(())
    }

    /// Sends a record of the netmod's own: at once, or with the next poll if the way is full.
    pub fn say(&mut self, operations: &mut Operations, remark: Record) -> Result<(), Error> {
        self.append(operations, remark)?;
        match self.has_window(operations.fabric.style) {
            true => self.ship(operations),
            false => Ok(()),
        }
    }

    /// Sends the open packet, if there is one and the way is known.
    fn ship(&mut self, operations: &mut Operations) -> Result<(), Error> {
        let Some((place, badge)) = self.route else {
            return Ok(());
        };
        let Some(mut packet) = self.open.take() else {
            return Ok(());
        };
        let prefix = Prefix {
            badge,
            sequence: self.sequence,
            receipt: self.receipts.as_mut().map_or(0, Receipts::give),
        };
        self.sequence = self.sequence.wrapping_add(1);
        packet.bytes()[..size_of::<Prefix>()].copy_from_slice(bytemuck::bytes_of(&prefix));
        packet.verb = Verb::Send(place);
        let (fabric, len) = (&operations.fabric, packet.region.len);
        if len > size_of::<Prefix>() {
            self.count_sent(Item::Packet(&packet.bytes()[..len]));
        }
        // An injection has no completion, so only receipts can keep those within the window.
        let may_inject = self.backlog.is_empty()
            && (self.receipts.as_ref()).is_some_and(|it| it.unconfirmed() <= fabric.style.window);
        if may_inject && fabric.inject(place, &packet.bytes()[..len])? {
            operations.recycle(packet);
            return Ok(());
        }
        self.packets += 1;
        self.start(operations, packet)
    }

    pub fn start(
        &mut self,
        operations: &mut Operations,
        mut operation: Operation,
    ) -> Result<(), Error> {
        operation.owner = Some(self.badge);
        self.under_way += 1;
        self.backlog.push_back(operation);
        self.post_backlog(operations).map(drop)
    }

    /// Starts an operation that must not hold up the backlog. `false` if the provider has no room.
    pub fn try_start(
        &mut self,
        operations: &mut Operations,
        mut operation: Operation,
    ) -> Result<bool, Error> {
        operation.owner = Some(self.badge);
        let is_taken = operations.post(operation)?.is_none();
        self.under_way += usize::from(is_taken);
        Ok(is_taken)
    }

    /// Returns whether the provider took anything.
    fn post_backlog(&mut self, operations: &mut Operations) -> Result<bool, Error> {
        let waiting = self.backlog.len();
        while let Some(operation) = self.backlog.pop_front() {
            let posted = operations.post(operation);
            if let Some(refused) = posted.inspect_err(|_| self.under_way -= 1)? {
                self.backlog.push_front(refused);
                break;
            }
        }
        Ok(self.backlog.len() < waiting)
    }

    /// Sends what was waiting for a poll. Returns whether anything left.
    pub fn flush(&mut self, operations: &mut Operations, now: Instant) -> Result<bool, Error> {
        let posted = self.post_backlog(operations)?;
        if self.route.is_none() {
            return Ok(posted);
        }
        if let Some(sent) = self.receipts.as_mut().and_then(|it| it.enquiry(now)) {
            self.say(operations, Record::remark(ENQUIRY, [sent.into(), 0]))?;
        }
        if self.receipts.as_mut().is_some_and(|it| it.is_overdue(now)) {
            self.open(operations)?;
        }
        let ships = self.is_holding();
        self.ship(operations).map(|()| posted | ships)
    }

    pub fn finished(&mut self, operation: &Operation) {
        self.under_way -= 1;
        self.packets -= usize::from(matches!(operation.verb, Verb::Send(_)));
    }

    /// Drops what the provider has not been given, since nothing more will be sent.
    pub fn abandon(&mut self) {
        self.under_way -= std::mem::take(&mut self.backlog).len();
        self.open = None;
    }
}
