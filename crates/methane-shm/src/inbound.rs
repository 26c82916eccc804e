//! The reading end of a channel.

use std::ptr::NonNull;
use std::sync::Arc;

use methane_transport::streaming::Transit;
use methane_transport::{Endpoint, Flow, Header, Sink, Warmer};

use crate::cache::{self, LINE};
use crate::channel::{Channel, SPARE};
use crate::distance::{Distance, STRETCH, Traffic};
use crate::home::Home;
use crate::link::Link;
use crate::pool::BLOCK;
use crate::ring::{INLINE, PARCEL, Reader};
use crate::shuttle::{self, Shuttles};
use crate::transfers::Transfers;

/// What a frame counts for in a turn, besides the bytes of its payload.
const FRAME_WORK: usize = 4096;

/// The work in one turn of a ring, which takes about half the parcels of a burst.
const TURN: usize = 64 * FRAME_WORK;

/// After this many frames with no sleep, the writer's fences have cost more than a heavy barrier.
const FRAMES_TO_HEAT: u64 = 128;

/// How many frames ahead of a run the lines are fetched.
const FETCH_AHEAD: u64 = 4;

/// Between two looks, the writer must have time to take a frame, claim a line and write its answer.
const PAUSES: u32 = 2;

/// An answer from a peer that was not busy comes within so many looks, which nothing should delay.
const BRIEF: u32 = 8;

/// How much of a payload to ask for before the sink starts on it.
const READ_AHEAD: usize = 4096;

/// Slots whose frames held nothing else are given back this many at a time. A writer that waits
/// for room keeps taking the line of the count, and each store to it would stall the reader.
const SLOTS_PER_RETURN: u64 = 32;

/// How a turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Over,
    Paused,
    /// A frame named bytes outside the writer's memory, or outside a transfer's buffer.
    Corrupt,
}

pub struct Inbound {
    pub reader: Reader,
    heat_at: u64,
    /// Whether the last look found a frame.
    is_in_run: bool,
    distance: Distance,
    /// The last frame that was timed for the gauge.
    judged: Option<u64>,
    /// How many frames will have been read when slots are next given back.
    publish_at: u64,
    /// Whether polls look at the ring.
    pub watched: bool,
    /// How many frames had been read at the last tick.
    pub read_at_tick: u64,
    pub payloads: Payloads,
    pub link: Link,
}

/// The places for payloads that do not fit in a line.
pub struct Payloads {
    pub shuttles: Shuttles,
    pool: NonNull<u8>,
    channel: Channel,
    _home: Arc<Home>,
}

// SAFETY: the pointer is into `_home`, which no thread owns.
unsafe impl Send for Payloads {}

impl Payloads {
    #[inline(always)]
    fn find(&self, offset: usize, len: usize) -> Option<&[u8]> {
        let start = if offset + len <= SPARE {
            self.pool.as_ptr().wrapping_add(offset)
        } else if offset >= SPARE && offset + len <= SPARE + BLOCK {
            self.channel.spare().as_ptr().wrapping_add(offset - SPARE)
        } else if offset >= shuttle::FIRST {
            self.shuttles.find(offset, len)?
        } else {
            return None;
        };
        // SAFETY: the bytes are mapped, and the writer leaves them until the frame is given back.
        Some(unsafe { std::slice::from_raw_parts(start, len) })
    }
}

impl Inbound {
    pub fn new(
        link: Link,
        channel: Channel,
        home: Arc<Home>,
        shuttles: Shuttles,
        barriers: bool,
    ) -> Self {
        Self {
            // SAFETY: a channel is sent to one reader, and is dropped with it.
            reader: Reader::new(unsafe { channel.ring() }, barriers),
            heat_at: FRAMES_TO_HEAT,
            is_in_run: false,
            distance: Distance::default(),
            judged: None,
            publish_at: 0,
            watched: false,
            read_at_tick: 0,
            payloads: Payloads {
                shuttles,
                pool: home.pool(),
                channel,
                _home: home,
            },
            link,
        }
    }

    /// Precedes a look for a frame that may be crossing one of this process's.
    #[inline(always)]
    pub fn expect_crossing(&self) {
        // A look that ran ahead of the send would come before the peer's frame is written.
        cache::stop_guessing();
        if let Some((start, len)) = self.payloads.shuttles.likely_next(self.reader.read()) {
            self.reader.prefetch(0);
            fetch(start, len);
        }
    }

    /// The length of the next frame, if it is there.
    #[inline(always)]
    pub fn look(&mut self) -> Option<usize> {
        let len = self.reader.arrived();
        self.is_in_run &= len.is_some();
        len
    }

