//! The transport: a table of peers, numbered as the lifeline numbers them, and the poll.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use methane_transport::{
    Direct, Endpoint, Error, Header, Key, Limits, Netmod, ProcessId, Region, Sent, Sink, Sleep,
    Token, Transport, WorldId,
};

use crate::Options;
use crate::alarm::Alarm;
use crate::fabric::Fabric;
use crate::lifeline::{self, BREAKDOWN, Bulletin, News};
use crate::operation::{Operation, Operations};
use crate::packet::{Badge, FRAME, Prefix, Record};
use crate::peer::{End, Peer, State};
use crate::receipts::FIRST_ENQUIRY;

/// A poll spends a system call on a quiet lifeline no more often than this.
const CHECK_GAP: Duration = Duration::from_micros(50);

/// The longest sleep while there is work for which the provider will give no wake-up.
const NAP: Duration = Duration::from_millis(1);

/// A [`Netmod`] over libfabric.
pub struct Ofi {
    lifeline: Box<dyn Netmod>,
    /// Before `operations`, since they hold registrations.
    peers: Vec<Option<Peer>>,
    operations: Operations,
    /// The peers with work in hand, which each poll visits.
    listed: Vec<usize>,
    card: Vec<u8>,
    alarm: Alarm,
    /// When the lifeline was last found quiet, unless news is expected.
    quiet_at: Option<Instant>,
    /// The world whose processes share this one's fate, if transfers can be made at all.
    ///
    /// They are made only with those. The one way to take a buffer back from a lost peer's transfer
    /// is to stop the fabric, which loses every other peer too.
    transfers_within: Option<WorldId>,
}

impl Ofi {
    /// Opens an endpoint for `process` on the best fabric that `options` allow.
    ///
    /// `lifeline` must be unused, take frames of 8 KiB and report [`Sink::closed`], as the TCP
    /// netmod does.
    pub fn open(
        process: ProcessId,
        lifeline: Box<dyn Netmod>,
        options: &Options,
    ) -> Result<Self, Error> {
        let fabric = Fabric::open(options)?;
        let alarm =
            Alarm::new(lifeline.wake_handle()).map_err(Error::during("make an epoll set"))?;
        Ok(Self {
            lifeline,
            peers: Vec::new(),
            transfers_within: (fabric.can_stop_transfers && !options.outlives_peers)
                .then_some(process.world),
            card: lifeline::card(&fabric)?,
            operations: Operations::new(fabric)?,
            listed: Vec::new(),
            alarm,
            quiet_at: None,
        })
    }

    /// The provider in use, such as `verbs;ofi_rxm`.
    pub fn provider(&self) -> &str {
        &self.operations.fabric.provider
    }

    fn add_peer(&mut self, endpoint: Endpoint, process: ProcessId) -> &mut Peer {
        let (slot, style) = (endpoint.index(), self.operations.fabric.style);
        (self.peers).resize_with(self.peers.len().max(slot + 1), || None);
        self.peers[slot].get_or_insert_with(|| Peer::new(process, endpoint, style))
    }

    /// A peer, which the next poll will visit.
    fn touch(&mut self, slot: usize) -> Option<(&mut Peer, &mut Operations)> {
        let peer = self.peers.get_mut(slot)?.as_mut()?;
        if !std::mem::replace(&mut peer.listed, true) {
            self.listed.push(slot);
        }
        Some((peer, &mut self.operations))
    }

    fn wearer(&mut self, badge: Badge) -> Option<(&mut Peer, &mut Operations)> {
        let slot = usize::try_from(badge.endpoint).ok()?;
        let genuine = self.peers.get(slot)?.as_ref()?.outbox.badge == badge;
        self.touch(slot).filter(|_| genuine)
    }

    fn running(&mut self, endpoint: Endpoint) -> Option<(&mut Peer, &mut Operations)> {
        self.touch(endpoint.index()).filter(|it| it.0.is_running())
    }

    /// A running peer with which transfers may be made.
    fn partner(&mut self, endpoint: Endpoint) -> Option<(&mut Peer, &mut Operations)> {
        let world = self.transfers_within?;
        self.running(endpoint)
            .filter(|it| it.0.process.world == world)
    }

    fn listed_peers(&self) -> impl Iterator<Item = &Peer> {
        self.listed.iter().flat_map(|&slot| &self.peers[slot])
    }

    fn introduce(&mut self, to: Endpoint) {
        if let Some(peer) = self.peers[to.index()].as_mut().filter(|it| !it.introduced) {
            let header = lifeline::introduction(peer.outbox.badge);
            peer.introduced = self.lifeline.try_send(to, &header, &self.card) != Sent::Busy;
            self.quiet_at = None;
        }
    }

