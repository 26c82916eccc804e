//! When a communicator gets a board, and how its ranks agree that it has one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use methane_device::{BiasedLock, Guard};
use methane_settings::EAGER;

use super::Board;
use super::layout::{MOST_RANKS, Memory};
use crate::Comm;
use crate::coll::{Locality, Root, Team};

/// A board is made after this many blocking collectives, which is about what it costs. If that
/// fails, it is tried again each time that their number has doubled.
const FIRST_ATTEMPT: u64 = 128;

/// The most boards that a process has, which bounds their memory.
const MOST_BOARDS: usize = 8;

/// Blocking calls whose notes are all there poll nothing, so progress is made after this many.
const CALLS_PER_POLL: u64 = 32;

/// Counts the boards of a process by its clones.
#[derive(Clone, Default)]
pub(crate) struct Boards(Arc<()>);

/// The board that a communicator has, or may come to have.
#[derive(Default)]
pub(crate) struct LazyBoard {
    board: OnceLock<Box<(BiasedLock<Board>, Boards)>>,
    /// How many blocking collectives there have been, and had been at the last attempt.
    calls: AtomicU64,
    attempted: AtomicU64,
}

#[cfg(all(test, feature = "shm"))]
impl LazyBoard {
    pub fn is_open(&self) -> bool {
        self.board.get().is_some()
    }
}

impl Comm {
    /// The board for a blocking collective on a crowded node, if there is one. It is made only in a
    /// call that `synchronises` the ranks anyway.
    #[inline(never)]
    pub(in crate::coll) fn board_for(
        &self,
        team: &Team<'_>,
        synchronises: bool,
    ) -> Option<Guard<'_, Board>> {
        let lazy = self.board();
        let calls = lazy.calls.load(Ordering::Relaxed) + 1;
        lazy.calls.store(calls, Ordering::Relaxed);
        let Some(board) = lazy.board.get() else {
            if synchronises
                && calls >= FIRST_ATTEMPT.max(2 * lazy.attempted.load(Ordering::Relaxed))
            {
                lazy.attempted.store(calls, Ordering::Relaxed);
                self.open_board(team.aside());
            }
            return None;
        };
        if calls.is_multiple_of(CALLS_PER_POLL) {
            self.device().progress();
        }
        // Nothing is written once it is revoked, and every message then fails.
        (!self.device().is_revoked(self.context())).then(|| board.0.lock())
    }

    /// Whatever fails, and whoever dies, the ranks that go on all have the board or all lack it.
    #[cold]
    fn open_board(&self, team: Team<'_>) -> Option<()> {
        let ranks = self.size();
        let suits = !self.is_inter() && (3..=MOST_RANKS).contains(&ranks);
        (suits && Locality::is_one_crowded_node(self.group().map())).then_some(())?;
        let boards = self.process().boards().clone();
        // The process's own counts too. A board would hide what that setting is meant to show.
        let is_allowed = Arc::strong_count(&boards.0) <= MOST_BOARDS + 1
            && self.process().settings().is_on(&EAGER);
        let memory = self.device().block_on(async {
            let memory = share(team, is_allowed).await;
            memory
                .iter()
                .for_each(|it| _ = it.ballot().mapped.fetch_add(1, Ordering::AcqRel));
            // A failure can make a rank count too soon, but then all go by its count.
            let _ = team.barrier().await;
            memory
        });
        let mut memory = memory?;
        memory.segment.expire_ticket();
        let ballot = memory.ballot();
        let mapped = ballot.mapped.load(Ordering::Acquire);
        let first =
            (ballot.counted).compare_exchange(0, mapped, Ordering::AcqRel, Ordering::Acquire);
        (first.err().unwrap_or(mapped) == ranks).then_some(())?;
        tracing::debug!(ranks, "opened a board");
        let board = BiasedLock::new(Board::new(memory, self.rank()));
        self.board().board.set(Box::new((board, boards))).ok()
    }
}

/// Rank 0 makes the memory, and the others map it.
async fn share(team: Team<'_>, is_allowed: bool) -> Option<Memory> {
    let node = team.channel.device().node_memory().filter(|_| is_allowed);
    let made = node
        .filter(|_| team.rank() == 0)
        .and_then(|node| node.create(Memory::len(team.size())).ok());
    let ticket = made
        .as_ref()
        .map_or_else(Vec::new, |segment| segment.ticket());
    let ticket = team.bcast_bytes(ticket, Root::Rank(0)).await.ok()?;
    Memory::new(made.or_else(|| node?.map(&ticket).ok())?, team.size())
}
