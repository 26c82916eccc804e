//! Learning that packets and pushes have arrived, where completions do not say so.
//!
//! Each packet tells how many of them its sender has had, so a conversation costs nothing more. A
//! process that has had nothing to say for a while sends an empty packet, which is not counted.
//!
//! Nobody waits for the receipt of a few short packets, since that would keep the helper thread
//! ticking, at a tenth of a conversation's time. Their sender keeps copies, and if it leaves before
//! the receipt it sends those over the lifeline.
//!
//! A provider may lose what was in a broken connection, make a new one and say nothing. So a process
//! that has waited long for a receipt tells the peer its own count, and the peer finds any gap.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::packet::OVERHEAD;

/// How long a receipt waits for a packet to carry it. A process that wants to leave waits this long.
const PATIENCE: Duration = Duration::from_micros(500);

/// How long a sender waits for a receipt before it first asks. It then asks ever less often.
pub const FIRST_ENQUIRY: Duration = Duration::from_secs(1);

/// The most that may be unconfirmed, which bounds what a receiver's provider has to store.
const MOST_UNCONFIRMED: usize = 64;

/// How many packets are copied, and the longest. Together they are about a third of the least send
/// buffer that Linux gives a connection by default, so the provider writes each as it is given.
const MOST_COPIES: usize = 4;
const LONGEST_COPY: usize = (4 << 10) + OVERHEAD;

/// From this length a push is confirmed at once. The extra packet takes about 4 µs, which is then
/// less than the helper thread would.
const LONG_PUSH: usize = 512 << 10;

/// What a receipt counts.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Packet(&'a [u8]),
    /// With its length.
    Push(usize),
}

impl<'a> Item<'a> {
    /// Its bytes, if its sender keeps a copy of them.
    fn copied(self) -> Option<&'a [u8]> {
        match self {
            Self::Packet(bytes) if bytes.len() <= LONGEST_COPY => Some(bytes),
            _ => None,
        }
    }
}

/// The counts wrap around.
#[derive(Default)]
pub struct Receipts {
    sent: u32,
    /// The peer's latest receipt.
    confirmed: u32,
    /// The latest of the unconfirmed items, with none left out between them.
    copies: VecDeque<Vec<u8>>,
    arrived: u32,
    /// This process's latest receipt.
    given: u32,
    /// Whether something has arrived since then of which the peer has no copy.
    owes_for_uncopied: bool,
    /// Whether that was a [`LONG_PUSH`].
    owes_for_long_push: bool,
    /// When a poll first found the next one owed.
    owed_since: Option<Instant>,
    /// When a poll first found the latest receipt wanting, and how long after that to ask.
    awaited: Option<(Instant, Duration)>,
    /// What the peer has said that it has sent.
    promised: Option<u32>,
    /// When something that it sent was first missed.
    gap_since: Option<Instant>,
}

impl Receipts {
    pub fn count_sent(&mut self, item: Item) {
        self.sent = self.sent.wrapping_add(1);
        match item.copied() {
            Some(bytes) => self.copies.push_back(bytes.to_vec()),
            None => self.copies.clear(),
        }
        self.keep_copies(MOST_COPIES);
    }

    fn keep_copies(&mut self, most: usize) {
        self.copies.drain(..self.copies.len().saturating_sub(most));
    }

    /// Those of all the unconfirmed packets, oldest first, or else none.
    pub fn copies(&self) -> impl Iterator<Item = &[u8]> {
        self.copies
            .iter()
            .filter(|_| self.is_covered())
            .map(Vec::as_slice)
    }

    /// Whether this process has a copy of all that is unconfirmed, and so needs no receipt.
    pub fn is_covered(&self) -> bool {
        self.copies.len() == self.unconfirmed()
    }

    /// Whether the peer will not be [covered](Self::is_covered) until it has another receipt.
    pub fn is_pressing(&self) -> bool {
        self.owes_for_uncopied || self.owed() > MOST_COPIES
    }

    pub fn count_arrival(&mut self, item: Item) {
        self.arrived = self.arrived.wrapping_add(1);
        self.owes_for_uncopied |= item.copied().is_none();
        self.owes_for_long_push |= matches!(item, Item::Push(LONG_PUSH..));
    }

    /// The receipt for a packet that leaves now.
    pub fn give(&mut self) -> u32 {
        (self.given, self.owed_since) = (self.arrived, None);
        (self.owes_for_uncopied, self.owes_for_long_push) = (false, false);
        self.given
    }

    /// The peer's next packet has come, with this receipt.
    pub fn take(&mut self, receipt: u32) {
        if std::mem::replace(&mut self.confirmed, receipt) != receipt {
            self.awaited = None;
            self.keep_copies(self.unconfirmed());
        }
    }

    pub fn has_room(&self) -> bool {
        self.unconfirmed() < MOST_UNCONFIRMED
    }

    /// The count to tell the peer, if it is time to ask for a receipt.
    pub fn enquiry(&mut self, now: Instant) -> Option<u32> {
        (self.unconfirmed() > 0).then_some(())?;
        let (since, wait) = self.awaited.get_or_insert((now, FIRST_ENQUIRY));
        (now >= *since + *wait).then(|| {
            *wait = 2 * (now - *since);
            self.sent
        })
    }

