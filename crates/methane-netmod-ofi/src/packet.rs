//! The layout of a message on the fabric.

use bytemuck::{Pod, Zeroable};

/// The longest message. Providers send this much without a rendezvous of their own.
pub const LONGEST_PACKET: usize = 16 << 10;

/// The longest payload of a frame.
pub const LONGEST_FRAME: usize = LONGEST_PACKET - size_of::<Prefix>();

/// What a receiver told one sender to put on its packets. Those without it are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Badge {
    /// The receiver's endpoint for the sender.
    pub endpoint: u64,
    pub cookie: u64,
}

/// A frame, with its header and payload.
pub const FRAME: u32 = 0;
/// The offer whose number is the header's first word has been read.
pub const FETCHED: u32 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Prefix {
    pub badge: Badge,
    /// Counts one sender's packets, which may complete out of order.
    pub sequence: u32,
    pub kind: u32,
    pub header: [u64; 3],
}

impl Prefix {
    /// Splits a packet.
    pub fn read(packet: &[u8]) -> Option<(Self, &[u8])> {
        let (prefix, payload) = packet.split_at_checked(size_of::<Self>())?;
        Some((bytemuck::pod_read_unaligned(prefix), payload))
    }
}
