//! The writing end of a channel: where each payload goes, and when its room is free again.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;

use methane_transport::streaming::{self, Transit, Trials};
use methane_transport::{Error, Header, Payload};

use crate::cache::LINE;
use crate::channel::{Channel, SPARE};
use crate::link::Link;
use crate::pool::{BLOCK, Pool};
use crate::ring::Writer;

/// The most blocks that one peer holds, so that a few which do not read cannot take them all.
const QUOTA: usize = 8;

/// Payloads up to this size go in the spare block whenever the pool cannot take them. Larger ones
/// do only for a peer that other peers have starved.
const SMALL: usize = 1024;

/// A block of the pool, which the reader needs until it has consumed so many frames.
struct Loan {
    block: usize,
    until: u64,
}

/// Where a payload is to be written.
#[derive(Clone, Copy)]
pub struct Room {
    pub offset: usize,
    pub start: *mut u8,
    /// Whether this core's cache is the best place for it, however far away the reader is.
    pub is_warm: bool,
}

/// The state of the spare block.
#[derive(Default)]
struct Spare {
    used: usize,
    until: u64,
    touched: bool,
}

pub struct Outbound {
    pub writer: Writer,
    loans: VecDeque<Loan>,
    spare: Spare,
    trials: Trials,
    /// The reader's progress when a frame was last refused.
    pub stalled_at: Option<u64>,
    pub link: Option<Link>,
    /// The channel's file, until the reader has been sent it.
    pub unsent: Option<OwnedFd>,
    /// Whether the channel was opened only because the peer opened one.
    pub answer: bool,
    pub channel: Channel,
}

impl Outbound {
    pub fn new(slots: usize, answer: bool) -> Result<Self, Error> {
        let (channel, file) = Channel::create(slots)?;
        Ok(Self {
            // SAFETY: the channel is new, and is dropped with its writer.
            writer: Writer::new(unsafe { channel.ring() }),
            loans: VecDeque::new(),
            spare: Spare::default(),
            trials: Trials::default(),
            stalled_at: None,
            link: None,
            unsent: Some(file),
            answer,
            channel,
        })
    }

    /// Sends a frame whose payload fits in its line. Returns whether to knock.
    ///
    /// # Safety
    /// The ring has room.
    #[inline(always)]
    pub unsafe fn push_inline(
        &mut self,
        header: &Header,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            self.writer.push(len, |body| {
                fill(&mut body.inline[..len]);
                body.header = Header(header.words());
            })
        }
    }

    /// Writes a payload to `room`, and sends its frame with `flags` added to the length. Returns
    /// whether to knock.
    ///
    /// # Safety
    /// The room was reserved for it, and the ring has room.
    #[inline(always)]
    pub unsafe fn push_apart(
        &mut self,
        header: &Header,
        flags: usize,
        room: Room,
        payload: Payload,
    ) -> bool {
        let (len, mut transit) = (payload.size(), Transit::default());
        // SAFETY: the bytes are mapped, and no reader has a frame that names them.
        let bytes = unsafe { std::slice::from_raw_parts_mut(room.start, len) };
        match payload {
            Payload::Ready(payload) if len >= streaming::SHORTEST && !room.is_warm => {
                let gauge = self.writer.gauge();
                transit = self.trials.next(gauge);
                gauge.write(transit, bytes, payload);
            }
            _ => payload.write(bytes),
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.writer.push(flags | len, |body| {
                body.header = Header(header.words());
                body.inline[..4].copy_from_slice(&(room.offset as u32).to_ne_bytes());
                body.inline[4] = transit.0;
            })
        }
    }

    /// Reserves room for the next frame in a block that this peer already holds.
    #[inline(always)]
    pub fn reserve_held(&mut self, pool: &mut Pool, len: usize) -> Option<Room> {
        let loan = self.loans.back_mut()?;
        if loan.block != pool.current() || !pool.fits(len) {
            return None;
        }
        loan.until = self.writer.written() + 1;
        let (offset, start) = pool.take(len);
        Some(Room {
            offset,
            start,
            is_warm: false,
        })
    }

    /// Reserves room for the next frame anywhere. If there is none, the reader has frames to read,
    /// and there will be room once it has, whatever other peers do.
    pub fn reserve(&mut self, pool: &mut Pool, len: usize) -> Option<Room> {
        if self.loans.len() < QUOTA && (pool.fits(len) || pool.advance()) {
            let block = pool.current();
            if self.loans.back().is_none_or(|loan| loan.block != block) {
                pool.hold(block);
                self.loans.push_back(Loan { block, until: 0 });
            }
            return self.reserve_held(pool, len);
        }
        if len > SMALL && self.has_loans() {
            return None;
        }
        self.reserve_spare(len)
    }

    fn reserve_spare(&mut self, len: usize) -> Option<Room> {
        let drained = self.writer.refresh() >= self.spare.until;
        let offset = if drained { 0 } else { self.spare.used };
        if offset + len > BLOCK {
            return None;
        }
        self.spare = Spare {
            used: offset + len.next_multiple_of(LINE),
            until: self.writer.written() + 1,
            touched: true,
        };
        Some(Room {
            offset: SPARE + offset,
            start: self.channel.spare().as_ptr().wrapping_add(offset),
            is_warm: false,
        })
    }

    pub fn has_loans(&self) -> bool {
        !self.loans.is_empty()
    }

    pub fn is_at_quota(&self) -> bool {
        self.loans.len() >= QUOTA
    }

    /// Whether it holds memory that [`repay`](Self::repay) and
    /// [`trim_spare`](Self::trim_spare) will give back.
    pub fn is_in_debt(&self) -> bool {
        self.has_loans() || self.spare.touched
    }

    /// Returns the blocks that the reader has finished with.
    pub fn repay(&mut self, pool: &mut Pool) {
        if self.has_loans() {
            let consumed = self.writer.refresh();
            while let Some(loan) = self.loans.pop_front_if(|loan| loan.until <= consumed) {
                pool.release(loan.block);
            }
        }
    }

    /// Returns every block, since the reader has gone.
    pub fn write_off(&mut self, pool: &mut Pool) {
        (self.loans.drain(..)).for_each(|loan| pool.release(loan.block));
    }

    /// Frees the spare block's pages if the reader has finished with them.
    pub fn trim_spare(&mut self) {
        if self.spare.touched && self.writer.refresh() >= self.spare.until {
            self.spare = Spare::default();
            // SAFETY: the reader is past the last frame with a payload there.
            unsafe { self.channel.discard_spare() };
        }
    }
}
