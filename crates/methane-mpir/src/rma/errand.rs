//! Errands: short accesses that an origin leaves in a [hatch](super::hatch) rather than sends.
//!
//! A hatch holds one, so they are for an access that is soon flushed; or for a whole
//! [batch](super::batch). They stay in order with requests, since an errand is left only when none is
//! outstanding, and a server empties the hatch before each. A target that is not watching is sent a
//! nudge, and then watches for a while, unless the errand is an [offer](super::offer) in place of a
//! system call.

use std::slice;
use std::sync::Arc;
use std::task::Poll;

use methane_datatype::{BufferMut, Datatype, Predefined};
use methane_device::{Region, Vigil, cache};

use super::hatch::{Found, Hatch, Note, SHELF, TRAY};
use super::update::Update;
use super::wire::{self, Header, Kind, Parts};
use super::{Core, list};
use crate::Result;

/// An errand whose answer the origin has not collected.
pub(super) struct Errand {
    /// The target's seat.
    seat: u32,
    pub tray: Option<usize>,
    /// Whether the target was watching, and so will answer soon.
    pub is_watched: bool,
    /// Where the results will be, and where they are to go.
    results: Region,
    room: Region,
}

impl Errand {
    /// Leaves an errand with the mate in `seat`, if the access fits in one. `find_tray` gives a
    /// tray that no other errand is using.
    ///
    /// # Safety
    /// The last errand for that mate has been collected, and the room stays valid until this one is.
    #[inline(always)]
    pub unsafe fn leave(
        core: &Core,
        seat: u32,
        header: Header,
        parts: &Parts,
        find_tray: impl FnOnce() -> Option<usize>,
    ) -> Option<Self> {
        let len = parts.data_len();
        let room = Region {
            start: parts.room.contiguous()?,
            len: match parts.kind.is_answered() {
                true => header.count * Datatype::of(header.datatype.ok()?).size(),
                false => 0,
            },
        };
        let note = Note::of(header, len)?;
        let own = core.own.seat;
        let tray = match len + room.len {
            0..=SHELF => None,
            total if total <= TRAY => Some(find_tray()?),
            _ => return None,
        };
        let hatch = core.hatches.between(own, seat);
        let area = tray.map_or(hatch.shelf(), |index| core.hatches.tray(own, index));
        // SAFETY: the area is long enough, and it is the origin's until the note is left.
        parts.pack(unsafe { slice::from_raw_parts_mut(area.start, len) });
        // SAFETY: the caller's promise.
        let is_watched = unsafe { hatch.leave(note, tray) };
        if let Some(index) = tray {
            core.hatches.prepare_next_tray(own, index, len);
        }
        let results = Region {
            start: area.start.wrapping_add(len),
            len: room.len,
        };
        Some(Self {
            seat,
            tray,
            is_watched,
            results,
            room,
        })
    }

    /// Whether its buffers are still in use.
    #[inline(always)]
    pub fn fetches(&self) -> bool {
        self.room.len > 0
    }

    /// Undoes it, unless the target has begun it.
    pub fn withdraw(&self, core: &Core) -> bool {
        core.hatches.between(core.own.seat, self.seat).withdraw()
    }

    /// Collects the answer of `rank`, if it has come.
    #[inline(always)]
    pub fn poll(&self, core: &Core, rank: usize) -> Poll<Result<()>> {
        match core.hatches.between(core.own.seat, self.seat).answer() {
            None => Poll::Pending,
            Some(false) => Poll::Ready(Err(wire::refusal(rank))),
            Some(true) if !self.fetches() => Poll::Ready(Ok(())),
            Some(true) => {
                self.tray.inspect(|_| cache::stop_guessing());
                // SAFETY: the caller of `leave` vouches for the room, and the target is done.
                let [room, results] = [self.room, self.results].map(|it| unsafe { bytes(it) });
                // SAFETY: the room is the errand's own.
                unsafe { room.copy_from(results.as_buffer()) };
                Poll::Ready(Ok(()))
            }
        }
    }
}

/// # Safety
/// The region stays valid for `'a`.
#[inline(always)]
pub(super) unsafe fn bytes<'a>(region: Region) -> BufferMut<'a> {
    let byte = Datatype::of(Predefined::Byte);
    // SAFETY: the caller's promise.
    unsafe { BufferMut::new(region.start, region.len, byte) }
}

