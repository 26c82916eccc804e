//! Taking a long frame while it arrives, so that a stream's bytes can go straight to their place.

use std::mem::MaybeUninit;

use crate::{Endpoint, Header};

/// How far a frame that comes in parts has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partial {
    /// The frame's header.
    pub header: Header,
    /// The length of its whole payload.
    pub len: usize,
    /// How much of that the sink has had.
    pub offset: usize,
}

/// A frame up to this long always comes whole.
pub const NEVER_IN_PARTS: usize = 32 << 10;

/// A [`Sink`](crate::Sink) that can take a frame's payload in parts of any length but zero.
///
/// They come in order, perhaps over several polls, with no other frame of that peer between them.
/// The first is always copied. If the peer is lost, the rest never come.
pub trait Parts {
    /// The next part of a frame.
    fn part(&mut self, from: Endpoint, frame: Partial, bytes: &[u8]);

    /// Where the next bytes belong, if they need only be copied there. It is not empty, and may be
    /// shorter or longer than the rest of the frame.
    fn room(&mut self, from: Endpoint, frame: Partial) -> Option<&mut [MaybeUninit<u8>]>;

    /// The next part, of `count` bytes, was written at the start of the room just given.
    fn placed(&mut self, from: Endpoint, frame: Partial, count: usize);
}
