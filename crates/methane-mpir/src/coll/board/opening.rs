//! When a communicator gets a board, and how its ranks come by the memory.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use methane_device::{BiasedLock, Guard};
use methane_settings::EAGER;
use parking_lot::Mutex;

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
    /// Memory that this rank has mapped, and the others may not have yet.
    proposed: Mutex<Option<Box<(Memory, Boards)>>>,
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
    /// The board for a blocking collective on a crowded node, if there is one. It is made only by a
    /// rank that is `awaited` in the call anyway.
    #[inline(always)]
    pub(in crate::coll) fn board_for(
        &self,
        team: &Team<'_>,
        awaited: impl FnOnce() -> Option<Root>,
    ) -> Option<Guard<'_, Board>> {
        let lazy = self.board();
        let calls = lazy.calls.load(Ordering::Relaxed) + 1;
        lazy.calls.store(calls, Ordering::Relaxed);
        if lazy.board.get().is_none() && calls >= FIRST_ATTEMPT {
            self.seek_board(team, calls, awaited());
        }
        self.lock_board(calls)
    }

    #[inline(never)]
    fn lock_board(&self, calls: u64) -> Option<Guard<'_, Board>> {
        let board = self.board().board.get()?;
        if calls.is_multiple_of(CALLS_PER_POLL) {
            self.device().progress();
        }
        // Nothing is written once it is revoked, and every message then fails.
        (!self.device().is_revoked(self.context())).then(|| board.0.lock())
    }

    /// Whatever fails, and whoever dies, the ranks that go on all have the board or all lack it.
    #[inline(never)]
    fn seek_board(&self, team: &Team<'_>, calls: u64, awaited: Option<Root>) {
        if self.is_inter() || !(3..=MOST_RANKS).contains(&self.size()) {
            return;
        }
        let lazy = self.board();
        let opens = |it: &mut Box<(Memory, _)>| it.0.ballot().opens_in(calls, self.size());
        let agreed = lazy.proposed.lock().take_if(opens);
        if let Some((mut memory, boards)) = agreed.map(|it| *it) {
            tracing::debug!(ranks = self.size(), "opened a board");
            memory.segment.expire_ticket();
            let ranks_on_node = self.device().place().of;
            let board = BiasedLock::new(Board::new(memory, self.rank(), ranks_on_node));
            lazy.board.get_or_init(|| Box::new((board, boards)));
        } else if calls >= 2 * lazy.attempted.load(Ordering::Relaxed)
            && let Some(maker) = awaited.and_then(|root| root.within(team))
        {
            lazy.attempted.store(calls, Ordering::Relaxed);
            *lazy.proposed.lock() = None;
            let proposed = self.propose_board(team.aside(), maker);
            *lazy.proposed.lock() = proposed;
        }
    }

    #[cold]
    fn propose_board(&self, team: Team<'_>, maker: usize) -> Option<Box<(Memory, Boards)>> {
        Locality::is_one_crowded_node(self.group().map()).then_some(())?;
        let boards = self.process().boards().clone();
        // The process's own counts too. A board would hide what that setting is meant to show.
        let is_allowed = Arc::strong_count(&boards.0) <= MOST_BOARDS + 1
            && self.process().settings().is_on(&EAGER);
        let memory = self.device().block_on(share(team, maker, is_allowed))?;
        memory.ballot().cast();
        Some(Box::new((memory, boards)))
    }
}

/// One rank makes the memory, and the others map it.
async fn share(team: Team<'_>, maker: usize, is_allowed: bool) -> Option<Memory> {
    let node = team.channel.device().node_memory().filter(|_| is_allowed);
    let made = node
        .filter(|_| team.rank() == maker)
        .and_then(|node| node.create(Memory::len(team.size())).ok());
    let ticket = made
        .as_ref()
        .map_or_else(Vec::new, |segment| segment.ticket());
    let ticket = team.bcast_bytes(ticket, maker).await.ok()?;
    Memory::new(made.or_else(|| node?.map(&ticket).ok())?, team.size())
}
