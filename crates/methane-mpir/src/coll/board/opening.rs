//! When a communicator gets a board, and how its ranks come by the memory.
//!
//! Rank 0 makes it and a task tells the others, so no call waits for a rank that it would not otherwise.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use methane_device::{BiasedLock, Guard, NodeMemory, Runs, Segment, Task};
use methane_settings::EAGER;
use parking_lot::Mutex;

use super::Board;
use super::layout::{MOST_RANKS, Memory};
use crate::Comm;
use crate::coll::{Locality, Team, Ticket};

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
    proposal: Mutex<Option<Box<Proposal>>>,
    /// How many blocking collectives there have been, and had been at the last attempt.
    calls: AtomicU64,
    attempted: AtomicU64,
}

/// How far this rank has got with the latest attempt.
enum Proposal {
    /// The ticket for the memory is on its way.
    Coming(Task<Vec<u8>>),
    /// This rank has mapped it, and the others may not have yet.
    Mapped(Memory, Boards),
}

#[cfg(all(test, feature = "shm"))]
impl LazyBoard {
    pub fn is_open(&self) -> bool {
        self.board.get().is_some()
    }
}

impl Comm {
    /// The board for a blocking collective on a crowded node, if there is one.
    #[inline(always)]
    pub(in crate::coll) fn board_for(&self, team: &Team<'_>) -> Option<Guard<'_, Board>> {
        let lazy = self.board();
        let calls = lazy.calls.load(Ordering::Relaxed) + 1;
        lazy.calls.store(calls, Ordering::Relaxed);
        if lazy.board.get().is_none() && calls >= FIRST_ATTEMPT {
            self.seek_board(Ticket(team.aside().tag), calls);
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
    fn seek_board(&self, aside: Ticket, calls: u64) {
        if self.is_inter() || !(3..=MOST_RANKS).contains(&self.size()) {
            return;
        }
        let lazy = self.board();
        let proposal = lazy.proposal.lock().take();
        let proposal = match proposal.map(|it| *it) {
            Some(Proposal::Mapped(memory, boards))
                if memory.ballot().opens_in(calls, self.size()) =>
            {
                return self.open_board(memory, boards);
            }
            _ if calls >= 2 * lazy.attempted.load(Ordering::Relaxed) => {
                lazy.attempted.store(calls, Ordering::Relaxed);
                self.propose_board(aside, calls)
            }
            Some(Proposal::Coming(ticket)) => self.map_board(ticket, calls),
            unchanged => unchanged,
        };
        *lazy.proposal.lock() = proposal.map(Box::new);
    }

    #[cold]
    fn propose_board(&self, aside: Ticket, call: u64) -> Option<Proposal> {
        Locality::is_one_crowded_node(self.group().map()).then_some(())?;
        if self.rank() != 0 {
            return Some(Proposal::Coming(self.spread_ticket(aside, Vec::new())));
        }
        let made = self.join_board(call, |node| node.create(Memory::len(self.size())).ok());
        let ticket = made.as_ref().map(|(memory, _)| memory.segment.ticket());
        self.spread_ticket(aside, ticket.unwrap_or_default());
        made.map(|(memory, boards)| Proposal::Mapped(memory, boards))
    }

    /// Gives every rank the ticket of rank 0, which is empty if anything has failed.
    fn spread_ticket(&self, aside: Ticket, ticket: Vec<u8>) -> Task<Vec<u8>> {
        let comm = self.clone();
        let spread = async move {
            let spread = comm.team_for(aside).bcast_bytes(ticket, 0);
            spread.await.unwrap_or_default()
        };
        self.device().spawn(Runs::Anywhere, Box::pin(spread))
    }

    #[cold]
    fn map_board(&self, coming: Task<Vec<u8>>, call: u64) -> Option<Proposal> {
        // A rank that only sends polls nothing.
        self.device().progress();
        let Some(ticket) = coming.output() else {
            return Some(Proposal::Coming(coming));
        };
        let (memory, boards) = self.join_board(call, |node| node.map(&ticket).ok())?;
        Some(Proposal::Mapped(memory, boards))
    }

    /// Has `obtain` make or map the memory if this process may have another board, and votes for it.
    fn join_board(
        &self,
        call: u64,
        obtain: impl FnOnce(&dyn NodeMemory) -> Option<Box<dyn Segment>>,
    ) -> Option<(Memory, Boards)> {
        let boards = self.process().boards().clone();
        // The process's own counts too. A board would hide what that setting is meant to show.
        let is_allowed = Arc::strong_count(&boards.0) <= MOST_BOARDS + 1
            && self.process().settings().is_on(&EAGER);
        let node = self.device().node_memory().filter(|_| is_allowed)?;
        let memory = Memory::new(obtain(&**node)?, self.size())?;
        memory.ballot().cast(call);
        Some((memory, boards))
    }

    #[cold]
    fn open_board(&self, mut memory: Memory, boards: Boards) {
        tracing::debug!(ranks = self.size(), "opened a board");
        memory.segment.expire_ticket();
        let ranks_on_node = self.device().place().of;
        let board = BiasedLock::new(Board::new(memory, self.rank(), ranks_on_node));
        self.board().board.get_or_init(|| Box::new((board, boards)));
    }
}
