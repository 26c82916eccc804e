//! Parcels: the short puts and accumulates of an epoch that is over before its target has posted.
//!
//! An origin that starts an epoch before a target on its node has posted does not wait. It keeps
//! the gate to that target shut, and packs accesses on the target's [porch](super::porch). If it
//! completes first too, the target does them as it posts. Otherwise, or once an access does not fit,
//! the origin waits for the post and starts them itself. So no access ever waits for a target that
//! has posted and left MPI.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use methane_datatype::{Buffer, Datatype};
use methane_device::{BiasedLock, cache};
use parking_lot::Mutex;

use super::access::{Action, Place};
use super::porch::{Opening, PLACES, Parcel};
use super::update::{Change, Update};
use super::wire::{Header, Kind, Parts};
use super::{Window, apart, list};
use crate::Result;

/// How many parcels in advance an origin fetches a place.
const LEAD: u8 = 4;

/// How long a target that has caught up with a run of parcels stays away from the door. Each visit
/// takes the line from the origin, which costs it as much as several parcels.
const BREATHER: Duration = Duration::from_nanos(300);

pub(super) struct Parcels {
    /// By seat, the number of the parcel that is being packed, if one is.
    packing: BiasedLock<Box<[Option<u8>]>>,
    /// Held by the thread that opens a gate, since only one may wait for a post.
    opening: Mutex<()>,
    is_allowed: AtomicBool,
    /// By seat.
    intakes: Box<[Intake]>,
}

/// How far a target has got with one mate's parcels. Its posts and waits never overlap.
#[derive(Default)]
struct Intake {
    taken: AtomicU8,
    /// How many it will have taken when it next goes to the door.
    due: AtomicU8,
    /// How many it found there last.
    found: AtomicU8,
    /// Whether the present epoch came as a parcel.
    is_over: AtomicBool,
}

impl Parcels {
    pub fn new(seats: usize, is_allowed: bool) -> Self {
        Self {
            packing: BiasedLock::new(vec![None; seats].into()),
            opening: Mutex::new(()),
            is_allowed: is_allowed.into(),
            intakes: (0..seats).map(|_| Intake::default()).collect(),
        }
    }

    /// Gives the number of the parcel for the mate in `seat`, which takes no more.
    #[inline(always)]
    fn seal(&self, seat: u32) -> Option<u8> {
        self.packing.lock()[seat as usize].take()
    }
}

/// The origin's side.
impl Window {
    /// Begins an empty parcel, if the target has not posted and has room for one.
    #[inline(always)]
    pub(super) fn begin_parcel(&self, rank: usize) -> Option<()> {
        let (core, is_allowed) = (&*self.core, self.parcels.is_allowed.load(Relaxed));
        let seat = core.peers[rank].mate.filter(|_| is_allowed)?.seat;
        let door = &core.hatches.between(core.own.seat, seat).door;
        let mut sign = door.sign();
        if !sign.has_room() {
            apart(move || core.expect(|| door.sign().has_room()));
            sign = door.sign();
        }
        if sign.is_posted() || !sign.has_room() {
            return None;
        }
        // SAFETY: the target has given the place back.
        unsafe { (*self.place_for(seat, sign.left)).len = 0 };
        self.parcels.packing.lock()[seat as usize] = Some(sign.left);
        Some(())
    }

    /// Adds an access to its target's parcel, if there is one and it fits.
    #[inline(always)]
    pub(super) fn pack(&self, action: Action, place: Place) -> Option<()> {
        let (seat, parts) = (self.core.peers[place.rank].mate?.seat, Parts::of(action));
        if parts.kind.is_answered() {
            return None;
        }
        let header = Header::plain(&parts, place)?;
        let packing = self.parcels.packing.lock();
        // SAFETY: the parcel has not been left, and the lock keeps other threads out.
        let parcel = unsafe { &mut *self.place_for(seat, packing[seat as usize]?) };
        let room = parcel.bytes.get_mut(parcel.len.into()..)?;
        parcel.len += list::write(room, header, &parts)? as u8;
        Some(())
    }

    /// Completes the epoch to a rank with a parcel, and says whether that could be done.
    #[inline(always)]
    pub(super) fn leave_parcel(&self, rank: usize) -> Result<bool> {
        let core = &*self.core;
        let sealed = |seat| Some((seat, self.parcels.seal(seat)?));
        let Some((seat, number)) = core.peers[rank].mate.and_then(|mate| sealed(mate.seat)) else {
            return Ok(false);
        };
        if !(core.hatches.between(core.own.seat, seat).door).leave_parcel() {
            return self.take_back(rank, seat, number).map(|()| false);
        }
        cache::prepare_write(self.place_for(seat, number.wrapping_add(LEAD)));
        Ok(true)
    }

    /// Lets the program load and store at `rank` as soon as an epoch has started. Later epochs wait
    /// for their targets as they start, and one that is open waits for this target now.
    pub(super) fn forgo_parcels(&self, rank: usize) -> Result<()> {
        self.parcels.is_allowed.store(false, Relaxed);
        self.open_gate(rank)
    }

