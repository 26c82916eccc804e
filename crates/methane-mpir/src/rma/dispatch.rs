//! What an origin does under its lock: it turns accesses into errands and requests, and asks for what
//! will show them complete.

use std::time::Duration;

use methane_datatype::{Buffer, Datatype};
use methane_device::SendOptions;

use super::access::Place;
use super::errand::Errand;
use super::hatch::TRAYS;
use super::origin::Extent;
use super::route::{Awaited, Route};
use super::wire::{Header, IN_ORDER, INLINE_DATATYPE, Kind, Parts};
use super::{Core, apart};
use crate::Plane;

/// How many times a flush looks for the answer to an errand before it settles into a wait.
const LOOKS: u32 = 64;

/// No answer to an errand comes sooner than this. A look before then would take the hatch from the
/// target while it is at work, and add a third to the round trip.
const HEAD_START: Duration = Duration::from_nanos(60);

pub(super) struct Dispatch {
    pub routes: Box<[Route]>,
    /// The ranks whose routes may have anything to complete or report.
    pub active: Vec<usize>,
    /// Whether the device knows that there may be batches.
    pub is_hoarding: bool,
    /// Room in which to put a request together.
    draft: Vec<u8>,
    /// A derived datatype and its encoding, since programs tend to use one many times.
    last_datatype: Option<(Datatype, Vec<u8>)>,
    /// The rank whose errand last had each tray, and the tray whose turn it is.
    tray_users: [usize; TRAYS],
    next_tray: usize,
    /// Whether an errand has been left since the last flush that waited for one.
    has_new_errand: bool,
}

impl Dispatch {
    pub fn new(ranks: usize) -> Self {
        Self {
            routes: (0..ranks).map(|_| Route::default()).collect(),
            active: Vec::new(),
            is_hoarding: false,
            draft: Vec::new(),
            last_datatype: None,
            tray_users: [0; TRAYS],
            next_tray: 0,
            has_new_errand: false,
        }
    }

    pub fn order(&mut self, core: &Core, rank: usize, kind: Kind) {
        // SAFETY: no buffer holds any bytes.
        unsafe { self.request(core, rank, Header::bare(kind), &[], Parts::bare(kind)) }
    }

    /// Leaves an errand, if the target is a mate with a core of its own and has nothing else to do
    /// for this origin. If it is not watching, it is told to if the caller `may_nudge`.
    ///
    /// # Safety
    /// The room stays valid until the access is complete.
    #[inline(always)]
    pub unsafe fn leave_errand(
        &mut self,
        core: &Core,
        parts: &Parts,
        place: Place,
        may_nudge: bool,
    ) -> Option<()> {
        let rank = place.rank;
        let seat = core.peers[rank].mate?.seat;
        if core.device().node().is_crowded() || !self.routes[rank].is_complete(Extent::Remote) {
            return None;
        }
        let header = Header::plain(parts, place)?;
        // SAFETY: the route has no errand, and the caller vouches for the room.
        let errand = unsafe { Errand::leave(core, seat, header, parts, || self.take_tray(rank)) }?;
        let is_watched = errand.is_watched;
        self.activate(rank).errand = Some(errand);
        self.has_new_errand = true;
        if !is_watched && may_nudge {
            self.order(core, rank, Kind::Nudge);
        }
        Some(())
    }

    /// Waits for as long as a target that is watching takes to answer an errand.
    #[inline(always)]
    pub fn expect_answer(&mut self, core: &Core, rank: usize, extent: Extent) {
        let route = &self.routes[rank];
        if !route.awaits_errand(extent) || !route.errand.as_ref().is_some_and(|it| it.is_watched) {
            return;
        }
        self.give_head_start(core);
        let route = &mut self.routes[rank];
        core.glance(
            LOOKS,
            #[inline(always)]
            || route.collect(core, rank).is_ready(),
        );
    }

    /// Whether the accesses to a rank have got that far, once it has had a moment for any batch.
    #[inline(always)]
    pub fn completes_soon(&mut self, core: &Core, rank: usize, extent: Extent) -> bool {
        self.routes[rank].is_complete(extent)
            || apart(move || {
                self.expect_answer(core, rank, extent);
                self.routes[rank].retire(core, rank);
                self.routes[rank].is_complete(extent)
            })
    }

    #[inline(always)]
    pub fn give_head_start(&mut self, core: &Core) {
        if std::mem::take(&mut self.has_new_errand) {
            core.pause(HEAD_START);
        }
    }

    fn take_tray(&mut self, rank: usize) -> Option<usize> {
        let is_free = |&tray: &usize| {
            let errand = self.routes[self.tray_users[tray]].errand.as_ref();
            errand.is_none_or(|errand| errand.tray != Some(tray))
        };
        let mut in_turn = (0..TRAYS).map(|step| (self.next_tray + step) % TRAYS);
        let tray = in_turn.find(is_free)?;
        (self.tray_users[tray], self.next_tray) = (rank, tray + 1);
        Some(tray)
    }

    #[inline(always)]
    pub fn activate(&mut self, rank: usize) -> &mut Route {
        let route = &mut self.routes[rank];
        if !std::mem::replace(&mut route.is_active, true) {
            self.active.push(rank);
        }
        route
    }

