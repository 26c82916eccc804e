//! What passes over a connection after the handshake: four little-endian words, then a payload.

use methane_transport::{Header, Payload};

/// The length of a record without its payload.
pub const PREFIX: usize = 32;

/// The longest payload of a frame. Beyond this, a rendezvous adds little to the time.
pub const LONGEST_FRAME: usize = 512 << 10;

/// The longest that is worth copying into a queue. With more, a rendezvous costs less.
pub const LONGEST_QUEUED: usize = 120 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// A frame with this many bytes of payload.
    Frame(Header, usize),
    /// Asks for the first `len` bytes of an offer.
    Fetch { offer: u64, len: u64 },
    /// The bytes for the oldest unanswered fetch follow.
    Data,
    /// The sender has disconnected after reading this many frames, and is silent until it has an
    /// answer. The receiver hangs up if it is done too, and has sent no frame beyond those.
    Release { frames: u64 },
    /// The other answer to a release.
    Keep,
    /// The sender has closed in order.
    Goodbye,
    /// Nothing. It shifts the data that follows.
    Padding,
}

impl Record {
    #[inline]
    pub fn encode(self) -> [u8; PREFIX] {
        let words = match self {
            Self::Frame(Header([a, b, c]), len) => [(len as u64) << 8, a, b, c],
            Self::Fetch { offer, len } => [1, offer, len, 0],
            Self::Data => [2, 0, 0, 0],
            Self::Release { frames } => [3, frames, 0, 0],
            Self::Keep => [4, 0, 0, 0],
            Self::Goodbye => [5, 0, 0, 0],
            Self::Padding => [6, 0, 0, 0],
        };
        bytemuck::cast(words.map(u64::to_le))
    }

    #[inline]
    pub fn decode(bytes: [u8; PREFIX]) -> Option<Self> {
        let [first, a, b, c] = bytemuck::cast::<_, [u64; 4]>(bytes).map(u64::from_le);
        Some(match (first as u8, first >> 8) {
            (0, len) if len <= LONGEST_FRAME as u64 => Self::Frame(Header([a, b, c]), len as usize),
            (1, 0) => Self::Fetch { offer: a, len: b },
            (2, 0) => Self::Data,
            (3, 0) => Self::Release { frames: a },
            (4, 0) => Self::Keep,
            (5, 0) => Self::Goodbye,
            (6, 0) => Self::Padding,
            _ => return None,
        })
    }
}

/// Adds a frame to `bytes`.
pub fn append_frame(bytes: &mut Vec<u8>, header: Header, payload: Payload) {
    bytes.extend_from_slice(&Record::Frame(header, payload.size()).encode());
    match payload {
        Payload::Ready(payload) => methane_transport::copy::append(bytes, payload),
        Payload::Filled(len, fill) => {
            let start = bytes.len();
            bytes.resize(start + len, 0);
            fill(&mut bytes[start..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oversized_and_unknown_records_are_refused() {
        let frame = |len| Record::Frame(Header([1, 2, 3]), len);
        let decoded = |len| Record::decode(frame(len).encode());
        assert_eq!(decoded(LONGEST_FRAME), Some(frame(LONGEST_FRAME)));
        assert_eq!(decoded(LONGEST_FRAME + 1), None);
        assert_eq!(Record::decode([9; PREFIX]), None);
    }
}