    /// Fails unless an epoch is open to `rank`. If its gate is shut, this waits until it can be opened.
    #[inline(always)]
    pub(super) fn admit(&self, rank: usize) -> Result<()> {
        match self.epochs.is_open_to(rank) {
            true => Ok(()),
            false => apart(move || {
                self.open_gate(rank)?;
                self.epochs.check_access(rank)
            }),
        }
    }

    /// Opens the gate to `rank`, if it is shut for a parcel.
    fn open_gate(&self, rank: usize) -> Result<()> {
        let attempt = || (self.parcels.opening.try_lock()).map_or(Poll::Pending, Poll::Ready);
        let _opening = match attempt() {
            Poll::Ready(opening) => opening,
            Poll::Pending => self.core.device().watch_until(attempt),
        };
        if let Some(mate) = self.core.peers[rank].mate
            && let Some(number) = self.parcels.seal(mate.seat)
        {
            self.take_back(rank, mate.seat, number)?;
            self.epochs.open(rank);
        }
        Ok(())
    }

    /// Starts the accesses of a sealed parcel in the usual way, once its target has posted.
    fn take_back(&self, rank: usize, seat: u32, number: u8) -> Result<()> {
        self.await_target(rank)?;
        // SAFETY: it has not been left, and nothing more is packed.
        let parcel = unsafe { &*self.place_for(seat, number) };
        // SAFETY: data this short is copied before the call returns.
        accesses(parcel, rank)
            .try_for_each(|(action, place)| unsafe { self.perform(action, place) })
    }

    #[inline(always)]
    fn place_for(&self, seat: u32, number: u8) -> *mut Parcel {
        self.core.porches.place(self.core.own.seat, seat, number)
    }
}

/// The target's side.
impl Window {
    /// Does the accesses of a mate's next parcel, or posts to it if there is none.
    #[inline(always)]
    pub(super) fn open_door(&self, rank: usize, seat: u32) -> Result<()> {
        let (core, intake) = (&*self.core, &self.parcels.intakes[seat as usize]);
        let taken = intake.taken.load(Relaxed);
        if taken == intake.due.load(Relaxed) {
            match self.look_for_parcels(seat, intake) {
                Opening::Seen => return Ok(()),
                Opening::Unseen => return core.send_post(rank),
                Opening::Parcels(_) => {}
            }
        }
        intake.taken.store(taken.wrapping_add(1), Relaxed);
        intake.is_over.store(true, Relaxed);
        // SAFETY: the door has counted it, and its place has not been given back.
        let parcel = unsafe { &*core.porches.place(seat, core.own.seat, taken) };
        for (action, place) in accesses(parcel, self.rank()) {
            // Like a request, a parcel is not trusted.
            if let Some(memory) = core.checked_memory(place) {
                self.act(place.rank, action, memory)?;
            }
        }
        Ok(())
    }

    /// It claims at most half of a porch, so that the origin can fill the other half meanwhile.
    fn look_for_parcels(&self, seat: u32, intake: &Intake) -> Opening {
        let (core, taken) = (&*self.core, intake.taken.load(Relaxed));
        if (2..PLACES / 2).contains(&intake.found.load(Relaxed))
            && !core.device().node().is_crowded()
        {
            core.pause(BREATHER);
        }
        let opening = core.hatches.between(seat, core.own.seat).door.open(taken);
        let found = match opening {
            Opening::Parcels(count) => count.min(PLACES / 2),
            _ => 0,
        };
        for number in (0..found).map(|step| taken.wrapping_add(step)) {
            cache::prepare_read(core.porches.place(seat, core.own.seat, number));
        }
        intake.found.store(found, Relaxed);
        intake.due.store(taken.wrapping_add(found), Relaxed);
        opening
    }

    /// Whether the present epoch from a rank came as a parcel.
    #[inline(always)]
    pub(super) fn has_had_parcel(&self, rank: usize) -> bool {
        self.intake(rank).is_some_and(|it| it.is_over.load(Relaxed))
    }

    /// The same, as that epoch is closed.
    #[inline(always)]
    pub(super) fn forget_parcel(&self, rank: usize) -> bool {
        let has_had = self.has_had_parcel(rank);
        self.intake(rank)
            .inspect(|it| it.is_over.store(false, Relaxed));
        has_had
    }

    #[inline(always)]
    fn intake(&self, rank: usize) -> Option<&Intake> {
        Some(&self.parcels.intakes[self.core.peers[rank].mate?.seat as usize])
    }
}

/// The accesses in a parcel for `rank`.
#[inline(always)]
fn accesses(parcel: &Parcel, rank: usize) -> impl Iterator<Item = (Action<'_>, Place<'_>)> {
    list::entries(parcel.bytes.get(..parcel.len.into()).unwrap_or_default()).map_while(
        #[inline(always)]
        move |(header, data)| {
            let data = Buffer::from_bytes(data);
            let action = match header.kind {
                Kind::Put => Action::Put(data),
                _ => Action::Update(Update {
                    change: Change::Combine(header.op, data),
                    result: None,
                }),
            };
            Some((
                action,
                header.place(rank, Datatype::of(header.datatype.ok()?)),
            ))
        },
    )
}
