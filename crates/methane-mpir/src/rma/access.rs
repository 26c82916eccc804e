//! Puts, gets and accumulates: their checks, and the choice of a route.

use std::sync::atomic::{Ordering, fence};

use methane_datatype::{Buffer, BufferMut, Category, Datatype, Op, PredefinedOp, Recipe};

use super::update::{Change, Update};
use super::{Core, Flavor, Window, apart};
use crate::{Destination, Error, Request, Result, ensure, error};

/// The elements that an access touches.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    /// Whose memory they lie in.
    pub rank: Destination,
    /// Where they start, in that rank's units.
    pub displacement: isize,
    /// How many there are.
    pub count: usize,
    /// Their type.
    pub datatype: &'a Datatype,
}

/// What is done to a [`Target`]. The last two are atomic for each element, and those of one origin
/// take effect in order.
#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// Stores data there.
    Put(Buffer<'a>),
    /// Loads it.
    Get(BufferMut<'a>),
    /// Combines data into it.
    Accumulate {
        /// The left operands, which `MPI_NO_OP` ignores.
        data: Buffer<'a>,
        /// A predefined operation.
        op: &'a Op,
        /// The place for what the target held before.
        result: Option<BufferMut<'a>>,
    },
    /// Replaces one integer, boolean or byte if it has a given value.
    CompareAndSwap {
        /// What it may become.
        value: Buffer<'a>,
        /// What it has to be for that.
        compare: Buffer<'a>,
        /// The place for what it was.
        result: BufferMut<'a>,
    },
}

/// An [`Access`] that has passed its checks.
#[derive(Clone, Copy)]
pub(super) enum Action<'a> {
    Put(Buffer<'a>),
    Get(BufferMut<'a>),
    Update(Update<'a>),
}

/// Elements in the memory of a rank.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub rank: usize,
    /// In bytes, from the start of the rank's memory.
    pub offset: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
}

impl Place<'_> {
    /// The bytes of its data.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.count * self.datatype.size()
    }

    /// The offset of the lowest of them.
    #[inline(always)]
    pub fn first(&self) -> isize {
        self.offset.wrapping_add(self.datatype.true_lower_bound())
    }
}

/// Does `$work` [apart], compiled for each kind of action. An errand that is left within some tens
/// of nanoseconds of the last one's answer finds the hatch still in this core's cache.
macro_rules! for_each_kind {
    ($action:ident => $work:expr) => {
        for_each_kind!($action => $work, Put Get Update)
    };
    ($action:ident => $work:expr, $($kind:ident)*) => {
        match $action {
            $(Action::$kind(inner) => apart(move || {
                let $action = Action::$kind(inner);
                $work
            }),)*
        }
    };
}

impl Window {
    /// Starts an access, which the call that closes or flushes its epoch completes. One that strays
    /// outside the window touches nothing; a dynamic window may report that only on completion.
    ///
    /// # Safety
    /// The access's buffers stay valid until it is complete, and nothing else uses one that it writes.
    /// A put or a get meets no other access to the same bytes, unless both only read.
    #[inline(always)]
    pub unsafe fn access(&self, access: Access<'_>, target: Target<'_>) -> Result<()> {
        // The compiler repeats every load that it had made before an atomic one.
        let is_open =
            matches!(target.rank, Destination::Rank(rank) if self.epochs.is_open_to(rank));
        let own = access.own_buffer();
        let Some(place) = self.plain_place(own, target) else {
            std::hint::cold_path();
            // SAFETY: the caller's promise.
            return apart(move || unsafe { self.issue(access, target, false) }.map(drop));
        };
        let action = access.check(place.datatype, own.len())?;
        if !is_open {
            std::hint::cold_path();
            // SAFETY: the caller's promise.
            return for_each_kind!(action => unsafe { self.perform_later(action, place) });
        }
        // SAFETY: the caller's promise.
        unsafe { self.perform(action, place) }
    }