    /// Sends the request for an access, and then whatever is too long to go in it.
    ///
    /// # Safety
    /// The buffers stay valid until the access is complete.
    pub unsafe fn send(&mut self, core: &Core, parts: Parts, place: Place) {
        let (rank, mut encoding) = (place.rank, None);
        let mut header = Header::plain(&parts, place).unwrap_or_else(|| {
            let len = encoding.insert(self.encode(place.datatype)).len();
            parts.header(place.offset, place.count, Err(len))
        });
        if core.peers[rank].mate.is_none() {
            self.routes[rank].spare_messages(&mut header, parts.data_len());
        }
        let inline = encoding.take_if(|it| it.len() <= INLINE_DATATYPE);
        let datatype = inline.as_deref().unwrap_or_default();
        // SAFETY: the caller's promise.
        unsafe { self.request(core, rank, header, datatype, parts) };
        if let Some(bytes) = inline {
            self.last_datatype = Some((place.datatype.clone(), bytes));
        }

        let (route, payloads) = (&mut self.routes[rank], core.comm.channel(Plane::Payloads));
        let options = SendOptions::default();
        if let Some(encoding) = encoding {
            let transfer = payloads.send(rank, IN_ORDER, Buffer::from_bytes(&encoding), options);
            // SAFETY: the route keeps the encoding for as long as the transfer.
            if let Some(id) = unsafe { route.start(transfer) } {
                route.keep(id, encoding);
            }
        }
        if header.is_apart {
            let transfer = payloads.send(rank, IN_ORDER, parts.data[0], options);
            // SAFETY: the caller's promise.
            if let Some(id) = unsafe { route.start(transfer) } {
                route.keep(id, Vec::new());
            }
        }
    }

    fn encode(&mut self, datatype: &Datatype) -> Vec<u8> {
        let is_same = |(last, _): &mut (Datatype, _)| last.identity() == datatype.identity();
        (self.last_datatype.take_if(is_same)).map_or_else(|| datatype.encode(), |(_, known)| known)
    }

    /// Sends a request, with a short encoded `datatype` and any data that is not apart. The receive
    /// for any reply is posted first.
    ///
    /// # Safety
    /// The room stays valid until the reply has been retired.
    unsafe fn request(
        &mut self,
        core: &Core,
        rank: usize,
        header: Header,
        datatype: &[u8],
        parts: Parts,
    ) {
        let (tag, start) = header.encode();
        self.draft.clear();
        self.draft.extend_from_slice(&start);
        self.draft.extend_from_slice(datatype);
        if !header.is_apart {
            let before = self.draft.len();
            self.draft.resize(before + parts.data_len(), 0);
            parts.pack(&mut self.draft[before..]);
        }

        self.activate(rank);
        let route = &mut self.routes[rank];
        route.sent += 1;
        route.is_unconfirmed |=
            matches!(header.kind, Kind::Put | Kind::Accumulate | Kind::WriteList);
        if header.is_answered() {
            // A mate's refusals show in its tally, and not in its replies.
            route.is_unconfirmed &= core.peers[rank].mate.is_some();
            let replies = core.comm.channel(Plane::Replies);
            let reply = replies.receive(Some(rank), Some(IN_ORDER), parts.room, 0);
            // SAFETY: the caller's promise.
            match unsafe { route.start(reply) } {
                receipt if header.wants_receipt => route.receipt = receipt,
                Some(id) => route.keep(id, Vec::new()),
                None => {}
            }
        }
        let (requests, draft) = (core.comm.channel(Plane::Requests), &mut self.draft);
        let request = requests.send(rank, tag, Buffer::from_bytes(draft), SendOptions::default());
        // SAFETY: the route keeps the draft for as long as the transfer.
        if let Some(id) = unsafe { route.start(request) } {
            route.keep(id, std::mem::take(draft));
        }
    }

    /// Asks for what is needed to know that the accesses so far are complete, but for any in a batch,
    /// and gives the goal.
    pub fn begin_flush(&mut self, core: &Core, rank: usize, extent: Extent) -> u64 {
        let route = &mut self.routes[rank];
        if route.awaits_errand(extent) {
            route.awaited.push_back(Awaited::Errand);
        }
        if extent == Extent::Remote {
            let is_unconfirmed = std::mem::take(&mut route.is_unconfirmed);
            match core.peers[rank].mate {
                Some(_) if is_unconfirmed => route.awaited.push_back(Awaited::Served(route.sent)),
                Some(_) => {}
                None => self.flush_stranger(core, rank, is_unconfirmed),
            }
        }
        self.routes[rank].end()
    }

    /// If one request is all that is flushed, the next will probably be alone too. That one then
    /// asks for a receipt, in place of a second message.
    fn flush_stranger(&mut self, core: &Core, rank: usize, is_unconfirmed: bool) {
        let route = &mut self.routes[rank];
        if let Some(receipt) = route.receipt.take() {
            route.keep(receipt, Vec::new());
        }
        route.is_flushed_singly = route.sent == route.flushed + 1;
        route.flushed = route.sent + u64::from(is_unconfirmed);
        if is_unconfirmed {
            self.order(core, rank, Kind::Flush);
        }
    }
}
