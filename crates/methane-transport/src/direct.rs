//! Transfers from one process's buffer straight into another's.

use crate::Endpoint;

/// Contiguous bytes of this process, lent to a transport.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The first byte.
    pub start: *mut u8,
    /// How many bytes.
    pub len: usize,
}

// SAFETY: a region is only an address. The calls that lend it say who may touch the bytes.
unsafe impl Send for Region {}

/// What a receiver needs in order to fetch an exposed region. Only the transport reads it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(pub [u64; 3]);

/// The caller's name for its side of a transfer, handed back when that side is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(pub u64);

/// Moves large contiguous messages without frames: by a shared copy, a remote read or the like.
///
/// The sender exposes its buffer and passes the key in a frame. The receiver then fetches it, or
/// says in a frame that it will not, and the sender withdraws it. After a fetch, each side gets
/// exactly one [`Sink::transferred`](crate::Sink::transferred), and so does a side whose peer is
/// lost first. From then on nobody touches its region, not even a lost peer that still runs.
pub trait Direct {
    /// Offers `source` to `peer`. `None` declines, and the message goes in frames.
    ///
    /// # Safety
    /// `source` stays readable and unchanged until `token` is reported or, if `peer` never fetches
    /// it, the key is withdrawn.
    unsafe fn expose(&mut self, peer: Endpoint, source: Region, token: Token) -> Option<Key>;

    /// Takes back an offer that `peer` will never fetch. Its token is not reported.
    fn withdraw(&mut self, peer: Endpoint, key: Key);

    /// Starts to fill `target` from the start of the region that `peer` exposed as `key`, which
    /// is at least as long. `false` declines, and nothing has happened.
    ///
    /// # Safety
    /// `target` stays writable, and otherwise unused, until `token` is reported.
    unsafe fn fetch(&mut self, peer: Endpoint, key: Key, target: Region, token: Token) -> bool;

    /// `peer` is said to be dead. If `has_died` confirms that of its process id on this host, it
    /// copies nothing more, and the transport may report its loss ahead of the kernel.
    fn give_up_on(&mut self, _peer: Endpoint, _has_died: fn(u32) -> bool) {}
}