    /// The place of the commonest target, found with fewer steps: it is like `own`, is not empty,
    /// has no holes, and lies in the window.
    #[inline(always)]
    fn plain_place<'a>(&self, own: Buffer<'a>, target: Target) -> Option<Place<'a>> {
        let Destination::Rank(rank) = target.rank else {
            return None;
        };
        let peer = self.core.peers.get(rank)?;
        let offset = usize::try_from(target.displacement)
            .ok()?
            .checked_mul(peer.unit)?;
        let (count, datatype) = (own.count(), own.datatype());
        let is_plain = std::ptr::eq(datatype, target.datatype)
            && count == target.count
            && datatype.is_contiguous(count)
            && datatype.true_lower_bound() == 0
            && (1..=peer.size.checked_sub(offset)?).contains(&own.len());
        is_plain.then_some(Place {
            rank,
            offset: offset as isize,
            count,
            datatype,
        })
    }

    /// Starts an action whose target's gate is open.
    ///
    /// # Safety
    /// As for [`access`](Self::access).
    #[inline(always)]
    pub(super) unsafe fn perform(&self, action: Action, place: Place) -> Result<()> {
        match self.core.memory_at(place) {
            Some(memory) => self.act(place.rank, action, memory),
            // SAFETY: the caller's promise.
            None => for_each_kind!(action => unsafe { self.reach(action, place, false) }.map(drop)),
        }
    }

    /// The same while it is shut.
    ///
    /// # Safety
    /// As for [`access`](Self::access).
    #[inline(always)]
    unsafe fn perform_later(&self, action: Action, place: Place) -> Result<()> {
        if self.pack(action, place).is_some() {
            return Ok(());
        }
        self.admit(place.rank)?;
        // SAFETY: the caller's promise.
        unsafe { self.perform(action, place) }
    }

    /// As [`access`](Self::access), with a request that is over once the buffers can be used.
    ///
    /// # Safety
    /// As for `access`, until the request is over.
    pub unsafe fn request(&self, access: Access<'_>, target: Target<'_>) -> Result<Request> {
        self.tick();
        // SAFETY: the caller's promise.
        let request = unsafe { self.issue(access, target, true) }?;
        // A get that is complete at once has to stay ahead of later loads, as after a flush.
        fence(Ordering::Acquire);
        Ok(request.unwrap_or(Request::Sent))
    }

    /// # Safety
    /// As for [`access`](Self::access).
    #[inline(never)]
    unsafe fn issue(
        &self,
        access: Access,
        target: Target,
        tracked: bool,
    ) -> Result<Option<Request>> {
        let core = &*self.core;
        let Some(rank) = core.check_rank(target.rank)? else {
            return Ok(None);
        };
        let len = target.datatype.packed_size(target.count)?;
        let action = access.check(target.datatype, len)?;
        self.admit(rank)?;
        if len == 0 {
            return Ok(None);
        }
        let place = core.locate(rank, target)?;
        if let Some(memory) = core.memory_at(place) {
            return self.act(rank, action, memory).map(|()| None);
        }
        // SAFETY: the caller's promise.
        unsafe { self.reach(action, place, tracked) }
    }

    /// Starts an action on memory that is not mapped here.
    ///
    /// # Safety
    /// As for [`access`](Self::access).
    #[inline(always)]
    unsafe fn reach(&self, action: Action, place: Place, tracked: bool) -> Result<Option<Request>> {
        // SAFETY: the caller's promise.
        if let Some(result) = unsafe { self.copy_across(action, place, tracked) } {
            return Ok(self.core.origin.settle(place.rank, result, tracked));
        }
        if tracked && let Some(result) = self.fetch_by_offer(action, place) {
            return Ok(self.core.origin.settle(place.rank, result, tracked));
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { self.core.origin.send(&self.core, action, place, tracked) })
    }

    /// Does the whole of an action on memory that is mapped here.
    #[inline(always)]
    pub(super) fn act(&self, rank: usize, action: Action, memory: BufferMut) -> Result<()> {
        match action {
            Action::Put(data) => {
                // SAFETY: whoever puts or gets has promised that no other access meets this one.
                unsafe { memory.copy_from(data) };
                self.note_store();
            }
            // SAFETY: likewise, and the room is the access's own.
            Action::Get(room) => unsafe { room.copy_from(memory.as_buffer()) },
            Action::Update(update) => {
                if self.core.try_on_word(rank, memory, &update) != Some(Ok(())) {
                    self.core.update(rank, memory, update)?;
                    self.note_store();
                }
            }
        }
        Ok(())
    }
}

impl Core {
    #[inline(always)]
    fn locate<'a>(&self, rank: usize, target: Target<'a>) -> Result<Place<'a>> {
        let offset = target
            .displacement
            .checked_mul(self.peers[rank].unit as isize);
        let place = offset.map(|offset| Place {
            rank,
            offset,
            count: target.count,
            datatype: target.datatype,
        });
        let place = place.filter(|&place| self.may_hold(place));
        place.ok_or_else(|| self.outside(rank, target))
    }

    /// Whether a place lies in the window, as far as this process can tell.
    #[inline(always)]
    fn may_hold(&self, place: Place) -> bool {
        if self.flavor == Flavor::Dynamic {
            return place.rank != self.comm.rank()
                || self.regions.hold(place.offset, place.count, place.datatype);
        }
        let size = self.peers[place.rank].size;
        let is_inside = |edge| {
            place
                .offset
                .checked_add(edge)
                .is_some_and(|at| at as usize <= size)
        };
        let span = place.datatype.span(place.count);
        span.is_ok_and(|span| is_inside(span.start) && is_inside(span.end))
    }

    /// The memory of a place that the window [holds](Self::may_hold), if it is mapped here.
    #[inline(always)]
    fn memory_at<'a>(&self, place: Place<'a>) -> Option<BufferMut<'a>> {
        let address = self.peers[place.rank]
            .mapped?
            .wrapping_add_signed(place.offset);
        let start = std::ptr::with_exposed_provenance_mut(address);
        // SAFETY: the elements lie in the window, whose memory any rank may overwrite.
        Some(unsafe { BufferMut::new(start, place.count, place.datatype) })
    }

    /// The same for a place that has not been checked.
    #[inline(always)]
    pub(super) fn checked_memory<'a>(&self, place: Place<'a>) -> Option<BufferMut<'a>> {
        self.may_hold(place).then(|| self.memory_at(place))?
    }

    #[cold]
    fn outside(&self, rank: usize, target: Target) -> Error {
        let (peer, displacement) = (&self.peers[rank], target.displacement);
        let span = match target.datatype.span(target.count) {
            Ok(span) => span,
            Err(error) => return error.into(),
        };
        let offset = displacement as i128 * peer.unit as i128;
        let [start, end] = [span.start, span.end].map(|edge| offset + edge as i128);
        match self.flavor {
            Flavor::Dynamic => error!(
                RmaRange,
                "the bytes from {start:#x} to {end:#x} are not all attached at rank {rank}"
            ),
            _ if displacement < 0 => error!(Disp, "the displacement {displacement} is negative"),
            _ => error!(
                RmaRange,
                "bytes {start} to {end} are not all among the {} that rank {rank} has in the window",
                peer.size
            ),
        }
    }
}