    /// The peer has asked, with this count.
    pub fn expect(&mut self, sent: u32) {
        self.promised = Some(sent);
    }

    /// Whether the peer has sent more than has arrived, as far as it has said.
    fn lacks_some(&mut self) -> bool {
        self.promised
            .take_if(|sent| self.arrived.wrapping_sub(*sent).cast_signed() >= 0);
        self.promised.is_some()
    }

    /// For how long something that the peer sent has been missed, if anything is. A stream keeps its
    /// order, so that is also the case while a packet `has_overtaken` another.
    pub fn gap(&mut self, has_overtaken: bool, now: Instant) -> Option<Duration> {
        let is_missed = has_overtaken || self.lacks_some();
        self.gap_since = is_missed.then(|| self.gap_since.unwrap_or(now));
        self.gap_since.map(|since| now - since)
    }

    /// Whether it has work for which no wake-up will come.
    pub fn needs_polls(&self) -> bool {
        self.owed() > 0 || self.gap_since.is_some()
    }

    pub fn unconfirmed(&self) -> usize {
        self.sent.wrapping_sub(self.confirmed) as usize
    }

    fn owed(&self) -> usize {
        self.arrived.wrapping_sub(self.given) as usize
    }

    /// Whether a receipt has waited long enough to get a packet of its own.
    pub fn is_overdue(&mut self, now: Instant) -> bool {
        let owed = self.owed();
        self.owes_for_long_push
            || owed >= MOST_UNCONFIRMED / 4
            || owed > 0 && now >= *self.owed_since.get_or_insert(now) + PATIENCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_arrival_is_confirmed_even_as_the_counts_wrap() {
        let count = u32::MAX - 1;
        let [mut sender, mut receiver] = [(); 2].map(|()| Receipts {
            sent: count,
            confirmed: count,
            arrived: count,
            given: count,
            ..Receipts::default()
        });
        (0..3).for_each(|_| sender.count_sent(Item::Push(1)));
        for left in (0..3).rev() {
            receiver.count_arrival(Item::Push(1));
            assert_eq!(receiver.owed(), 1);
            sender.take(receiver.give());
            assert_eq!((sender.unconfirmed(), receiver.owed()), (left, 0));
        }
    }

    #[test]
    fn a_receipt_is_pressing_just_when_the_sender_lacks_a_copy() {
        const ITEMS: usize = MOST_COPIES + 2;
        let long = [0; LONGEST_COPY + 1];
        let kinds = [Item::Packet(&long[1..]), Item::Packet(&long), Item::Push(1)];
        for choice in 0..kinds.len().pow(ITEMS as u32) {
            for confirmed in 0..ITEMS {
                let [mut sender, mut receiver] = <[Receipts; 2]>::default();
                let mut receipt = 0;
                for index in 0..ITEMS {
                    let item = kinds[choice / kinds.len().pow(index as u32) % kinds.len()];
                    sender.count_sent(item);
                    receiver.count_arrival(item);
                    if index == confirmed {
                        receipt = receiver.give();
                    }
                }
                sender.take(receipt);
                assert_eq!(sender.is_covered(), !receiver.is_pressing());
            }
        }
    }

    #[test]
    fn an_enquiry_comes_late_and_seldom_and_shows_what_is_missing() {
        let ([mut sender, mut receiver], start) = (<[Receipts; 2]>::default(), Instant::now());
        (0..2).for_each(|_| sender.count_sent(Item::Push(1)));
        let asks = |&second: &u32| sender.enquiry(start + FIRST_ENQUIRY * second) == Some(2);
        assert!((0..20).filter(asks).eq([1, 2, 4, 8, 16]));
        receiver.count_arrival(Item::Push(1));
        receiver.expect(2);
        assert!(receiver.lacks_some());
        receiver.count_arrival(Item::Push(1));
        assert!(!receiver.lacks_some());
        sender.take(receiver.give());
        assert_eq!(sender.enquiry(start + FIRST_ENQUIRY * 99), None);
    }

    #[test]
    fn a_long_push_is_confirmed_at_once() {
        let (mut receipts, now) = (Receipts::default(), Instant::now());
        for len in [LONG_PUSH, LONG_PUSH - 1] {
            receipts.count_arrival(Item::Push(len));
            assert_eq!(receipts.is_overdue(now), len == LONG_PUSH);
            receipts.give();
        }
    }

    #[test]
    fn otherwise_only_silence_makes_a_receipt_overdue() {
        let (mut receipts, start) = (Receipts::default(), Instant::now());
        let at = |halves| start + PATIENCE / 2 * halves;
        assert!(!receipts.is_overdue(at(0)) && !receipts.is_overdue(at(4)));
        for halves in 5..9 {
            receipts.give();
            receipts.count_arrival(Item::Push(1));
            assert!(!receipts.is_overdue(at(halves)));
        }
        receipts.count_arrival(Item::Push(1));
        assert!(!receipts.is_overdue(at(9)) && receipts.is_overdue(at(10)));
    }
}
