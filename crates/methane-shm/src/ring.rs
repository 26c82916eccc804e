//! A queue of cache lines from one writer to one reader, and how each gets the other's attention.
//!
//! A frame is one line, stamped with its position, so the line that the reader polls is also the
//! one that it needs. The reader tells the writer how closely it is watching:
//!
//! | Attention | After a frame, the writer | To stop watching, the reader needs |
//! |---|---|---|
//! | hot | does nothing | a heavy barrier |
//! | warm | fences, and looks again | a fence |
//! | cold | makes the ring warm, and rings the reader's bell | |
//!
//! A busy ring therefore costs no fence, and a process that often sleeps pays for no heavy barrier.

use std::ptr::NonNull;

use methane_transport::Header;
use methane_transport::streaming::Gauge;

use super::cache;
use super::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use super::sync::{AtomicU64, UnsafeCell, fence, light_barrier};

/// The most payload that fits in the line itself.
pub const INLINE: usize = 32;

/// The low bits of a slot's stamp hold the length of the payload.
const LENGTH_BITS: u32 = 20;

/// Added to the length of a frame that is part of a direct transfer. Its payload is never inline.
pub const PARCEL: usize = 1 << (LENGTH_BITS - 1);

/// How many slots ahead the writer asks for a line, so that a stream never waits for one.
const WRITE_AHEAD: u64 = 8;

/// How many lines apart successive frames lie. It is odd, so every slot has its turn. Side by side,
/// the reader's processor would fetch the next frame's line with this one's, and the writer would
/// have to get it back first. A burst is still fetched ahead, since its stride is constant.
const STRIDE: u64 = 17;

const WARM: u64 = 0;
const HOT: u64 = 1;
/// This and above are cold. The excess is the tone to ring.
const COLD: u64 = 2;

/// What a frame carries in its line.
#[repr(C)]
pub struct Body {
    pub header: Header,
    pub inline: [u8; INLINE],
}

#[repr(C, align(64))]
pub struct Slot {
    pub stamp: AtomicU64,
    pub body: UnsafeCell<Body>,
}

/// A word with a pair of lines to itself, since processors fetch lines in pairs.
#[repr(C, align(128))]
#[derive(Default)]
struct Apart(AtomicU64);

/// The state of a ring besides its slots. All zeros is a new ring.
#[repr(C)]
#[derive(Default)]
pub struct Control {
    attention: Apart,
    /// How many frames the reader has finished with. The writer looks only when short of room.
    consumed: Apart,
    /// Whether the writer wants to be woken when `consumed` changes.
    wanted: Apart,
    gauge: Gauge,
}

/// Where a ring lies.
#[derive(Clone, Copy)]
pub struct Ring {
    control: NonNull<Control>,
    slots: NonNull<Slot>,
    mask: u64,
}

// SAFETY: the memory is made to be shared, and `new`'s caller keeps it alive.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// `control` and the `count` `slots`, a power of two, start as zeros and outlive the ring's one
    /// [`Writer`] and one [`Reader`].
    pub unsafe fn new(control: NonNull<Control>, slots: NonNull<Slot>, count: usize) -> Self {
        Self {
            control,
            slots,
            mask: count as u64 - 1,
        }
    }

    /// How many frames it holds. A sixteenth is kept empty, so that the lines fetched ahead are
    /// never ones that the reader has yet to read.
    fn room(&self) -> u64 {
        self.mask - self.mask / 16 + 1
    }

    #[inline(always)]
    fn control(&self) -> &Control {
        // SAFETY: alive by the contract of `new`.
        unsafe { self.control.as_ref() }
    }

    #[inline(always)]
    fn slot(&self, position: u64) -> &Slot {
        let index = position.wrapping_mul(STRIDE) & self.mask;
        // SAFETY: alive by the contract of `new`, and the mask keeps the index in bounds.
        unsafe { self.slots.add(index as usize).as_ref() }
    }
}

#[inline(always)]
fn stamp(position: u64) -> u64 {
    (position + 1) << LENGTH_BITS
}

/// The sending end.
pub struct Writer {
    ring: Ring,
    written: u64,
    /// That count when another frame was last [expected](Self::expect_push).
    settled: u64,
    /// The reader's progress when it was last looked at, and how far that lets it write.
    consumed: u64,
    limit: u64,
}

impl Writer {
    pub fn new(ring: Ring) -> Self {
        Self {
            ring,
            written: 0,
            settled: 0,
            consumed: 0,
            limit: ring.room(),
        }
    }

    /// How many frames have been pushed.
    #[inline(always)]
    pub fn written(&self) -> u64 {
        self.written
    }

    /// How many of them the reader had finished with at the last [`refresh`](Self::refresh).
    pub fn consumed(&self) -> u64 {
        self.consumed
    }

    /// Looks at the reader's progress, and returns it. This takes a line from the reader.
    pub fn refresh(&mut self) -> u64 {
        // Pairs with `Reader::publish`.
        self.consumed = (self.ring.control().consumed.0.load(Acquire)).min(self.written);
        self.limit = self.consumed + self.ring.room();
        self.consumed
    }

