//! Taking a whole message that is at hand, which needs no request and no posting.
//!
//! It is at hand if it is stored, or if it is the next frame from its sender and no posted receive
//! could have a claim on it. Everything else is left as it is, for a posted receive to find.

use methane_transport::Header;

use super::wire::Frame;
use super::{Engine, Need, Probed};
use crate::matching::MessageId;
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
}

/// How often to look for a message that is about to come. This takes a few microseconds, in which
/// no other peer is served.
const LOOKS: u32 = 4096;

impl Engine {
    /// Offers `taker` the message that a receive would match now. Says whether it was taken.
    #[inline(always)]
    pub fn take(
        &mut self,
        pattern: &Pattern,
        glance: Option<Glance<'_>>,
        taker: impl Taker,
    ) -> bool {
        if self.state.trouble.any {
            return false;
        }
        let unexpected = &mut self.state.unexpected;
        let stored = (!unexpected.is_empty()).then(|| unexpected.find(pattern));
        let taken = match (stored.flatten(), glance) {
            (Some(message), _) => self.take_stored(message, taker),
            (None, Some(glance)) => self.take_next(pattern, glance, taker),
            (None, None) => false,
        };
        if taken {
            self.answer();
        }
        taken
    }

    #[inline(always)]
    fn take_stored(&mut self, message: MessageId, mut taker: impl Taker) -> bool {
        let probed = self.state.describe(message);
        let (_, stored) = self.state.unexpected.get_mut(message);
        if stored.announcement.is_some() || !taker(probed, stored.data()) {
            return false;
        }
        let peer = stored.peer;
        self.state.repay(peer, probed.len);
        self.state.unstore(message);
        true
    }

    #[inline(always)]
    fn take_next(
        &mut self,
        pattern: &Pattern,
        Glance { from, awaited }: Glance<'_>,
        mut taker: impl Taker,
    ) -> bool {
        let is_free = self.need() == Need::Never && !self.state.posted.may_have(pattern.context());
        let Some(id) = self
            .routes
            .get(from)
            .filter(|_| is_free && self.pace.may_peek())
        else {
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
            let Some((envelope, mark)) = Frame::decode_whole(header) else {
                return false;
            };
            len = data.len();
            pattern.accepts(&envelope)
                && taker(
                    Probed {
                        envelope,
                        len,
                        mark,
                    },
                    data,
                )
        };
        let taken = link.transport().peek(peer.endpoint, looks, &mut offer);
        if taken {
            peer.received += 1;
            self.state.repay(id, len);
        }
        taken
    }
}