impl<'a> Access<'a> {
    /// One of its buffers, which is not ignored.
    #[inline(always)]
    fn own_buffer(self) -> Buffer<'a> {
        match self {
            Self::Put(data)
            | Self::Accumulate {
                data, result: None, ..
            } => data,
            Self::Get(room)
            | Self::Accumulate {
                result: Some(room), ..
            }
            | Self::CompareAndSwap { result: room, .. } => room.as_buffer(),
        }
    }

    /// Checks it against a target of `len` bytes of `datatype`.
    #[inline(always)]
    fn check(self, datatype: &Datatype, len: usize) -> Result<Action<'a>> {
        Ok(match self {
            Self::Put(data) => check_fit(data.len(), len).map(|()| Action::Put(data))?,
            Self::Get(room) => check_fit(len, room.len()).map(|()| Action::Get(room))?,
            Self::Accumulate { data, op, result } => {
                let predefined = op.predefined();
                let predefined = predefined
                    .ok_or_else(|| error!(Op, "one-sided calls take only predefined operations"))?;
                let only_reads = predefined == PredefinedOp::NoOp;
                ensure!(
                    !only_reads || result.is_some(),
                    Op,
                    "MPI_NO_OP is only for calls that fetch"
                );
                if len > 0 {
                    op.check(datatype)?;
                }
                if !only_reads {
                    check_fit(data.len(), len)?;
                    check_alike(data, datatype)?;
                }
                result.map_or(Ok(()), |result| check_fit(len, result.len()))?;
                let change = Change::Combine(predefined, data);
                Action::Update(Update { change, result })
            }
            Self::CompareAndSwap {
                value,
                compare,
                result,
            } => {
                check_comparable(datatype)?;
                let lens = [len, value.len(), compare.len(), result.len()];
                ensure!(
                    lens == [datatype.size(); 4],
                    Count,
                    "compare and swap takes one element"
                );
                let (change, result) = (Change::Swap { value, compare }, Some(result));
                Action::Update(Update { change, result })
            }
        })
    }
}

#[inline(always)]
fn check_fit(data: usize, room: usize) -> Result<()> {
    #[cold]
    fn too_long(data: usize, room: usize) -> Error {
        error!(
            Truncate,
            "{data} bytes do not fit in the {room} that they are to go to"
        )
    }
    if data <= room {
        Ok(())
    } else {
        Err(too_long(data, room))
    }
}

/// Types that differ only in name, as `MPI_LONG` and `MPI_INT64_T` do, may be mixed.
#[inline(always)]
fn check_alike(data: Buffer, target: &Datatype) -> Result<()> {
    if !std::ptr::eq(data.datatype(), target)
        && let (Some(ours), Some(theirs)) = (data.datatype().basic(), target.basic())
        && ours != theirs
        && !data.is_empty()
    {
        ensure!(
            (ours.category(), ours.size()) == (theirs.category(), theirs.size()),
            Type,
            "{} cannot be accumulated into {}",
            ours.name(),
            theirs.name()
        );
    }
    Ok(())
}

#[inline(always)]
fn check_comparable(datatype: &Datatype) -> Result<()> {
    use Category::{Byte, Integer, Logical};
    // The type of a Fortran kind has a recipe, and yet counts as predefined.
    let predefined = datatype.basic().filter(|_| {
        use Recipe::{F90Complex, F90Integer, F90Real};
        matches!(
            datatype.recipe(),
            None | Some(F90Integer { .. } | F90Real { .. } | F90Complex { .. })
        )
    });
    ensure!(
        predefined.is_some_and(|it| matches!(it.category(), Integer | Logical | Byte)),
        Type,
        "compare and swap takes an integer, a boolean or a byte, not {}",
        predefined.map_or("a derived datatype", |it| it.name())
    );
    Ok(())
}
