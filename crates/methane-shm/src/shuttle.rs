//! Shuttles: blocks for payloads that belong to whichever of two peers last read them.
//!
//! To write where the peer last read costs a trip between the caches for each line, before the
//! peer's next read costs another. To write where this process has just read saves the first. So
//! where traffic goes both ways, a reader keeps the block that a payload came in and answers in it.
//! Where it goes one way the shuttles would all end up with the reader, so the writer uses its pool.

use std::mem::{replace, take};
use std::ptr::NonNull;

use crate::channel::SPARE;
use crate::home::Home;
use crate::outbound::Room;
use crate::pool::BLOCK;
use crate::transport::LIMITS;

/// A frame fills one exactly, so that the frames of a long message lie end to end. The processor's
/// own prefetching then runs on from one to the next, which is worth a third of the speed.
const STRIDE: usize = LIMITS.frame;

/// How many a home has. Each is given to one pair for good, since either may be writing in it.
const COUNT: usize = u128::BITS as usize;

/// The most that a process contributes to one pair.
const QUOTA: usize = 20;

/// The lines for a payload up to this long can be fetched while the last one is written.
const SHORT: usize = 512;

/// A payload up to this long is written so quickly that to fetch it unseen is seldom too early.
const FORESEEN: usize = 1280;

/// The size of a home's shuttles.
pub const SIZE: usize = COUNT * STRIDE;

/// The offset that names a frame's payload as being in the pair's first shuttle.
pub const FIRST: usize = SPARE + BLOCK;

/// A pair's shuttles, as one of the two sees them. Both number them alike and use the lowest first,
/// so each piece of an answer is written where the same piece of the question was read.
pub struct Shuttles {
    homes: [NonNull<u8>; 2],
    /// A bit for each that this process holds.
    held: [u128; 2],
    /// The number of the first in this process's home.
    own: usize,
    contributed: usize,
    /// Whether a payload has come since the last send, and whether one preceded the present run of sends.
    has_heard: bool,
    is_answering: bool,
    read_at_last_send: u64,
    /// The first that a long payload took since a frame was read, and the frames read by then.
    opener: Option<(usize, u64)>,
    /// The numbers and lengths of the last two payloads that came, and the frames read by then.
    latest: [(usize, usize); 2],
    read_at_latest: u64,
}

// SAFETY: the pointers are to shared memory that no thread owns.
unsafe impl Send for Shuttles {}

impl Shuttles {
    /// It gives out addresses in the two homes, which are valid for as long as those are.
    /// The two disagree on which `is_first`.
    pub fn new(own: &Home, peers: &Home, is_first: bool) -> Self {
        let homes = if is_first { [own, peers] } else { [peers, own] };
        Self {
            homes: homes.map(Home::shuttles),
            own: if is_first { 0 } else { COUNT },
            held: [0; 2],
            contributed: 0,
            has_heard: false,
            is_answering: false,
            read_at_last_send: u64::MAX,
            opener: None,
            latest: [(0, 0); 2],
            read_at_latest: u64::MAX,
        }
    }

    /// The address of the payload that the peer named by `offset`.
    #[inline(always)]
    pub fn find(&self, offset: usize, len: usize) -> Option<*mut u8> {
        let (number, count) = (offset - FIRST, needed(len));
        if number >= 2 * COUNT || number % COUNT + count > COUNT || len > LIMITS.eager {
            return None;
        }
        Some(self.start(number))
    }

    /// Takes over the shuttles of a payload that was [found](Self::find), once it and so many
    /// frames in all have been `read`.
    #[inline(always)]
    pub fn keep(&mut self, offset: usize, len: usize, read: u64) {
        let number = offset - FIRST;
        self.held[number / COUNT] |= bits(number % COUNT, needed(len));
        (self.latest, self.read_at_latest) = ([self.latest[1], (number, len)], read);
        self.hear();
    }

    /// Notes that a payload has come, in a shuttle or not.
    #[inline(always)]
    pub fn hear(&mut self) {
        self.has_heard = true;
    }

    /// Whether long payloads are crossing. If the peer had waited for this process's last and then
    /// answered it, the answer would have come in the same shuttles.
    pub fn is_crossing(&self) -> bool {
        (self.opener)
            .is_some_and(|(number, _)| self.held[number / COUNT] & bits(number % COUNT, 1) == 0)
    }

    /// Where the next payload probably is, if the last frame had one and so had this process's
    /// since. In an exchange two shuttles change places at every step, so it is where the last but
    /// one was. A wrong guess takes the lines from a peer that has yet to write them.
    #[inline(always)]
    pub fn likely_next(&self, read: u64) -> Option<(*mut u8, usize)> {
        let [(number, len), (last, _)] = self.latest;
        let is_exchanging = read == self.read_at_latest && read == self.read_at_last_send;
        (is_exchanging && number != last && len <= FORESEEN).then(|| (self.start(number), len))
    }

    /// Gives up shuttles for the next frame, once so many have been `read`. `given` counts those
    /// that the home has given out.
    #[inline(always)]
    pub fn send(&mut self, len: usize, read: u64, given: &mut usize) -> Option<Room> {
        let is_first = replace(&mut self.read_at_last_send, read) != read;
        if is_first {
            self.is_answering = take(&mut self.has_heard);
        } else if len <= SHORT {
            // A burst of short payloads is better off in the pool, where they lie side by side.
            return None;
        }
        let count = needed(len);
        // With a constant count, most of the arithmetic goes.
        let lowest = match count {
            1 => self.take_lowest(1),
            _ => self.take_lowest(count),
        };
        let number = lowest.or_else(|| self.contribute(count, given))?;
        if len >= STRIDE && self.opener.is_none_or(|(_, then)| then != read) {
            self.opener = Some((number, read));
        }
        Some(Room {
            offset: FIRST + number,
            start: self.start(number),
            // The reader waits for the first to be written. Later long ones would outgrow this cache.
            is_warm: is_first || len < STRIDE,
        })
    }