    fn check_lifeline(&mut self, sink: &mut dyn Sink) -> bool {
        let mut bulletin = Bulletin::default();
        let moved = self.lifeline.poll(&mut bulletin);
        self.quiet_at = (!moved).then(Instant::now);
        for (endpoint, news) in bulletin.0 {
            match (news, self.touch(endpoint.index())) {
                (News::Connected(process), _) => _ = self.add_peer(endpoint, process),
                (News::Copy(packet), Some((peer, _))) => peer.receive_copy(sink, &packet),
                (News::Closed, Some((peer, _))) => peer.left(None),
                (News::Lost(cause), Some((peer, _))) => peer.left(Some(cause)),
                (News::Introduced(badge, card), Some((peer, Operations { fabric, .. }))) => {
                    let name = lifeline::read_card(&card, fabric);
                    match name.and_then(|name| fabric.insert(name)) {
                        Ok(place) => peer.outbox.route = Some((place, badge)),
                        Err(error) => peer.left(Some(error)),
                    }
                    self.introduce(endpoint);
                }
                (_, None) => {}
            }
        }
        moved
    }

    /// Returns whether it concerned a peer. What strangers send is not progress.
    fn finish(
        &mut self,
        sink: &mut dyn Sink,
        mut done: Operation,
        result: Result<usize, Error>,
    ) -> bool {
        if let Some(owner) = done.owner {
            if let Some((peer, operations)) = self.wearer(owner) {
                peer.finished(operations, sink, done, result);
            }
            return true;
        }
        let packet = done.bytes().get(..result.unwrap_or(0)).unwrap_or_default();
        let delivered = Prefix::read(packet).and_then(|(prefix, _)| {
            let (peer, _) = self.wearer(prefix.badge)?;
            peer.receive(sink, prefix.sequence, packet);
            Some(())
        });
        self.operations.recycle(done);
        delivered.is_some()
    }

    /// Sends what the listed peers have been holding, so that it does not wait for arrivals.
    fn transmit(&mut self, now: Instant) -> bool {
        let mut moved = false;
        for &slot in &self.listed {
            if let Some(peer) = &mut self.peers[slot] {
                moved |= peer.transmit(&mut self.operations, now);
            }
        }
        moved
    }

    /// Serves the listed peers, and drops from the list those that have no more to do.
    fn serve_listed(&mut self, sink: &mut dyn Sink, quiet: bool, now: Instant) -> bool {
        let (mut moved, mut must_stop) = (false, false);
        self.listed.retain(|&slot| {
            let Some(peer) = &mut self.peers[slot] else {
                return false;
            };
            moved |= peer.transmit(&mut self.operations, now);
            peer.mind_gaps(quiet, now);
            let end = peer.end(&mut self.operations, sink, quiet);
            must_stop |= end == End::NeedsStop;
            if end == End::Reported {
                moved = true;
                if matches!(peer.state, State::Lost) {
                    // If it still lives, it must not wait for this process.
                    _ = self.lifeline.try_send(peer.endpoint(), &BREAKDOWN, &[]);
                    self.operations.add_receive();
                }
            }
            if peer.is_gone() && !peer.in_use {
                if let Some((place, _)) = peer.outbox.route.filter(|_| peer.outbox.under_way == 0) {
                    self.operations.fabric.remove(place);
                }
                self.lifeline.disconnect(peer.endpoint());
                self.peers[slot] = None;
                return false;
            }
            peer.listed = peer.is_busy();
            peer.listed
        });
        if must_stop {
            self.stop();
        }
        moved
    }

    /// Gives up the fabric, and so every peer.
    #[cold]
    fn stop(&mut self) {
        tracing::warn!("closing the fabric, since a lost peer's transfer has not ended");
        for slot in 0..self.peers.len() {
            if let Some((peer, _)) = self.touch(slot) {
                peer.prepare_to_stop();
            }
        }
        self.operations.stop();
        // Its buffers can neither be given back nor be waited for.
        assert!(
            self.operations.fabric.is_stopped(),
            "the provider {} refuses to close its endpoint",
            self.provider()
        );
    }
}