    /// Whether there was a free slot at the last [`refresh`](Self::refresh).
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.written < self.limit
    }

    /// Publishes a frame. If this returns `true`, [`knock`](Self::knock) must follow.
    ///
    /// # Safety
    /// [`has_room`](Self::has_room) is true.
    #[inline(always)]
    #[must_use]
    pub unsafe fn push(&mut self, len: usize, write: impl FnOnce(&mut Body)) -> bool {
        let position = self.written;
        self.written += 1;
        let slot = self.ring.slot(position);
        // SAFETY: there is room, so the reader has finished with this slot.
        slot.body.with_mut(|body| write(unsafe { &mut *body }));
        // Pairs with `Reader::arrived`.
        slot.stamp.store(stamp(position) | len as u64, Release);
        cache::prepare_write(self.ring.slot(position + WRITE_AHEAD));
        light_barrier();
        self.ring.control().attention.0.load(Relaxed) != HOT
    }

    /// Starts to take the next frame's line from the reader, which is polling it. That takes as
    /// long as reading a frame does, so for an answer to one the two can overlap.
    #[inline(always)]
    pub fn expect_push(&mut self) {
        cache::prepare_write(self.ring.slot(self.written));
        // After a burst the reader has fetched the following lines too, and the next would wait for each.
        if self.written - std::mem::replace(&mut self.settled, self.written) > 1 {
            for ahead in 1..WRITE_AHEAD {
                cache::prepare_write(self.ring.slot(self.written + ahead));
            }
        }
    }

    /// Whether a frame has been pushed since one was last [expected](Self::expect_push).
    #[inline(always)]
    pub fn has_just_pushed(&self) -> bool {
        self.written != self.settled
    }

    #[inline(always)]
    pub fn gauge(&self) -> &Gauge {
        &self.ring.control().gauge
    }

    /// The tone to ring on the reader's bell, if it would otherwise miss what was pushed.
    pub fn knock(&self) -> Option<u64> {
        fence(SeqCst);
        let attention = &self.ring.control().attention.0;
        let seen = attention.load(Relaxed);
        let tone = seen.checked_sub(COLD)?;
        // Failure means that the reader has resumed watching by itself.
        let first = attention.compare_exchange(seen, WARM, Relaxed, Relaxed);
        first.ok().map(|_| tone)
    }

    /// Asks to be woken by the reader's progress. A barrier and a last refresh must follow.
    pub fn want_room(&self) {
        self.ring.control().wanted.0.store(1, Release);
    }
}

/// The receiving end.
pub struct Reader {
    ring: Ring,
    read: u64,
    /// The slot of the next frame.
    next: NonNull<Slot>,
    /// Whether both processes take part in heavy barriers.
    barriers: bool,
    hot: bool,
}

// SAFETY: as for its ring.
unsafe impl Send for Reader {}

impl Reader {
    pub fn new(ring: Ring, barriers: bool) -> Self {
        Self {
            ring,
            read: 0,
            next: ring.slots,
            barriers,
            hot: false,
        }
    }

    /// How many frames have been popped.
    #[inline(always)]
    pub fn read(&self) -> u64 {
        self.read
    }

    /// The length of the next frame, if it is there.
    #[inline(always)]
    pub fn arrived(&self) -> Option<usize> {
        // Pairs with `Writer::push`.
        let len = self.next().stamp.load(Acquire) ^ stamp(self.read);
        (len < 1 << LENGTH_BITS).then_some(len as usize)
    }

    /// Whether the frame that is `ahead` of the next is there.
    #[inline(always)]
    pub fn has_arrived(&self, ahead: u64) -> bool {
        let position = self.read + ahead;
        self.ring.slot(position).stamp.load(Relaxed) ^ stamp(position) < 1 << LENGTH_BITS
    }

    /// Starts to fetch the line of the frame that is `ahead` of the next.
    #[inline(always)]
    pub fn prefetch(&self, ahead: u64) {
        cache::prepare_read(self.ring.slot(self.read + ahead));
    }

    /// Shows the next frame to `read`.
    ///
    /// # Safety
    /// It has [`arrived`](Self::arrived).
    #[inline(always)]
    pub unsafe fn peek<R>(&self, read: impl FnOnce(&Body) -> R) -> R {
        // SAFETY: the frame is complete, and stays until `publish` gives its slot back.
        self.next().body.with(
            #[inline(always)]
            |body| read(unsafe { &*body }),
        )
    }

    /// Goes on to the frame after that one.
    #[inline(always)]
    pub fn pop(&mut self) {
        self.read += 1;
        self.next = self.ring.slot(self.read).into();
    }

    #[inline(always)]
    fn next(&self) -> &Slot {
        // SAFETY: it is one of the ring's slots.
        unsafe { self.next.as_ref() }
    }

    /// Gives back the slots of popped frames. Returns whether the writer must be woken.
    #[inline(always)]
    #[must_use]
    pub fn publish(&self) -> bool {
        let control = self.ring.control();
        // Pairs with `Writer::refresh`.
        control.consumed.0.store(self.read, Release);
        if self.barriers {
            light_barrier();
        } else {
            fence(SeqCst);
        }
        control.wanted.0.load(Relaxed) != 0 && control.wanted.0.swap(0, Acquire) != 0
    }

    pub fn gauge(&self) -> &Gauge {
        &self.ring.control().gauge
    }

    /// Spares the writer its fence, if a heavy barrier can stand in for it.
    pub fn heat(&mut self) {
        if self.barriers {
            self.hot = true;
            self.ring.control().attention.0.store(HOT, Relaxed);
        }
    }

    /// Asks for `tone` to be rung at the next frame. A fence must follow, or a heavy barrier if
    /// this returns `true`, and then a last look at whether a frame has arrived.
    #[must_use]
    pub fn cool(&mut self, tone: u64) -> bool {
        self.ring.control().attention.0.store(COLD + tone, Relaxed);
        std::mem::take(&mut self.hot)
    }

    /// Undoes [`cool`](Self::cool).
    pub fn warm(&self) {
        self.ring.control().attention.0.store(WARM, Relaxed);
    }

    /// Whether the writer has knocked since the ring was cooled.
    pub fn knocked(&self) -> bool {
        self.ring.control().attention.0.load(Relaxed) == WARM
    }
}
