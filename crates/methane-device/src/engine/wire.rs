//! The frames of the device's protocol.
//!
//! A short message is one `Whole` or `Synchronous` frame. Any other starts with an `Announce` frame,
//! which says how its data will travel. These carry envelopes, and leave in the order of the sends.

use bytemuck::{Pod, Zeroable};
use methane_transport::{Header, Key};

use super::RequestId;
use crate::{Context, Envelope};

/// A byte that travels with a message and comes out in its [`Completion`](crate::Completion).
/// Collectives use it to say that the data is spoiled. Zero is no mark.
pub type Mark = u8;

const WHOLE: u8 = 0;
const ANNOUNCE: u8 = 1;
const PUSHED: u8 = 2;
const STREAMED: u8 = 3;
const ACCEPT: u8 = 4;
const MATCHED: u8 = 5;
const RETRACT: u8 = 6;
const RETRACTED: u8 = 7;
const CREDIT: u8 = 8;
const REVOKE: u8 = 9;
const SYNCHRONOUS: u8 = 10;

/// The bits of the id of a synchronous send, the lowest first.
pub(super) type Trailer = [u8; 4];

/// A decoded header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Frame {
    /// The payload is the message.
    Whole(Envelope, Mark),
    /// The payload is the message and then a [`Trailer`]. The sender wants to hear of the match.
    Synchronous(Envelope, Mark),
    /// The payload is an [`Announcement`].
    Announce(Envelope, Mark),
    /// The next piece of the last message announced as pushed.
    Pushed,
    /// The next piece of an accepted message.
    Streamed { receive: RequestId },
    /// The receiver wants the first `len` bytes of a message streamed to it.
    Accept {
        send: RequestId,
        receive: RequestId,
        len: usize,
    },
    /// A synchronous message that was sent on credit has met its receive.
    Matched { send: RequestId },
    /// The sender would like an announced message back.
    Retract { send: RequestId },
    /// It had not been matched, and now never will be: it was asked back, or its context is freed.
    Retracted { send: RequestId },
    /// The receiver no longer stores this many bytes for the sender.
    Credit { bytes: usize },
    /// The context is revoked.
    Revoke(Context),
}

impl Frame {
    #[inline(always)]
    pub fn encode(self) -> Header {
        let enveloped = |kind: u8, envelope: Envelope, mark: Mark| {
            let [low, high] = envelope.context.words();
            let first = low | u64::from(mark) << 8 | u64::from(kind);
            Header([first, high, pair(envelope.source, envelope.tag)])
        };
        let control = |kind: u8, ids: u64, len: usize| Header([kind.into(), len as u64, ids]);
        match self {
            Self::Whole(envelope, mark) => enveloped(WHOLE, envelope, mark),
            Self::Synchronous(envelope, mark) => enveloped(SYNCHRONOUS, envelope, mark),
            Self::Announce(envelope, mark) => enveloped(ANNOUNCE, envelope, mark),
            Self::Pushed => control(PUSHED, 0, 0),
            Self::Streamed { receive } => control(STREAMED, pair(0, receive.bits()), 0),
            Self::Accept { send, receive, len } => {
                control(ACCEPT, pair(send.bits(), receive.bits()), len)
            }
            Self::Matched { send } => control(MATCHED, send.bits().into(), 0),
            Self::Retract { send } => control(RETRACT, send.bits().into(), 0),
            Self::Retracted { send } => control(RETRACTED, send.bits().into(), 0),
            Self::Credit { bytes } => control(CREDIT, 0, bytes),
            Self::Revoke(context) => enveloped(
                REVOKE,
                Envelope {
                    context,
                    source: 0,
                    tag: 0,
                },
                0,
            ),
        }
    }

    /// Whether a header is that of a `Whole` frame, with none of the cost of telling the rest apart.
    #[inline(always)]
    pub fn is_whole(header: &Header) -> bool {
        header.0[0] as u8 == WHOLE
    }

    /// What such a header says.
    #[inline(always)]
    pub fn label_of(header: &Header) -> (Envelope, Mark) {
        let words @ [first, ..] = header.words();
        (envelope_of(Header(words)), (first >> 8) as Mark)
    }