    /// The same, after up to so many looks. Without a pause between them, this process would take
    /// the line back from a writer that has just claimed it, and it would have to move twice more.
    /// Once the wait has lasted, the pauses are spent on warming `room`.
    #[inline(always)]
    pub fn watch(&mut self, looks: u32, room: &Warmer) -> Option<usize> {
        self.look().or_else(|| {
            let mut room = *room;
            (1..looks).find_map(|look| {
                if look > BRIEF && !room.is_done() {
                    room.step();
                } else {
                    (0..PAUSES).for_each(|_| std::hint::spin_loop());
                }
                self.look()
            })
        })
    }

    /// Delivers a bounded number of frames from a peer that has been `written` so many.
    /// [`publish`](Self::publish) must follow.
    #[inline(always)]
    pub fn take_turn(
        &mut self,
        from: Endpoint,
        written: u64,
        transfers: &mut Transfers,
        sink: &mut dyn Sink,
    ) -> Turn {
        let mut work = 0;
        while work < TURN
            && let Some(len) = self.look()
        {
            // SAFETY: the frame has arrived.
            let flow = unsafe {
                self.take(
                    len,
                    #[inline(always)]
                    |header, payload| match len & PARCEL {
                        0 => Some(sink.frame(from, header, payload)),
                        _ => transfers.unpack(from, header.into(), payload),
                    },
                )
            };
            work += FRAME_WORK + (len & !PARCEL);
            match flow {
                Some(Flow::Continue) => self.keep_distance(written),
                Some(Flow::Pause) => return Turn::Paused,
                None => return Turn::Corrupt,
            }
        }
        Turn::Over
    }

    /// Shows `take` the next frame, unless that is corrupt. If there is a result, it has been read.
    ///
    /// # Safety
    /// The frame has arrived, with this length.
    #[inline(always)]
    pub unsafe fn take<R>(
        &mut self,
        len: usize,
        take: impl FnOnce(&Header, &[u8]) -> Option<R>,
    ) -> Option<R> {
        if std::mem::replace(&mut self.is_in_run, true) {
            self.reader.prefetch(FETCH_AHEAD);
        }
        if len > INLINE {
            // SAFETY: the caller's promise.
            return unsafe { self.take_apart(len, take) };
        }
        // SAFETY: the caller's promise.
        let result = unsafe {
            self.reader.peek(
                #[inline(always)]
                |body| take(&body.header, &body.inline[..len]),
            )
        }?;
        self.reader.pop();
        Some(result)
    }

    /// # Safety
    /// As for [`take`](Self::take).
    #[inline(always)]
    unsafe fn take_apart<R>(
        &mut self,
        len: usize,
        take: impl FnOnce(&Header, &[u8]) -> Option<R>,
    ) -> Option<R> {
        if len > READ_AHEAD {
            // A long frame is often one of several, and the writer is quicker than the reader.
            self.reader.prefetch(1);
        }
        let (len, read, mut offset) = (len & !PARCEL, self.reader.read(), 0);
        // SAFETY: the caller's promise.
        let result = unsafe {
            self.reader.peek(
                #[inline(always)]
                |body| {
                    offset = u32::from_ne_bytes(*body.inline.first_chunk()?) as usize;
                    let (payload, transit) =
                        (self.payloads.find(offset, len)?, Transit(body.inline[4]));
                    // A frame that was refused comes again, but no longer from afar.
                    if transit.is_timed() && self.judged.replace(read) != Some(read) {
                        self.reader.gauge().judge(transit, payload);
                    }
                    fetch(payload.as_ptr(), len.min(READ_AHEAD));
                    take(&body.header, payload)
                },
            )
        }?;
        self.reader.pop();
        self.publish_at = 0;
        if offset >= shuttle::FIRST {
            self.payloads.shuttles.keep(offset, len, self.reader.read());
        } else {
            self.payloads.shuttles.hear();
        }
        Some(result)
    }

    #[inline(always)]
    fn keep_distance(&mut self, written: u64) {
        let read = self.reader.read();
        if read.is_multiple_of(STRETCH) && !self.reader.has_arrived(1) {
            self.distance.keep(Traffic { read, written });
        }
    }

    /// Gives back what has been read, if it is time. Returns whether the writer must be woken.
    #[inline(always)]
    #[must_use]
    pub fn publish(&mut self) -> bool {
        let due = self.reader.read() >= self.publish_at;
        if due {
            self.publish_at = self.reader.read() + SLOTS_PER_RETURN;
            if self.reader.read() >= self.heat_at {
                self.heat_at = u64::MAX;
                self.reader.heat();
            }
        }
        due && self.reader.publish()
    }

    /// See [`Reader::cool`].
    #[must_use]
    pub fn cool(&mut self, tone: u64) -> bool {
        self.heat_at = self.reader.read() + FRAMES_TO_HEAT;
        self.reader.cool(tone)
    }
}

#[inline(always)]
fn fetch(start: *const u8, len: usize) {
    for ahead in (0..len).step_by(LINE) {
        cache::prepare_read(start.wrapping_add(ahead));
    }
}