    /// New shuttles are worth their pages only while payloads go both ways.
    #[inline(always)]
    fn contribute(&mut self, count: usize, given: &mut usize) -> Option<usize> {
        let has_any = self.contributed + count <= QUOTA && *given + count <= COUNT;
        (self.is_answering && has_any).then(|| {
            self.contributed += count;
            self.own + replace(given, *given + count)
        })
    }

    #[inline(always)]
    fn take_lowest(&mut self, count: usize) -> Option<usize> {
        let starts =
            (self.held).map(|held| (1..count).fold(held, |starts, at| starts & held >> at));
        let home = starts.iter().position(|&starts| starts != 0)?;
        let first = starts[home].trailing_zeros() as usize;
        self.held[home] &= !bits(first, count);
        Some(home * COUNT + first)
    }

    #[inline(always)]
    fn start(&self, number: usize) -> *mut u8 {
        let home = self.homes[number / COUNT].as_ptr();
        home.wrapping_add(number % COUNT * STRIDE)
    }
}

/// How many shuttles a payload takes. They lie side by side.
#[inline(always)]
fn needed(len: usize) -> usize {
    1 + (len.saturating_sub(1)) / STRIDE
}

#[inline(always)]
fn bits(first: usize, count: usize) -> u128 {
    u128::from((1_u32 << count) - 1) << first
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Both sides of a pair, each with the count of shuttles that its home has given.
    fn sides(homes: &[Home; 2]) -> [(Shuttles, usize); 2] {
        [0, 1].map(|own| {
            let mut shuttles = Shuttles::new(&homes[own], &homes[1 - own], own == 0);
            shuttles.hear();
            (shuttles, 0)
        })
    }

    fn homes() -> [Home; 2] {
        [(); 2].map(|()| Home::create().unwrap().0)
    }

    #[test]
    fn new_ones_are_given_only_in_answer_to_a_payload() {
        let homes = homes();
        let [(mut shuttles, mut given), _] = sides(&homes);
        assert!(shuttles.send(1000, 1, &mut given).is_some());
        assert!(shuttles.send(1000, 1, &mut given).is_some());
        assert!(shuttles.send(1000, 2, &mut given).is_none());
        shuttles.hear();
        assert!(shuttles.send(1000, 3, &mut given).is_some());
    }

    #[test]
    fn payloads_that_cross_are_told_from_those_that_answer() {
        const LEN: usize = 3 * STRIDE + 5;
        let homes = homes();
        let mut sides = sides(&homes);
        let mut read = 0;
        let mut step = |senders: &[usize]| {
            read += 1;
            let mut send = |side: usize| {
                let (shuttles, given) = &mut sides[side];
                (
                    side,
                    shuttles.is_crossing(),
                    shuttles.send(LEN, read, given),
                )
            };
            let sent = Vec::from_iter(senders.iter().map(|&side| send(side)));
            for (side, _, room) in &sent {
                let (shuttles, _) = &mut sides[1 - side];
                match room {
                    Some(room) => shuttles.keep(room.offset, LEN, read),
                    None => shuttles.hear(),
                }
            }
            Vec::from_iter(sent.into_iter().map(|(_, is_crossing, _)| is_crossing))
        };
        for _ in 0..3 {
            (0..4).for_each(|turn| _ = step(&[turn % 2]));
            assert_eq!([step(&[0]), step(&[1])], [[false], [false]]);
            (0..4).for_each(|_| _ = step(&[0, 1]));
            assert_eq!(step(&[0, 1]), [true, true]);
        }
    }

    #[test]
    fn in_a_steady_exchange_each_piece_goes_where_the_same_piece_came() {
        let homes = homes();
        let mut sides = sides(&homes);
        let mut exchange = |counts: [usize; 2]| {
            let sent = [0, 1].map(|side| {
                let (shuttles, given) = &mut sides[side];
                Vec::from_iter(
                    (0..counts[side]).map(|_| shuttles.send(STRIDE, 0, given).unwrap().offset),
                )
            });
            for side in [0, 1] {
                for &offset in &sent[1 - side] {
                    sides[side].0.keep(offset, STRIDE, 0);
                }
            }
            sent
        };
        // A history that leaves the shuttles unevenly shared.
        for counts in [[7, 0], [1, 9], [4, 4], [4, 4], [4, 4], [4, 4]] {
            exchange(counts);
        }
        let [rightwards, leftwards] = exchange([4, 4]);
        assert_eq!(exchange([4, 4]), [leftwards, rightwards]);
    }

    #[test]
    fn in_a_steady_exchange_a_short_payload_is_foreseen() {
        const LEN: usize = 1000;
        let homes = homes();
        let mut sides = sides(&homes);
        for read in 0..6 {
            let sent = sides
                .each_mut()
                .map(|(shuttles, given)| shuttles.send(LEN, read, given).unwrap());
            for (side, (shuttles, _)) in sides.iter_mut().enumerate() {
                let came = sent[1 - side];
                if read >= 2 {
                    assert_eq!(shuttles.likely_next(read), Some((came.start, LEN)));
                    assert_eq!(shuttles.likely_next(read + 1), None);
                }
                shuttles.keep(came.offset, LEN, read + 1);
                assert_eq!(shuttles.likely_next(read + 1), None, "it may be a barrier");
            }
        }
    }
}
