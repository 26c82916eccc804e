//! The two ways of using a provider, and the sizes that suit each.

use crate::packet::OVERHEAD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// For hardware, and any provider that is not known better. A send is over when the peer's
    /// endpoint has it, and a large message is read remotely.
    Datagram,
    /// For a provider that writes each message, however long, to one TCP connection a peer. There,
    /// every acknowledgement is a system call on each side. So a send is over when its buffer is
    /// free, [receipts](crate::receipts) tell of its arrival, and a large message is pushed into
    /// a tagged receive.
    Stream,
}

impl Style {
    /// The longest message. Providers send this much without a rendezvous of their own.
    pub fn longest_packet(self) -> usize {
        match self {
            Self::Datagram => 16 << 10,
            Self::Stream => (128 << 10) + OVERHEAD,
        }
    }

    /// The longest payload of a frame.
    pub fn longest_frame(self) -> usize {
        self.longest_packet() - OVERHEAD
    }

    /// The longest message that is sent before it is asked for.
    pub fn longest_eager(self) -> usize {
        match self {
            Self::Datagram => 4 * self.longest_frame(),
            Self::Stream => self.longest_frame(),
        }
    }

    /// How many packets fill the way to a peer, which is also how many receives are kept posted.
    pub fn window(self) -> usize {
        match self {
            Self::Datagram => 64,
            Self::Stream => 8,
        }
    }
}
