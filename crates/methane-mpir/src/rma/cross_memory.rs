//! Access to a mate's private memory through the kernel, for when it would not see a request soon.
//!
//! A target that is polling serves a small request in less time than the system call takes, and
//! shares the copying of a large one. One that computes would keep the origin waiting for its helper
//! thread.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined, Scratch};
use methane_device::{NodeMemory, PeerMemory, PeerRegion, Presence, Region};

use super::access::{Action, Place};
use super::kernel_list::Remote;
use super::update::Update;
use super::wire::{INLINE, Kind};
use super::{Core, Window, apart};
use crate::{Error, Result, error};

/// A sleeping target is woken once in this many flushes, in case the accesses keep coming.
const TICKS_PER_WAKING: u32 = 64;

/// A target shows this many changes of presence for one asking. So an idle window costs a wait nothing.
const CHANGES_PER_ASKING: u32 = 256;

/// A target with this many requests unserved is given no more long ones.
const LONG_BACKLOG: u64 = 8;

/// So many short copies through the kernel take as long as a turn on a crowded core.
const BURST: u32 = 2;

/// The way into another process, which is tried on first need.
pub(super) struct CrossMemory {
    node_memory: Arc<dyn NodeMemory>,
    ticket: Vec<u8>,
    /// Where the window starts in that process.
    address: usize,
    attached: OnceLock<Option<Box<dyn PeerMemory>>>,
    /// An epoch's number, and its short accesses to that process. Threads may race on these hints.
    epoch: AtomicU32,
    accesses: AtomicU32,
}

impl CrossMemory {
    pub fn new(node_memory: Arc<dyn NodeMemory>, ticket: Vec<u8>, address: usize) -> Self {
        Self {
            node_memory,
            ticket,
            address,
            attached: OnceLock::new(),
            epoch: 0.into(),
            accesses: 0.into(),
        }
    }

    fn memory(&self) -> Option<&dyn PeerMemory> {
        let attach = || self.node_memory.attach(&self.ticket);
        self.attached.get_or_init(attach).as_deref()
    }

    /// Counts an access, and gives how many of its epoch came before it.
    fn count_in(&self, epoch: u32) -> u32 {
        if self.epoch.swap(epoch, Ordering::Relaxed) != epoch {
            self.accesses.store(0, Ordering::Relaxed);
        }
        self.accesses.fetch_add(1, Ordering::Relaxed)
    }
}

/// Contiguous bytes of a mate's window.
struct Stretch<'a> {
    memory: &'a dyn PeerMemory,
    address: usize,
    place: Place<'a>,
}

impl Core {
    /// A mate's window, for the kernel to copy. A process's memory can outlast the news of its death,
    /// and no access may succeed after that.
    pub(super) fn remote(&self, rank: usize) -> Option<Remote<'_>> {
        let cross = self.peers[rank].cross_memory.as_ref()?;
        let (memory, base) = (cross.memory()?, cross.address);
        (!self.is_lost(rank)).then_some(Remote { memory, base })
    }

    /// For a while, tells the mates whether this process is polling, if one of them has asked.
    pub(super) fn show_presence(&self) {
        let control = self.own.control;
        if !control.begin_showing() {
            return;
        }
        let (arena, mut changes) = (Arc::downgrade(&self.arena), 0..CHANGES_PER_ASKING);
        self.device().show_presence(Box::new(move |presence| {
            let Some(_mapped) = arena.upgrade() else {
                return false;
            };
            let goes_on = changes.next().is_some();
            match goes_on {
                true => control.set_presence(presence),
                false => control.end_showing(),
            }
            goes_on
        }));
    }
}

