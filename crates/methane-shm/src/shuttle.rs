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

/// The size of a home's shuttles.
pub const SIZE: usize = COUNT * STRIDE;

/// The offset that names a frame's payload as being in the first shuttle of its writer's home.
/// Those of its reader's home follow them.
pub const FIRST: usize = SPARE + BLOCK;

/// A pair's shuttles, as one of the two sees them. It numbers those of its own home first.
pub struct Shuttles {
    homes: [NonNull<u8>; 2],
    /// A bit for each that this process holds. The lowest is used first.
    held: [u128; 2],
    contributed: usize,
}

// SAFETY: the pointers are to shared memory that no thread owns.
unsafe impl Send for Shuttles {}

impl Shuttles {
    /// It gives out addresses in the two homes, which are valid for as long as those are.
    pub fn new(own: &Home, peers: &Home) -> Self {
        Self {
            homes: [own.shuttles(), peers.shuttles()],
            held: [0; 2],
            contributed: 0,
        }
    }

    /// Takes over the shuttle that the peer named by `offset`, and gives its address. It must have
    /// been read before the next [`send`](Self::send).
    #[inline(always)]
    pub fn receive(&mut self, offset: usize, len: usize) -> Option<*mut u8> {
        let theirs = offset - FIRST;
        let sound = theirs < 2 * COUNT && len <= STRIDE;
        sound.then(|| {
            let number = theirs ^ COUNT;
            self.held[number / COUNT] |= 1 << (number % COUNT);
            self.start(number)
        })
    }

    /// Gives up a shuttle for the next frame. `given` counts those that the home has given out.
    #[inline(always)]
    pub fn send(&mut self, given: &mut usize) -> Option<Room> {
        let number = self.take_lowest().or_else(|| {
            (self.contributed < QUOTA && *given < COUNT).then(|| {
                self.contributed += 1;
                std::mem::replace(given, *given + 1)
            })
        })?;
        Some(Room {
            offset: FIRST + number,
            start: self.start(number),
        })
    }

    #[inline(always)]
    fn take_lowest(&mut self) -> Option<usize> {
        let home = self.held.iter().position(|&bits| bits != 0)?;
        let bits = self.held[home];
        self.held[home] = bits & (bits - 1);
        Some(home * COUNT + bits.trailing_zeros() as usize)
    }

    #[inline(always)]
    fn start(&self, number: usize) -> *mut u8 {
        let home = self.homes[number / COUNT].as_ptr();
        home.wrapping_add(number % COUNT * STRIDE)
    }
}
