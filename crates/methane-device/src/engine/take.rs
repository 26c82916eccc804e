//! Taking a whole message that is at hand, which needs no request and no posting.
//!
//! It is at hand if it is stored, or if it is the next frame from its sender and no posted receive
//! could have a claim on it. Everything else is left as it is, for a posted receive to find.

use methane_transport::{Header, Warmer};

use super::wire::Frame;
use super::{Engine, Need, Probed, State};
use crate::{Member, Pattern};

/// Is shown a message and its data under the device's lock, and says whether it has taken them.
pub trait Taker: FnMut(Probed, &[u8]) -> bool {}

impl<F: FnMut(Probed, &[u8]) -> bool> Taker for F {}

/// Whom to look to for a message that is not stored.
#[derive(Clone, Copy)]
pub(crate) struct Glance<'a> {
    pub from: Member<'a>,
    /// About how long the message is, if it is worth waiting for.
    pub awaited: Option<usize>,
    pub room: Warmer,
}

/// How often to look for a message that is about to come. This takes a few microseconds, in which
/// no other peer is served.
const LOOKS: u32 = 192;

impl Engine {
    /// Offers `taker` the message that a receive would match now. Says whether it was taken.
    #[inline(always)]
    pub fn take<'a>(
        &mut self,
        pattern: &Pattern,
        glance: impl FnOnce() -> Option<Glance<'a>>,
        mut taker: impl Taker,
    ) -> bool {
        if self.state.trouble.any {
            return false;
        }
        let taken = if !self.state.unexpected.is_empty()
            && let Some(taken) = self.state.take_stored(pattern, &mut taker)
        {
            taken
        } else if let Some(glance) = glance() {
            self.take_next(pattern, glance, taker)
        } else {
            false
        };
        if taken {
            self.answer();
        }
        taken
    }

    #[inline(always)]
    fn take_next(
        &mut self,
        pattern: &Pattern,
        Glance {
            from,
            awaited,
            room,
        }: Glance<'_>,
        mut taker: impl Taker,
    ) -> bool {
        if self.need() > Need::Never
            || self.state.posted.may_have(pattern.context())
            || !self.pace.may_peek()
        {
            return false;
        }
        let Some(id) = self.routes.get(from) else {
            return false;
        };
        let (peer, mut len) = (&mut self.state.peers[id], 0);
        let link = &mut self.links[peer.link];
        let looks = if awaited.is_some_and(|len| len <= link.longest_whole) {
            LOOKS
        } else {
            1
        };
        let mut offer = |header: &Header, data: &[u8]| {
            let (envelope, mark) = Frame::label_of(header);
            len = data.len();
            Frame::is_whole(header)
                && pattern.accepts(&envelope)
                && taker(
                    Probed {
                        envelope,
                        len,
                        mark,
                    },
                    data,
                )
        };
        let taken = link
            .transport()
            .peek(peer.endpoint, looks, &room, &mut offer);
        if taken {
            peer.received += 1;
            self.state.repay(id, len);
        }
        taken
    }
}

impl State {
    /// `None` if no stored message matches.
    #[inline(always)]
    fn take_stored(&mut self, pattern: &Pattern, taker: &mut impl Taker) -> Option<bool> {
        let message = self.unexpected.find(pattern)?;
        let (envelope, stored) = self.unexpected.get_mut(message);
        let (peer, mark, data) = (stored.peer, stored.mark, stored.data());
        let len = data.len();
        if stored.announcement.is_some()
            || !taker(
                Probed {
                    envelope,
                    len,
                    mark,
                },
                data,
            )
        {
            return Some(false);
        }
        self.unstore(message);
        self.repay(peer, len);
        Some(true)
    }
}
