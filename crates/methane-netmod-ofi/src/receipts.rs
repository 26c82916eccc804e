//! Learning that packets and pushes have arrived, where completions do not say so.
//!
//! Each packet tells how many of them its sender has had, so a conversation costs nothing more. A
//! process that has had nothing to say for a while sends an empty packet, which is not counted.

use std::time::{Duration, Instant};

/// How long a receipt waits for a packet to carry it. A process that wants to leave waits this long.
const PATIENCE: Duration = Duration::from_micros(500);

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
        self.confirmed = receipt;
    }

    pub fn unconfirmed(&self) -> usize {
        self.sent.wrapping_sub(self.confirmed) as usize
    }

    pub fn is_owed(&self) -> bool {
        self.given != self.arrived
    }

    /// Whether a receipt has waited long enough to get a packet of its own.
    pub fn is_overdue(&mut self, now: Instant) -> bool {
        self.is_owed() && now >= *self.owed_since.get_or_insert(now) + PATIENCE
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
            owed_since: None,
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