impl Window {
    /// Sees to an access, unless a request is the better route. It is complete at once if `tracked`.
    ///
    /// # Safety
    /// The action's buffers stay valid until it is complete.
    #[inline(always)]
    pub(super) unsafe fn copy_across(
        &self,
        action: Action,
        place: Place,
        tracked: bool,
    ) -> Option<Result<()>> {
        let peer = &self.core.peers[place.rank];
        let (cross, control) = (peer.cross_memory.as_ref()?, peer.mate?.control);
        if self.epochs.is_passive() && control.ask_for_presence() {
            self.core.origin.order(&self.core, place.rank, Kind::Nudge);
        }
        let is_due = self.ticks.count().is_multiple_of(TICKS_PER_WAKING);
        // In any other epoch the target comes to wait for the origin.
        let will_serve = !self.epochs.is_passive()
            || control.is(Presence::Polling)
            || is_due && control.is(Presence::Asleep);
        let (rank, seat) = (place.rank, self.core.own.seat);
        let origin = &self.core.origin;
        let backlog = move || origin.sent(rank).saturating_sub(control.served(seat));
        let is_long = place.len() > INLINE;
        let keeps_up = || !is_long || backlog() < LONG_BACKLOG;
        // In a crowd a request costs its target a turn, but a burst of them costs no more. A long update
        // is worth one too, since the kernel would have to copy it both ways.
        let is_worth_a_turn = || match is_long {
            _ if self.epochs.is_passive() => false,
            true => matches!(action, Action::Update(_)),
            false => cross.count_in(self.epochs.number()) >= BURST,
        };
        if will_serve
            && keeps_up()
            && (!self.core.device().node().is_crowded() || is_worth_a_turn())
            || !place.datatype.is_contiguous(place.count)
        {
            return None;
        }
        let may_wait = !is_long && !tracked && cross.memory().is_some();
        // SAFETY: the caller's promise.
        let defer = move || unsafe { self.core.origin.defer(&self.core, action, place) };
        if may_wait && apart(defer).is_some() {
            return Some(Ok(()));
        }
        apart(move || {
            if let Some(result) = self.offer(action, place) {
                return Some(result);
            }
            let Remote { memory, base } = self.core.remote(place.rank)?;
            let stretch = Stretch {
                memory,
                address: base + place.first() as usize,
                place,
            };
            self.copy_through(&stretch, action)
        })
    }

    fn copy_through(&self, stretch: &Stretch, action: Action) -> Option<Result<()>> {
        let rank = stretch.place.rank;
        // If the kernel refuses a plain copy, a request finds out why.
        match action {
            Action::Put(data) => stretch.write(data).map(Ok),
            Action::Get(room) => stretch.read(room).map(Ok),
            Action::Update(_) if !self.core.origin.make_way(&self.core, rank) => None,
            Action::Update(update) => self.update_across(stretch, &update),
        }
    }

    fn update_across(&self, stretch: &Stretch, update: &Update) -> Option<Result<()>> {
        let Place {
            rank,
            count,
            datatype,
            ..
        } = stretch.place;
        let copy = Scratch::new(count, datatype).ok()?;
        let _claim = match self.core.insist(|| self.core.try_claim(rank)) {
            Ok(claim) => claim,
            Err(error) => return Some(Err(error)),
        };
        stretch.read(copy.buffer())?;
        // Bytes that the update leaves alone are not its to write, if another rank puts to them.
        let changed @ 1.. = update.apply(copy.buffer()) else {
            return Some(Ok(()));
        };
        let bytes = Datatype::of(Predefined::Byte);
        let written = stretch.write(copy.buffer().as_buffer().view(changed, bytes).ok()?);
        Some(written.ok_or_else(|| lost_in_update(rank)))
    }
}

pub(super) fn lost_in_update(rank: usize) -> Error {
    error!(
        ProcFailed,
        "the memory of rank {rank} has gone during an update"
    )
}

impl Stretch<'_> {
    fn region(&self, len: usize) -> [PeerRegion; 1] {
        let address = self.address;
        [PeerRegion { address, len }]
    }

    fn read(&self, room: BufferMut) -> Option<()> {
        let (start, len) = (room.contiguous()?, self.place.len());
        // SAFETY: the access has checked that the room is no shorter, and it is the access's own.
        unsafe {
            self.memory
                .read(&self.region(len), &[Region { start, len }])
        }
        .ok()
    }

    fn write(&self, data: Buffer) -> Option<()> {
        let (start, len) = (data.contiguous()?.cast_mut(), data.len());
        // SAFETY: the access has checked that the data fits the place, which lies in the window.
        unsafe {
            self.memory
                .write(&[Region { start, len }], &self.region(len))
        }
        .ok()
    }
}
