//! When a waiting rank keeps its CPU.
//!
//! The ranks of a CPU take turns in an order that nobody chooses, so a rank that yields is away for
//! a whole round. If it is the one that its CPU is next needed for, and it waits for a rank on
//! another, it stays. Then the CPUs look for their next ranks at the same time, not one by one.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Board;
use super::layout::Note;
use super::waiting::ranks_in;

/// A rank stays for at most this long for each rank on its CPU: about what a yield would lose it.
const TURN: Duration = Duration::from_micros(4);

/// After a stay in vain, as when the ranks compute between calls, this many are forgone.
const FORGONE: u32 = 8;

/// Looks at a note between two at the clock.
const LOOKS: usize = 16;

/// These are only hints, and no result depends on them.
#[derive(Default)]
pub(super) struct Turns {
    /// Whether the board has every rank of the node. If not, a stay would starve those it cannot see.
    sees_all: bool,
    /// How many stays are still to be forgone.
    forgone: Cell<u32>,
    /// The CPU that this rank last waited on.
    cpu: Option<usize>,
    /// The root of the present collective.
    root: Option<usize>,
    /// The root that came just before this rank last was one, unless another has followed it since.
    cue: Option<usize>,
}

impl Turns {
    pub fn new(sees_all: bool) -> Self {
        Self {
            sees_all,
            ..Self::default()
        }
    }

    /// Stays for a note, unless that has lately been in vain. Says whether it has come.
    fn stay(&self, limit: Duration, note: &Note, call: u64) -> bool {
        if let Some(fewer) = self.forgone.get().checked_sub(1) {
            self.forgone.set(fewer);
            return false;
        }
        let has_come = spin(limit, note, call);
        self.forgone.set(if has_come { 0 } else { FORGONE });
        has_come
    }

    /// Learns the order of the roots, as far as it concerns `rank`.
    #[inline(always)]
    pub fn pass_to(&mut self, root: Option<usize>, rank: usize) {
        if root == Some(rank) {
            self.cue = self.root;
        } else if self.cue == self.root {
            self.cue = None;
        }
        self.root = root;
    }

    /// Whether this rank is likely to be the next root, once it has heard from `from`.
    fn is_cued_by(&self, from: usize) -> bool {
        self.root == Some(from) && self.cue == self.root
    }
}

impl Board {
    /// A bit for each other rank on this one's CPU, as far as they have said.
    pub(super) fn mates(&mut self) -> u64 {
        let (cpu, bit) = (rustix::thread::sched_getcpu(), 1 << self.rank);
        if self.turns.cpu != Some(cpu) {
            if let Some(left) = self.turns.cpu.replace(cpu) {
                self.memory.seats(left).fetch_and(!bit, Relaxed);
            }
            self.memory.seats(cpu).fetch_or(bit, Relaxed);
        }
        self.memory.seats(cpu).load(Relaxed) & self.living
    }
}

/// One wait's chance to keep the CPU.
pub(super) struct Stay {
    /// The mates that go first, as long as they have not written their notes for the present call.
    behind: u64,
    /// Zero once the chance is gone.
    limit: Duration,
}

impl Stay {
    /// Unless one is cued, two ranks never stay for each other's mates: one of them is further on.
    #[inline(always)]
    pub fn for_note_of(from: usize, board: &mut Board) -> Self {
        let mates = board.mates();
        let may_stay = board.turns.sees_all && mates & 1 << from == 0;
        Self {
            behind: if board.turns.is_cued_by(from) {
                0
            } else {
                mates
            },
            limit: TURN * if may_stay { mates.count_ones() + 1 } else { 0 },
        }
    }

    /// Waits a little for a note if no mate should go first. Says whether it has come.
    #[inline(always)]
    pub fn outlasts(&mut self, board: &Board, note: &Note, call: u64) -> bool {
        if self.limit.is_zero() {
            return false;
        }
        for mate in ranks_in(self.behind) {
            if !board.has_come(mate) {
                return false;
            }
            self.behind &= !(1 << mate);
        }
        board
            .turns
            .stay(std::mem::take(&mut self.limit), note, call)
    }
}

fn spin(limit: Duration, note: &Note, call: u64) -> bool {
    let mut since = None;
    loop {
        for _ in 0..LOOKS {
            std::hint::spin_loop();
            if note.is_written(call) {
                return true;
            }
        }
        if since.get_or_insert_with(Instant::now).elapsed() > limit {
            return false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls in which rank 2 expects to be the next root.
    fn cued(roots: &[Option<usize>]) -> Vec<usize> {
        let mut turns = Turns::default();
        let is_cued = |&call: &usize| {
            turns.pass_to(roots[call], 2);
            roots[call].is_some_and(|root| root != 2 && turns.is_cued_by(root))
        };
        (0..roots.len()).filter(is_cued).collect()
    }

    #[test]
    fn a_rank_learns_which_root_it_follows_and_forgets_when_that_changes() {
        assert_eq!(cued(&[3, 2, 0, 1, 3, 2, 0, 1, 3].map(Some)), [4, 8]);
        assert_eq!(cued(&[3, 2, 3, 3, 3, 0, 3].map(Some)), [2]);
    }

    #[test]
    fn a_root_is_no_cue_if_another_call_comes_between() {
        let roots = [Some(1), None, Some(2), None, Some(1), None, Some(2)];
        assert_eq!(cued(&roots), []);
        assert_eq!(cued(&[1, 1, 2, 2, 1, 1, 2, 2].map(Some)), []);
    }
}
