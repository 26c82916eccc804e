//! Boards: memory in which the ranks of a crowded node leave each other notes in place of messages.
//!
//! On crowded cores a collective costs a context switch for each rank, and whatever each rank does
//! in its turn comes on top. A note is written once for all its readers, and needs no matching.
//!
//! In each blocking collective, a rank's first send becomes its note for that call. The note of a
//! rank that sends nothing, or too much, is for nobody. So a rank's first receive from another
//! waits for that one's note, and takes a message unless the note is for it. So nearly all
//! algorithms are the same with a board and without.

mod ballot;
mod layout;
mod opening;
mod pooling;
mod reading;
mod sequel;
mod space;
mod streaming;
mod sums;
mod turns;
mod waiting;
mod writing;

use std::sync::atomic::Ordering;

use methane_hw::streaming::Trials;

use super::Team;
pub(super) use layout::MOST_RANKS;
use layout::{Memory, NOTES};
pub(crate) use opening::{Boards, LazyBoard};
pub(super) use reading::bits_of;
pub(super) use sequel::Unfinished;
pub(super) use space::LONGEST;
use space::Space;
pub(super) use sums::Adder;
use turns::Turns;
pub(super) use waiting::ranks_in;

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
    /// The ranks whose data is wanted and was not there to be fetched.
    unfetched: u64,
    /// The rank that had finished the fewest calls when they were last counted.
    slowest: usize,
    /// The latest call in which this rank had more to write than a note holds.
    latest_write: u64,
    own_note: OwnNote,
    /// Whether the present collective has had no request for the message that would wake a rank.
    pub was_refused: bool,
    space: Space,
    turns: Turns,
    trials: Trials,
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
    fn new(memory: Memory, rank: usize, ranks_on_node: usize) -> Self {
        let turns = Turns::new(memory.ranks() >= ranks_on_node);
        let everyone = u64::MAX >> (MOST_RANKS - memory.ranks());
        Self {
            memory,
            rank,
            call: 0,
            finished: 0,
            living: everyone & !(1 << rank),
            unread: 0,
            unfetched: 0,
            slowest: rank,
            latest_write: 0,
            own_note: OwnNote::Settled,
            was_refused: false,
            space: Space::default(),
            turns,
            trials: Trials::default(),
        }
    }

    /// Takes note of the root of the collective that is about to begin, if it has one.
    #[inline(always)]
    pub fn expect(&mut self, root: Option<usize>) {
        self.turns.pass_to(root, self.rank);
    }

    /// Begins a call. [`end`](Self::end) must follow.
    #[inline(always)]
    pub fn begin(&mut self, team: &Team<'_>) {
        let has_room =
            self.call < self.finished + NOTES || self.await_finish(team, self.call - NOTES);
        (self.unread, self.unfetched) = (self.living, 0);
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
        (self.memory.desk(self.rank).finished).store(self.call, Ordering::Release);
    }

    /// Has the rest of a collective count as another call.
    #[inline(never)]
    pub fn next_round(&mut self, team: &Team<'_>) {
        self.end(team);
        self.begin(team);
    }
}
