//! Learning that packets and pushes have arrived, where completions do not say so.
//!
//! Each packet tells how many of them its sender has had, so a conversation costs nothing more. A
//! process that has had nothing to say for a while sends an empty packet, which is not counted.
//!
//! A provider may lose what was in a broken connection, make a new one and say nothing. So a process
//! that has waited long for a receipt tells the peer its own count, and the peer finds any gap.

use std::time::{Duration, Instant};

/// How long a receipt waits for a packet to carry it. A process that wants to leave waits this long.
const PATIENCE: Duration = Duration::from_micros(500);

/// How long a sender waits for a receipt before it first asks. It then asks ever less often.
pub const FIRST_ENQUIRY: Duration = Duration::from_secs(1);

/// The most that may be unconfirmed, which bounds what a receiver's provider has to store.
const MOST_UNCONFIRMED: usize = 64;

/// The counts wrap around.
#[derive(Default)]
pub struct Receipts {
    sent: u32,
    /// The peer's latest receipt.
    confirmed: u32,
    arrived: u32,
    /// This process's latest receipt.
    given: u32,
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
    pub fn count_sent(&mut self) {
        self.sent = self.sent.wrapping_add(1);
    }

    pub fn count_arrival(&mut self) {
        self.arrived = self.arrived.wrapping_add(1);
    }

    /// The receipt for a packet that leaves now.
    pub fn give(&mut self) -> u32 {
        (self.given, self.owed_since) = (self.arrived, None);
        self.given
    }

    /// The peer's next packet has come, with this receipt.
    pub fn take(&mut self, receipt: u32) {
        if std::mem::replace(&mut self.confirmed, receipt) != receipt {
            self.awaited = None;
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
        self.is_owed() || self.gap_since.is_some()
    }

    pub fn unconfirmed(&self) -> usize {
        self.sent.wrapping_sub(self.confirmed) as usize
    }

    fn is_owed(&self) -> bool {
        self.given != self.arrived
    }

    /// Whether a receipt has waited long enough to get a packet of its own.
    pub fn is_overdue(&mut self, now: Instant) -> bool {
        let owed = self.arrived.wrapping_sub(self.given) as usize;
        owed >= MOST_UNCONFIRMED / 4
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
        (0..3).for_each(|_| sender.count_sent());
        for left in (0..3).rev() {
            receiver.count_arrival();
            assert!(receiver.is_owed());
            sender.take(receiver.give());
            assert_eq!((sender.unconfirmed(), receiver.is_owed()), (left, false));
        }
    }

    #[test]
    fn an_enquiry_comes_late_and_seldom_and_shows_what_is_missing() {
        let ([mut sender, mut receiver], start) = (<[Receipts; 2]>::default(), Instant::now());
        (0..2).for_each(|_| sender.count_sent());
        let asks = |&second: &u32| sender.enquiry(start + FIRST_ENQUIRY * second) == Some(2);
        assert!((0..20).filter(asks).eq([1, 2, 4, 8, 16]));
        receiver.count_arrival();
        receiver.expect(2);
        assert!(receiver.lacks_some());
        receiver.count_arrival();
        assert!(!receiver.lacks_some());
        sender.take(receiver.give());
        assert_eq!(sender.enquiry(start + FIRST_ENQUIRY * 99), None);
    }

    #[test]
    fn only_silence_makes_a_receipt_overdue() {
        let (mut receipts, start) = (Receipts::default(), Instant::now());
        let at = |halves| start + PATIENCE / 2 * halves;
        assert!(!receipts.is_overdue(at(0)) && !receipts.is_overdue(at(4)));
        for halves in 5..9 {
            receipts.give();
            receipts.count_arrival();
            assert!(!receipts.is_overdue(at(halves)));
        }
        receipts.count_arrival();
        assert!(!receipts.is_overdue(at(9)) && receipts.is_overdue(at(10)));
    }
}
