//! The bytes of a frame on their way into a transport.

use crate::copy::copy_bytes;

/// A payload, in either of the forms in which a caller gives it.
pub enum Payload<'a> {
    /// As for [`try_send`](crate::Transport::try_send).
    Ready(&'a [u8]),
    /// As for [`try_send_with`](crate::Transport::try_send_with).
    Filled(usize, &'a mut dyn FnMut(&mut [u8])),
}

impl Payload<'_> {
    /// How many bytes it has.
    #[inline(always)]
    pub fn size(&self) -> usize {
        match self {
            Self::Ready(bytes) => bytes.len(),
            Self::Filled(len, _) => *len,
        }
    }

    /// Writes it to room of just its size.
    #[inline(always)]
    pub fn write(self, room: &mut [u8]) {
        match self {
            Self::Ready(bytes) => copy_bytes(room, bytes),
            Self::Filled(_, fill) => fill(room),
        }
    }
}