impl Transport for Ofi {
    fn name(&self) -> &'static str {
        "ofi"
    }

    fn address(&self) -> Vec<u8> {
        self.lifeline.address()
    }

    fn limits(&self) -> Limits {
        let style = self.operations.fabric.style;
        Limits {
            frame: style.longest_frame(),
            fragment: style.longest_frame(),
            eager: style.longest_eager,
        }
    }

    fn connect(&mut self, process: ProcessId, address: &[u8]) -> Result<Endpoint, Error> {
        let endpoint = self.lifeline.connect(process, address)?;
        let peer = self.add_peer(endpoint, process);
        if matches!(peer.state, State::Lost) && !peer.in_use {
            return Err(Error::PeerLost);
        }
        peer.in_use = true;
        Ok(endpoint)
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        let style = self.operations.fabric.style;
        assert!(len <= style.longest_frame(), "a frame is too long");
        let Some((peer, operations)) = self.running(to) else {
            fill(&mut vec![0; len]);
            return Sent::Done;
        };
        let frame = Record::new(FRAME, header, len);
        if !peer.outbox.has_room(style, frame) {
            self.introduce(to);
            return Sent::Busy;
        }
        peer.send(operations, frame, fill)
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.operations.polls += 1;
        let now = Instant::now();
        let (mut moved, mut quiet, mut may_ask) = (self.transmit(now), true, true);
        while let Some((done, result)) = self.operations.finished(&mut may_ask) {
            moved |= self.finish(sink, done, result);
            quiet = false;
        }
        // The answer to a lone packet should not wait while its receive is posted again.
        if quiet {
            self.operations.post_receives();
        } else {
            self.operations.post_receives_if_short();
        }
        if self.quiet_at.is_none_or(|at| now >= at + CHECK_GAP) {
            moved |= self.check_lifeline(sink);
        }
        self.serve_listed(sink, quiet, now) | moved
    }

    fn has_pending_work(&self) -> bool {
        self.listed_peers().any(Peer::has_pending_work) || self.lifeline.has_pending_work()
    }

    fn is_holding(&self) -> bool {
        self.listed_peers().any(Peer::is_holding) || self.lifeline.is_holding()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        Some(self.alarm.handle())
    }

    fn begin_sleep(&mut self) -> Sleep {
        let fabric = &self.operations.fabric;
        // Once the fabric is stopped, nothing would quieten its handle.
        let is_watched = fabric.is_stopped()
            || (fabric.wake_handle()).is_some_and(|handle| self.alarm.watch(handle).is_ok());
        let must_nap = !is_watched
            || (self.listed_peers()).any(|peer| peer.outbox.under_way > 0 && peer.is_running())
            || (self.listed_peers()).any(Peer::needs_polls);
        let is_ready =
            |peer: &Peer| peer.is_running() && (peer.outbox.is_holding() || peer.has_requests());
        match self.lifeline.begin_sleep() {
            Sleep::No => Sleep::No,
            _ if self.listed_peers().any(is_ready) || !fabric.may_sleep() => Sleep::No,
            _ if must_nap => Sleep::AtMost(NAP),
            Sleep::UntilWoken if self.listed_peers().any(|it| it.outbox.awaits_receipts()) => {
                Sleep::AtMost(FIRST_ENQUIRY)
            }
            sleep => sleep,
        }
    }

    fn end_sleep(&mut self) {
        if let Some(handle) = self.operations.fabric.wake_handle() {
            self.alarm.ignore(handle);
        }
        self.lifeline.end_sleep();
        self.quiet_at = None;
    }

    /// The route and the lifeline are kept until the peer exits, so that late packets find them.
    fn disconnect(&mut self, endpoint: Endpoint) {
        if let Some((peer, _)) = self.touch(endpoint.index()) {
            peer.in_use = false;
        }
    }

    fn close(&mut self) {
        let copies = self.peers.iter().flatten().flat_map(Peer::copies);
        lifeline::leave(&mut *self.lifeline, copies);
    }

    fn direct(&mut self) -> Option<&mut dyn Direct> {
        self.transfers_within.is_some().then_some(self)
    }
}

impl Netmod for Ofi {
    fn backlog(&self) -> usize {
        self.lifeline.backlog()
    }
}

impl Direct for Ofi {
    unsafe fn expose(&mut self, peer: Endpoint, source: Region, token: Token) -> Option<Key> {
        let (peer, operations) = self.partner(peer)?;
        peer.expose(&operations.fabric, source, token)
    }

    fn withdraw(&mut self, peer: Endpoint, key: Key) {
        if let Some((peer, _)) = self.touch(peer.index()) {
            peer.loans.withdraw(key.0[0]);
        }
    }

    unsafe fn fetch(&mut self, peer: Endpoint, key: Key, target: Region, token: Token) -> bool {
        let partner = self.partner(peer);
        partner.is_some_and(|(it, operations)| it.fetch(operations, key, target, token))
    }
}