impl Core {
    /// Runs the errand that the mate in `seat` has left, if any. It is pending while another
    /// thread is running it, or an update is in its way.
    #[inline(always)]
    pub(super) fn empty_hatch(&self, seat: u32) -> Poll<()> {
        let hatch = self.hatches.between(seat, self.own.seat);
        match hatch.has_note() {
            true => self.take_errand(seat, hatch),
            false => Poll::Ready(()),
        }
    }

    #[inline(never)]
    fn take_errand(&self, seat: u32, hatch: &Hatch) -> Poll<()> {
        let (note, tray) = match hatch.take() {
            Found::Nothing => return Poll::Ready(()),
            Found::Busy => return Poll::Pending,
            Found::Note(note, tray) => (note, tray),
        };
        tray.inspect(|_| cache::stop_guessing());
        let area = tray.map_or(hatch.shelf(), |index| self.hatches.tray(seat, index));
        // SAFETY: the area goes with the note, which this thread has taken.
        let area = unsafe { slice::from_raw_parts_mut(area.start, area.len) };
        match self.run_errand(note, area) {
            Some(Ok(fetched)) => {
                hatch.finish(true);
                if let (Some(index), 0) = (tray, note.len) {
                    self.hatches.prepare_next_tray(seat, index, fetched);
                }
            }
            Some(Err(obstacle)) if self.check_alive(obstacle).is_ok() => {
                hatch.put_back();
                return Poll::Pending;
            }
            _ => hatch.finish(false),
        }
        Poll::Ready(())
    }

    /// Gives the bytes of the results, or a rank that is in the way, or nothing for a refusal. Like
    /// a request, a note is not trusted.
    #[inline(always)]
    fn run_errand(&self, note: Note, area: &mut [u8]) -> Option<Result<usize, usize>> {
        let (data, rest) = area.split_at_mut_checked(note.len.into())?;
        match note.header()? {
            Header {
                kind: Kind::List | Kind::WriteList,
                ..
            } => self.run_list(data, rest),
            header => self.run_access(
                header,
                data,
                rest,
                #[inline(always)]
                |memory, update| self.try_update(self.comm.rank(), memory, update),
            ),
        }
    }

    /// The same for a list. Its first update claims the memory for them all, so if a rank is in the
    /// way, nothing has been done that cannot be done again.
    #[inline(never)]
    pub(super) fn run_list(&self, list: &[u8], rest: &mut [u8]) -> Option<Result<usize, usize>> {
        let (mut fetched, mut claim) = (0, None);
        let mut apply = |memory: BufferMut, update: &Update| {
            if claim.is_none() {
                claim = Some(self.try_claim(self.comm.rank())?);
            }
            update.apply(memory);
            Ok(())
        };
        for (header, data) in list::entries(list) {
            match self.run_access(header, data, &mut rest[fetched..], &mut apply)? {
                Ok(len) => fetched += len,
                obstacle => return Some(obstacle),
            }
        }
        Some(Ok(fetched))
    }

    #[inline(always)]
    fn run_access(
        &self,
        header: Header,
        data: &[u8],
        rest: &mut [u8],
        apply: impl FnOnce(BufferMut, &Update) -> Result<(), usize>,
    ) -> Option<Result<usize, usize>> {
        let place = header.place(self.comm.rank(), Datatype::of(header.datatype.ok()?));
        list::run(header, data, self.checked_memory(place)?, rest, apply)
    }

    /// Has the device watch the hatch from the mate in `seat`.
    pub(super) fn watch_hatch(self: &Arc<Self>, seat: u32) {
        if self.hatches.between(seat, self.own.seat).set_watched(true) {
            let core = self.clone();
            self.device().begin_vigil(Box::new(Watch { core, seat }));
        }
    }
}

struct Watch {
    core: Arc<Core>,
    seat: u32,
}

impl Watch {
    #[inline(always)]
    fn hatch(&self) -> &Hatch {
        self.core.hatches.between(self.seat, self.core.own.seat)
    }
}

impl Vigil for Watch {
    fn look(&mut self) -> bool {
        let hatch = self.hatch();
        hatch.draw();
        hatch.has_note() && self.core.take_errand(self.seat, hatch).is_ready()
    }

    fn end(&mut self) -> bool {
        self.hatch().set_watched(false);
        self.core.empty_hatch(self.seat).is_ready()
    }
}
