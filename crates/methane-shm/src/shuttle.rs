//! Shuttles: blocks for payloads that belong to whichever of two peers last read them.
//!
//! To write where the peer last read costs a trip between the caches for each line, before the
//! peer's next read costs another. To write where this process has just read saves the first. So
//! where traffic goes both ways, a reader keeps the block that a payload came in and answers in it.
//! Where it goes one way the shuttles all end up with the reader, and the writer uses its pool.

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
const FORESEEN: usize = 2048;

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
    read_at_last_send: u64,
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
            read_at_last_send: u64::MAX,
            latest: [(0, 0); 2],
            read_at_latest: u64::MAX,
        }
    }

    /// The address of the payload that the peer named by `offset`.
    #[inline(always)]
    pub fn find(&self, offset: usize, len: usize) -> Option<*mut u8> {
        let (number, count) = (offset - FIRST, needed(len));
        if number >= 2 * COUNT || number % COUNT + count > COUNT || len > count * STRIDE {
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
    }

    /// Where the next payload probably is, if the last frame had one. In an exchange two shuttles
    /// change places at every step, so it is where the last but one was.
    #[inline(always)]
    pub fn likely_next(&self, read: u64) -> Option<(*mut u8, usize)> {
        let [(number, len), (last, _)] = self.latest;
        (read == self.read_at_latest && number != last && len <= FORESEEN)
            .then(|| (self.start(number), len))
    }

    /// Whether a payload would gain by a shuttle, once so many frames have been `read`. A burst of
    /// short ones is better off in the pool, where they lie side by side.
    #[inline(always)]
    pub fn suit(&mut self, len: usize, read: u64) -> bool {
        std::mem::replace(&mut self.read_at_last_send, read) != read || len > SHORT
    }

    /// Gives up shuttles for the next frame. `given` counts those that the home has given out.
    #[inline(always)]
    pub fn send(&mut self, len: usize, given: &mut usize) -> Option<Room> {
        let count = needed(len);
        // With a constant count, most of the arithmetic goes.
        let lowest = match count {
            1 => self.take_lowest(1),
            _ => self.take_lowest(2),
        };
        let number = lowest.or_else(|| {
            (self.contributed + count <= QUOTA && *given + count <= COUNT).then(|| {
                self.contributed += count;
                self.own + std::mem::replace(given, *given + count)
            })
        })?;
        Some(Room {
            offset: FIRST + number,
            start: self.start(number),
        })
    }

    #[inline(always)]
    fn take_lowest(&mut self, count: usize) -> Option<usize> {
        let starts = self
            .held
            .map(|held| if count == 1 { held } else { held & held >> 1 });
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

/// How many shuttles a payload takes. The longest take two, side by side.
#[inline(always)]
fn needed(len: usize) -> usize {
    1 + usize::from(len > STRIDE)
}

#[inline(always)]
fn bits(first: usize, count: usize) -> u128 {
    u128::from((1_u8 << count) - 1) << first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn in_a_steady_exchange_each_piece_goes_where_the_same_piece_came() {
        let homes = [(); 2].map(|()| Home::create().unwrap().0);
        let mut sides =
            [0, 1].map(|own| (Shuttles::new(&homes[own], &homes[1 - own], own == 0), 0));
        let mut exchange = |counts: [usize; 2]| {
            let sent = [0, 1].map(|side| {
                let (shuttles, given) = &mut sides[side];
                Vec::from_iter(
                    (0..counts[side]).map(|_| shuttles.send(STRIDE, given).unwrap().offset),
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
        let homes = [(); 2].map(|()| Home::create().unwrap().0);
        let mut sides =
            [0, 1].map(|own| (Shuttles::new(&homes[own], &homes[1 - own], own == 0), 0));
        for read in 0..6 {
            let sent = sides
                .each_mut()
                .map(|(shuttles, given)| shuttles.send(LEN, given).unwrap());
            for (side, (shuttles, _)) in sides.iter_mut().enumerate() {
                let came = sent[1 - side];
                if read >= 2 {
                    assert_eq!(shuttles.likely_next(read), Some((came.start, LEN)));
                    assert_eq!(shuttles.likely_next(read + 1), None);
                }
                shuttles.keep(came.offset, LEN, read + 1);
            }
        }
    }
}
