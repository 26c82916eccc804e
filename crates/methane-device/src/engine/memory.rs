//! The buffer of a send or receive in flight.

use std::mem::MaybeUninit;

use methane_datatype::{BufferMut, Datatype};
use methane_hw::copy::copy_raw;
use methane_transport::{Region, Warmer};

use super::fold::{Fold, Folding};

/// A caller's buffer, kept beyond the call. Its starter promised that it outlives the request.
pub(super) struct Memory {
    /// The first byte, or the base address if there is a layout.
    start: *mut u8,
    pub len: usize,
    layout: Option<Box<Layout>>,
}

/// Why a buffer is not simply copied to or from.
enum Layout {
    /// A count and a datatype with holes.
    Scattered(usize, Datatype),
    Folded(Folding),
}

// SAFETY: the memory is lent to the device, whichever thread drives it.
unsafe impl Send for Memory {}

impl Memory {
    pub const NONE: Self = Self {
        start: std::ptr::null_mut(),
        len: 0,
        layout: None,
    };

    /// Takes on a buffer in place. To build a value and move it here would stall.
    #[inline(always)]
    pub fn lend(&mut self, buffer: methane_datatype::Buffer<'_>) {
        self.len = buffer.len();
        match buffer.contiguous() {
            Some(start) => self.start = start.cast_mut(),
            None => {
                std::hint::cold_path();
                self.lend_scattered(buffer.base(), buffer.count(), buffer.datatype());
            }
        }
    }

    #[inline(always)]
    pub fn lend_region(&mut self, Region { start, len }: Region) {
        (self.start, self.len) = (start, len);
    }

    #[inline(never)]
    fn lend_scattered(&mut self, base: *const u8, count: usize, datatype: &Datatype) {
        self.start = base.cast_mut();
        self.layout = Some(Box::new(Layout::Scattered(count, datatype.clone())));
    }

    pub fn lend_fold(&mut self, Fold { room, folding }: Fold<'_>) {
        self.lend(room.as_buffer());
        self.layout = Some(Box::new(Layout::Folded(folding)));
    }

    /// Lets go of what it keeps besides the address.
    pub fn give_back(&mut self) {
        self.layout = None;
    }

    /// Its first `len` bytes, if it is contiguous.
    pub fn region(&self, len: usize) -> Option<Region> {
        let start = self.start;
        self.layout.is_none().then_some(Region { start, len })
    }

    /// A warmer for all of it, unless it has holes.
    pub fn warmer(&self) -> Option<Warmer> {
        let has_holes = matches!(self.layout.as_deref(), Some(Layout::Scattered(..)));
        (!has_holes).then(|| Warmer::new(self.start, self.len))
    }

    /// Its bytes, if it is contiguous and not empty. Only for a send.
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the buffer is lent until the request is over, and nothing writes to a send's.
        (self.layout.is_none() && self.len > 0)
            .then(|| unsafe { std::slice::from_raw_parts(self.start, self.len) })
    }

    /// What follows `offset`, if it is contiguous and not empty. Only for a receive.
    pub fn room(&mut self, offset: usize) -> Option<&mut [MaybeUninit<u8>]> {
        (self.layout.is_none() && offset < self.len).then(|| {
            // SAFETY: the range lies inside the buffer, which a receive was lent for writing.
            unsafe {
                std::slice::from_raw_parts_mut(self.start.add(offset).cast(), self.len - offset)
            }
        })
    }

    #[inline(always)]
    pub fn has_layout(&self) -> bool {
        self.layout.is_some()
    }

    /// Whether a shorter message of `len` bytes is known to end inside a basic element.
    #[inline(always)]
    pub fn splits_an_element(&self, len: usize) -> bool {
        matches!(self.layout.as_deref(),
            Some(Layout::Scattered(_, datatype)) if datatype.elements(len).is_none())
    }

    /// Fills `room` from `offset` on.
    pub fn read(&self, offset: usize, room: &mut [u8]) {
        self.buffer().as_buffer().pack(offset, room);
    }

    /// Stores `bytes` at `offset`, dropping whatever does not fit. Only for a receive.
    #[inline(always)]
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let fitting = &bytes[..bytes.len().min(self.len.saturating_sub(offset))];
        if self.has_layout() {
            return self.write_scattered(offset, fitting);
        }
        // SAFETY: the bytes fit, and there is no layout.
        unsafe { self.write_plain(offset, fitting) }
    }

    /// Stores as much of a send's data as fits. Only for a receive.
    pub fn copy_from(&mut self, source: &Self) {
        let data = source.buffer().as_buffer();
        match self.layout.as_deref() {
            Some(Layout::Folded(_)) => self.write(0, &data.to_vec()),
            // SAFETY: the buffer is lent to the receive, and so to nothing else.
            _ => unsafe { self.buffer().copy_from(data) },
        }
    }

    /// # Safety
    /// It is a receive's, it has no layout, and the bytes fit.
    #[inline(always)]
    pub unsafe fn write_plain(&mut self, offset: usize, bytes: &[u8]) {
        // SAFETY: the range lies inside the buffer, which a receive was lent for writing.
        unsafe { copy_raw(self.start.wrapping_add(offset), bytes.as_ptr(), bytes.len()) }
    }

    #[inline(never)]
    fn write_scattered(&mut self, offset: usize, bytes: &[u8]) {
        match self.layout.as_deref_mut() {
            _ if bytes.is_empty() => {}
            // SAFETY: the bytes fit, and the fold's buffers are lent until the request is over.
            Some(Layout::Folded(folding)) => unsafe { folding.write(self.start, offset, bytes) },
            // SAFETY: the buffer is lent to the receive, and so to nothing else.
            _ => unsafe { self.buffer().unpack(offset, bytes) },
        }
    }

    fn buffer(&self) -> BufferMut<'_> {
        let bytes = Datatype::of(methane_datatype::Predefined::Byte);
        let (count, datatype) = match self.layout.as_deref() {
            Some(Layout::Scattered(count, datatype)) => (*count, datatype),
            _ => (self.len, bytes),
        };
        // SAFETY: this is the buffer that `lend` was given, and only receives write to theirs.
        unsafe { BufferMut::new(self.start, count, datatype) }
    }
}
