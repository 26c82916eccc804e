//! Boards: memory in which the ranks of a crowded node leave each other notes in place of messages.
//!
//! On crowded cores a collective costs a context switch for each rank, and whatever each rank does
//! in its turn comes on top. A note is written once for all its readers, and needs no matching.
//!
//! In each blocking collective, a rank's first send becomes its note for that call. The note of a
//! rank that sends nothing, or too much, is for nobody. So a rank's first receive from another
//! waits for that one's note, and takes a message unless the note is for it. The algorithms are
//! the same with a board and without.

mod layout;
mod opening;
mod reading;
mod space;
mod waiting;

use std::sync::atomic::Ordering;

use methane_datatype::Buffer;
use methane_device::{Mark, cache};

use super::Team;
use super::blocks::Sources;
pub(super) use layout::MOST_RANKS;
use layout::{Block, INLINE, Label, Memory, NOTES, to};
pub(crate) use opening::{Boards, LazyBoard};
pub(super) use space::LONGEST;
use space::Space;

/// Up to this length, equal blocks are quicker to copy all at once, with the writer's own.
const SHORT: usize = 4 << 10;

/// One rank's use of a board.
pub(super) struct Board {
    memory: Memory,
    rank: usize,
    /// The number of the present call, and how many calls every living rank is known to have finished.
    call: u64,
    finished: u64,
    /// Bits for ranks: the others that are not known to be dead, and those whose notes are unread.
    living: u64,
    unread: u64,
    own_note: OwnNote,
    space: Space,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnNote {
    Unwritten,
    /// Written, with no look yet at whether anybody waits for it.
    Unannounced,
    /// Nothing more is to be done about it.
    Settled,
}

impl Board {
    fn new(memory: Memory, rank: usize) -> Self {
        let everyone = u64::MAX >> (MOST_RANKS - memory.desks().len());
        Self {
            memory,
            rank,
            call: 0,
            finished: 0,
            living: everyone & !(1 << rank),
            unread: 0,
            own_note: OwnNote::Settled,
            space: Space::default(),
        }
    }

    /// Begins a call. [`end`](Self::end) must follow.
    #[inline(always)]
    pub fn begin(&mut self, team: &Team<'_>) {
        let has_room =
            self.call < self.finished + NOTES || self.await_finish(team, self.call - NOTES);
        self.unread = self.living;
        self.own_note = if has_room {
            OwnNote::Unwritten
        } else {
            OwnNote::Settled
        };
    }

    #[inline(always)]
    pub fn end(&mut self, team: &Team<'_>) {
        self.settle(team);
        if self.unread == 0 {
            self.finished = self.call;
        }
        self.call += 1;
        // Pairs with `count_finished`.
        (self.memory.desks()[self.rank].finished).store(self.call, Ordering::Release);
    }

    /// Has the rest of a collective count as another call.
    #[inline(never)]
    pub fn next_round(&mut self, team: &Team<'_>) {
        self.end(team);
        self.begin(team);
    }

    /// Makes a send this rank's note, to one rank or to all. If not, it must go as messages.
    #[inline(never)]
    pub fn write(
        &mut self,
        team: &Team<'_>,
        reader: Option<usize>,
        data: &Buffer<'_>,
        mark: Mark,
    ) -> bool {
        let to = reader.map_or(to::ALL, |rank| rank as u8);
        usize::from(to) != self.rank
            && self.write_with(team, to, data.len(), mark, |room| data.pack(0, room))
    }

    /// The same, with a block for each of the other ranks.
    #[inline(never)]
    pub fn write_each(&mut self, team: &Team<'_>, blocks: &Sources<'_>, mark: Mark) -> bool {
        if let Sources::Equal(whole, _) = blocks
            && whole.len() <= SHORT
        {
            return self.write_with(team, to::EQUAL, whole.len(), mark, |room| {
                whole.pack(0, room)
            });
        }
        let (rank, ranks) = (self.rank, self.memory.desks().len());
        let others = || (0..ranks).filter(move |&other| other != rank);
        // Each block starts on a boundary that suits its length.
        let start = |end: usize, len: usize| end.next_multiple_of(if len < 256 { 8 } else { 64 });
        let table = ranks * size_of::<Block>();
        let lens = others().map(|other| blocks.of(other).len().min(LONGEST));
        let len = lens.fold(table, |end, len| start(end, len) + len);
        self.write_with(team, to::EACH, len, mark, |room| {
            others().fold(table, |end, other| {
                let block = blocks.of(other);
                let (start, len) = (start(end, block.len()), block.len());
                let entry: Block = [start as u32, len as u32];
                room[other * size_of::<Block>()..][..size_of::<Block>()]
                    .copy_from_slice(bytemuck::bytes_of(&entry));
                block.pack(0, &mut room[start..][..len]);
                start + len
            });
        })
    }

    #[inline(always)]
    fn write_with(
        &mut self,
        team: &Team<'_>,
        to: u8,
        len: usize,
        mark: Mark,
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let start = match len {
            _ if self.own_note != OwnNote::Unwritten => None,
            ..=INLINE => Some(0),
            _ => self.take_space(team, len),
        };
        let note = self.memory.note(self.rank, self.call);
        let Some((start, room)) =
            start.and_then(|at| Some((at, self.memory.data(self.rank, note, at, len as u32)?)))
        else {
            self.settle(team);
            return false;
        };
        // SAFETY: it is mapped, and every rank has finished the last call that named these bytes.
        fill(unsafe { &mut *room });
        self.publish(Label {
            tag: team.tag,
            len: len as u32,
            to,
            mark,
            start,
        });
        true
    }

    #[inline(never)]
    fn take_space(&mut self, team: &Team<'_>, len: usize) -> Option<u32> {
        (len <= LONGEST).then_some(())?;
        self.space.free_before(self.finished);
        if self
            .space
            .oldest()
            .is_some_and(|oldest| oldest + 1 < self.call)
        {
            self.count_finished();
        }
        loop {
            self.space.free_before(self.finished);
            if let Some(start) = self.space.take(self.call, len) {
                return Some(start);
            }
            self.await_finish(team, self.space.oldest()?)
                .then_some(())?;
        }
    }

    #[inline(always)]
    fn publish(&mut self, label: Label) {
        let note = self.memory.note(self.rank, self.call);
        // SAFETY: every rank has finished the last call that had this note.
        unsafe { *note.label.get() = label };
        // Pairs with `Note::is_written`.
        note.stamp.store(self.call + 1, Ordering::Release);
        // Nobody polls that far ahead, so its line can be had from the other caches in good time.
        cache::prepare_write(self.memory.note(self.rank, self.call + 3));
        self.own_note = OwnNote::Unannounced;
    }

    /// Lets the others know that all else from this rank comes as messages.
    #[inline(always)]
    fn settle(&mut self, team: &Team<'_>) {
        if self.own_note == OwnNote::Unwritten {
            self.publish(Label {
                tag: team.tag,
                len: 0,
                to: to::NOBODY,
                mark: 0,
                start: 0,
            });
        }
        self.announce(team);
    }
}
