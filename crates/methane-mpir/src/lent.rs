//! Buffers that an operation keeps after the call that started it has returned.

use methane_datatype::{Buffer, BufferMut, Datatype};

/// A caller's buffer with no lifetime. It keeps its datatype alive.
#[derive(Clone, Debug)]
pub struct Lent {
    base: *const u8,
    count: usize,
    datatype: Datatype,
}

// SAFETY: it is used only as the `Buffer` that it was made from, which is `Send` and `Sync`.
unsafe impl Send for Lent {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lent {}

impl Lent {
    /// # Safety
    /// The memory is valid whenever the result is used.
    #[inline]
    pub unsafe fn new(buffer: Buffer<'_>) -> Self {
        Self {
            base: buffer.base(),
            count: buffer.count(),
            datatype: buffer.datatype().clone(),
        }
    }

    /// The buffer.
    #[inline]
    pub fn get(&self) -> Buffer<'_> {
        // SAFETY: these are the parts of a buffer, and `new`'s caller vouches for the memory.
        unsafe { Buffer::new(self.base, self.count, &self.datatype) }
    }
}

/// As [`Lent`], for writing.
#[derive(Clone, Debug)]
pub struct LentMut(Lent);

impl LentMut {
    /// # Safety
    /// The memory is valid, and used by nothing else, whenever the result is used.
    #[inline]
    pub unsafe fn new(buffer: BufferMut<'_>) -> Self {
        // SAFETY: the caller promises more than this needs.
        Self(unsafe { Lent::new(buffer.as_buffer()) })
    }

    /// The buffer.
    #[inline]
    pub fn get(&self) -> BufferMut<'_> {
        // SAFETY: these are the parts of a writable buffer, and `new`'s caller vouches for it.
        unsafe { BufferMut::new(self.0.base.cast_mut(), self.0.count, &self.0.datatype) }
    }
}