    #[inline(always)]
    pub fn decode(header @ Header([first, second, third]): Header) -> Option<Self> {
        let (low, high) = (third as u32, (third >> 32) as u32);
        let envelope = envelope_of(header);
        let (mark, len) = ((first >> 8) as Mark, second as usize);
        let (send, receive) = (RequestId::from_bits(low), RequestId::from_bits(high));
        Some(match first as u8 {
            WHOLE => Self::Whole(envelope, mark),
            SYNCHRONOUS => Self::Synchronous(envelope, mark),
            ANNOUNCE => Self::Announce(envelope, mark),
            PUSHED => Self::Pushed,
            STREAMED => Self::Streamed { receive },
            ACCEPT => Self::Accept { send, receive, len },
            MATCHED => Self::Matched { send },
            RETRACT => Self::Retract { send },
            RETRACTED => Self::Retracted { send },
            CREDIT => Self::Credit { bytes: len },
            REVOKE => Self::Revoke(envelope.context),
            _ => return None,
        })
    }
}

/// The header of a `Whole` frame. The message path passes only this on, since an envelope that was
/// put in memory would be read back in other widths, and so wait for every earlier write.
#[repr(transparent)]
pub(crate) struct Whole(Header);

impl Whole {
    #[inline(always)]
    pub fn new(envelope: Envelope, mark: Mark) -> Self {
        Self(Frame::Whole(envelope, mark).encode())
    }

    #[inline(always)]
    pub fn header(&self) -> &Header {
        &self.0
    }

    #[inline(always)]
    pub fn envelope(&self) -> Envelope {
        envelope_of(self.0)
    }
}

/// The envelope in the header of a frame that has one.
#[inline(always)]
fn envelope_of(Header([first, second, third]): Header) -> Envelope {
    Envelope {
        context: Context::from_words([first, second]),
        source: third as u32,
        tag: (third >> 32) as u32,
    }
}

#[inline(always)]
fn pair(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// How an announced message's data travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Delivery {
    /// It follows at once, on credit. A synchronous sender wants to hear of the match.
    Pushed { synchronous: bool },
    /// It waits until the receiver accepts it or, given a key, fetches it.
    Waiting(Option<Key>),
}

/// The payload of an `Announce` frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Announcement {
    pub send: RequestId,
    pub len: usize,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Fixed {
    len: u64,
    send: u32,
    delivery: u32,
}

impl Announcement {
    /// Zeros at the end of the key are left off, so that the frame usually fits one cache line.
    pub fn encode(self) -> smallvec::SmallVec<[u8; 40]> {
        let (delivery, key) = match self.delivery {
            Delivery::Pushed { synchronous } => (synchronous.into(), None),
            Delivery::Waiting(key) => (2 + u32::from(key.is_some()), key),
        };
        let fixed = Fixed {
            len: self.len as u64,
            send: self.send.bits(),
            delivery,
        };
        let mut bytes = smallvec::SmallVec::from_slice(bytemuck::bytes_of(&fixed));
        if let Some(Key(words)) = &key {
            let count = words
                .iter()
                .rposition(|&word| word != 0)
                .map_or(0, |last| last + 1);
            bytes.extend_from_slice(bytemuck::cast_slice(&words[..count]));
        }
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (fixed, key) = bytes.split_at_checked(size_of::<Fixed>())?;
        let fixed: Fixed = bytemuck::pod_read_unaligned(fixed);
        let delivery = match fixed.delivery {
            0 | 1 => Delivery::Pushed {
                synchronous: fixed.delivery == 1,
            },
            2 => Delivery::Waiting(None),
            3 => {
                let mut words = [0; 3];
                bytemuck::bytes_of_mut(&mut words)
                    .get_mut(..key.len())?
                    .copy_from_slice(key);
                Delivery::Waiting(Some(Key(words)))
            }
            _ => return None,
        };
        Some(Self {
            send: RequestId::from_bits(fixed.send),
            len: fixed.len as usize,
            delivery,
        })
    }
}
