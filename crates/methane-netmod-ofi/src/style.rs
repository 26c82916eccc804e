//! The two ways of using a provider. All that differs between them is in this table.

use crate::packet::OVERHEAD;
use crate::receipts::Receipts;
use crate::sys::{FI_INJECT_COMPLETE, FI_TRANSMIT_COMPLETE};
use crate::transfers::{Pushes, Reads, Transfers};

pub struct Style {
    /// What follows the provider's name in a description.
    pub suffix: &'static str,
    /// The longest message. Providers send this much without a rendezvous of their own.
    pub longest_packet: usize,
    /// The longest message that is sent before it is asked for.
    pub longest_eager: usize,
    /// How many packets fill the way to a peer, which is also how many receives are kept posted.
    pub window: usize,
    /// When a send is over.
    pub completion: u64,
    /// Whether its transfers are remote reads.
    pub reads: bool,
    /// What confirms arrivals at a new peer, if completions do not.
    pub receipts: fn() -> Option<Receipts>,
    /// What moves large messages to and from a new peer.
    pub transfers: fn() -> Box<dyn Transfers>,
}

/// For hardware, and any provider that is not known better. A send is over when the peer's endpoint
/// has it, and a large message is read remotely.
pub const DATAGRAM: Style = Style {
    suffix: "",
    longest_packet: 16 << 10,
    longest_eager: 4 * ((16 << 10) - OVERHEAD),
    window: 64,
    completion: FI_TRANSMIT_COMPLETE,
    reads: true,
    receipts: || None,
    transfers: || Box::<Reads>::default(),
};

/// For a provider that writes each message, however long, to one TCP connection a peer. There,
/// every acknowledgement is a system call on each side. So a send is over when its buffer is free,
/// [receipts](crate::receipts) tell of its arrival, and a large message is pushed into a tagged
/// receive.
pub const STREAM: Style = Style {
    suffix: " as a stream",
    longest_packet: (128 << 10) + OVERHEAD,
    longest_eager: 128 << 10,
    window: 8,
    completion: FI_INJECT_COMPLETE,
    reads: false,
    receipts: || Some(Receipts::default()),
    transfers: || Box::<Pushes>::default(),
};

impl Style {
    /// The longest payload of a frame.
    pub fn longest_frame(&self) -> usize {
        self.longest_packet - OVERHEAD
    }
}
