//! Room for the payloads that do not fit in a ring's line, shared among a sender's peers.
//!
//! Payloads for all peers are packed one after another into the current block. A block is used again
//! once every peer with a payload in it has read past that frame, so a reader frees nothing itself.

use std::ptr::NonNull;

use crate::cache::{self, LINE};

/// The size of a block, and so of the largest payload.
pub const BLOCK: usize = 64 << 10;

const BLOCKS: usize = 24;

/// The size of the pool.
pub const SIZE: usize = BLOCKS * BLOCK;

/// The longest payload whose lines are worth fetching ahead. The C library copies longer ones with
/// a string instruction, which overwrites lines without fetching them.
const WRITE_AHEAD: usize = 2048;

/// How far past the next payload the lines are fetched, so that a burst does not wait for each.
const LEAD: usize = 4 * LINE;

/// The owner's accounts of its pool.
pub struct Pool {
    start: NonNull<u8>,
    current: usize,
    /// The offset in the pool of the first unused byte of the current block.
    cursor: usize,
    /// For each block, how many peers have yet to read from it, plus one while it is current.
    holders: [u32; BLOCKS],
    /// The latest is used first, so that pages are touched only if the traffic needs them.
    free: Vec<usize>,
}

// SAFETY: the pointer is to shared memory that no thread owns.
unsafe impl Send for Pool {}

impl Pool {
    pub fn new(start: NonNull<u8>) -> Self {
        let mut holders = [0; BLOCKS];
        holders[0] = 1;
        Self {
            start,
            current: 0,
            cursor: 0,
            holders,
            free: (1..BLOCKS).rev().collect(),
        }
    }

    /// The block from which [`take`](Self::take) cuts.
    #[inline(always)]
    pub fn current(&self) -> usize {
        self.current
    }

    #[inline(always)]
    pub fn fits(&self, len: usize) -> bool {
        self.cursor + len <= (self.current + 1) * BLOCK
    }

    /// Cuts `len` bytes, which [`fit`](Self::fits), and returns their offset and address.
    #[inline(always)]
    pub fn take(&mut self, len: usize) -> (usize, *mut u8) {
        let offset = self.cursor;
        self.cursor += len.next_multiple_of(LINE);
        (offset, self.start.as_ptr().wrapping_add(offset))
    }

    /// Takes the lines for another payload of `len` bytes out of their last reader's cache, while
    /// this process has nothing better to do than wait for an answer.
    #[inline(always)]
    pub fn prepare(&self, len: usize) {
        if len > WRITE_AHEAD {
            return;
        }
        let end = (self.cursor + len + LEAD).min((self.current + 1) * BLOCK);
        for offset in (self.cursor..end).step_by(LINE) {
            cache::prepare_write(self.start.as_ptr().wrapping_add(offset));
        }
    }

    /// Moves on to an empty block, if there is one.
    pub fn advance(&mut self) -> bool {
        let Some(next) = self.free.pop() else {
            return false;
        };
        self.release(self.current);
        self.hold(next);
        self.current = next;
        self.cursor = next * BLOCK;
        true
    }

    pub fn hold(&mut self, block: usize) {
        self.holders[block] += 1;
    }

    pub fn release(&mut self, block: usize) {
        self.holders[block] -= 1;
        if self.holders[block] == 0 {
            self.free.push(block);
        }
    }
}
