//! The packed form of a caller's buffer as slices, with no copy if the buffer is contiguous.

use std::ops::{Deref, DerefMut, Range};
use std::slice;

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined, Scratch};
use methane_mpir::Result;
use methane_mpir::device::cache::LINE;

/// Bytes that start out arbitrary. The memory is reused from call to call, and so stays in cache.
pub struct Bytes {
    scratch: Box<Scratch>,
    used: Range<usize>,
}

impl Bytes {
    pub fn new(len: usize) -> Result<Self> {
        let scratch = Box::new(Scratch::new(len, Datatype::of(Predefined::Byte))?);
        let used = 0..len;
        Ok(Self { scratch, used })
    }

    /// Room for a copy of `span` of a file, whose cache lines start where those of the kernel's
    /// copy do. That makes a read a tenth quicker.
    pub fn mirroring(span: &Range<usize>) -> Result<Self> {
        let mut bytes = Self::new(span.len() + LINE)?;
        let start = span.start.wrapping_sub(bytes.as_ptr().addr()) % LINE;
        bytes.used = start..start + span.len();
        Ok(bytes)
    }

    fn room(&self) -> BufferMut<'_> {
        (self.scratch.buffer()).slice(self.used.start, self.used.len())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let room = self.room();
        // SAFETY: the scratch owns these initialised bytes, and nothing else reaches it.
        unsafe { slice::from_raw_parts(room.base(), room.len()) }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        let room = self.room();
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(room.base(), room.len()) }
    }
}

/// Part of the packed form of a buffer that is being written.
pub enum Outgoing<'a> {
    InPlace(&'a [u8]),
    Packed(Bytes),
}

impl<'a> Outgoing<'a> {
    pub fn new(data: Buffer<'a>, part: Range<usize>) -> Result<Self> {
        assert!(part.end <= data.len());
        Ok(match data.as_bytes() {
            _ if part.is_empty() => Self::InPlace(&[]),
            Some(bytes) => Self::InPlace(&bytes[part]),
            None => {
                let mut packed = Bytes::new(part.len())?;
                data.pack(part.start, &mut packed);
                Self::Packed(packed)
            }
        })
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::InPlace(bytes) => bytes,
            Self::Packed(bytes) => bytes,
        }
    }
}

/// Room for part of the packed form of a buffer that is being read.
pub enum Incoming<'a> {
    InPlace(&'a mut [u8]),
    Packed(Bytes, BufferMut<'a>, usize),
}

impl<'a> Incoming<'a> {
    pub fn new(room: BufferMut<'a>, part: Range<usize>) -> Result<Self> {
        assert!(part.end <= room.len());
        Ok(match room.contiguous() {
            _ if part.is_empty() => Self::InPlace(&mut []),
            // SAFETY: the part is within the buffer, and a read has its room to itself.
            Some(first) => Self::InPlace(unsafe {
                slice::from_raw_parts_mut(first.add(part.start), part.len())
            }),
            None => Self::Packed(Bytes::new(part.len())?, room, part.start),
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::InPlace(bytes) => bytes,
            Self::Packed(bytes, ..) => bytes,
        }
    }

    /// Leaves the first `len` bytes in the buffer.
    pub fn deliver(self, len: usize) {
        if let Self::Packed(bytes, room, start) = self {
            // SAFETY: a read has its room to itself.
            unsafe { room.unpack(start, &bytes[..len]) };
        }
    }
}
