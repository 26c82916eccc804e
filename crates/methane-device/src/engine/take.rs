//! Taking a whole message that is at hand, which needs no request and no posting.
//!
//! It is at hand if it is stored, or if it is the next frame from its sender and no posted receive
//! could have a claim on it. Everything else is left as it is, for a posted receive to find.

use methane_transport::{Header, Peeked};

use super::wire::Frame;
use super::{Engine, Need, Probed};
use crate::matching::MessageId;
use crate::{Member, Pattern};

/// Is shown a message and its data under the device's lock, and says whether it has taken them.
pub type Taker<'a> = &'a mut dyn FnMut(&Probed, &[u8]) -> bool;

impl Engine {
    /// Offers `taker` the message that a receive would match now. Given a sender, it looks that
    /// many times for one to come.
    #[inline(always)]
    pub fn take(
        &mut self,
        pattern: &Pattern,
        from: Option<(Member<'_>, u32)>,
        taker: Taker,
    ) -> Peeked {
        if self.state.trouble.any {
            return Peeked::Left;
        }
        let unexpected = &mut self.state.unexpected;
        let stored = (!unexpected.is_empty()).then(|| unexpected.find(pattern));
        let taken = match (stored.flatten(), from) {
            (Some(message), _) => self.take_stored(message, taker),
            (None, Some((from, looks))) => self.take_next(pattern, from, looks, taker),
            (None, None) => Peeked::Left,
        };
        if taken == Peeked::Taken {
            self.answer();
        }
        taken
    }

    #[inline(always)]
    fn take_stored(&mut self, message: MessageId, taker: Taker) -> Peeked {
        let probed = self.state.describe(message);
        let (_, stored) = self.state.unexpected.get_mut(message);
        if stored.announcement.is_some() || !taker(&probed, stored.data()) {
            return Peeked::Left;
        }
        let peer = stored.peer;
        self.state.repay(peer, probed.len);
        self.state.unstore(message);
        Peeked::Taken
    }

    #[inline(always)]
    fn take_next(
        &mut self,
        pattern: &Pattern,
        from: Member<'_>,
        looks: u32,
        taker: Taker,
    ) -> Peeked {
        let is_free = self.need() == Need::Never && !self.state.posted.may_have(pattern.context());
        let Some(id) = self
            .routes
            .get(from)
            .filter(|_| is_free && self.pace.may_peek())
        else {
            return Peeked::Left;
        };
        let (peer, mut len) = (&mut self.state.peers[id], 0);
        let mut offer = |header: &Header, data: &[u8]| {
            let Some((envelope, mark)) = Frame::decode_whole(header) else {
                return false;
            };
            len = data.len();
            pattern.accepts(&envelope)
                && taker(
                    &Probed {
                        envelope,
                        len,
                        mark,
                    },
                    data,
                )
        };
        let peeked = self.links[peer.link]
            .transport()
            .peek(peer.endpoint, looks, &mut offer);
        if peeked == Peeked::Taken {
            peer.received += 1;
            self.state.repay(id, len);
        }
        peeked
    }
}
