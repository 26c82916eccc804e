//! The steps that algorithms are made of, and the rule for one that fails.
//!
//! A failure is recorded and the rank carries on, so that nobody is stranded. Once a rank lacks
//! something that it should have received, whatever it passes on is marked with the error's class,
//! and so the error reaches every rank whose result it spoils.

use std::pin::Pin;

use methane_datatype::{Buffer, BufferMut, Datatype, Predefined, Scratch};
use methane_device::{Fault, Mark};

use super::Team;
use super::board::Board;
use crate::{Class, Error, Result, error};

/// A boxed algorithm. Boxing keeps the futures of short messages small, and allows recursion.
pub(super) type Boxed<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

/// One rank's way through a collective.
pub struct Steps<'a> {
    pub(super) team: Team<'a>,
    pub(super) board: Option<&'a mut Board>,
    /// Zero, or one more than the class of the error that spoiled what this rank holds.
    mark: Mark,
    error: Option<Error>,
}

impl<'a> Steps<'a> {
    #[inline(always)]
    pub(super) fn new(team: Team<'a>) -> Self {
        Self {
            team,
            board: None,
            mark: 0,
            error: None,
        }
    }

    /// Has the steps of a blocking call go by a board.
    #[inline(always)]
    pub(super) fn use_board(&mut self, board: &'a mut Board) {
        board.begin(&self.team);
        self.board = Some(board);
    }

    /// Lets each rank write another note on the board. Every rank calls it at the same step.
    #[inline(always)]
    pub(super) fn next_round(&mut self) {
        if let Some(board) = &mut self.board {
            board.next_round(&self.team);
        }
    }

    /// Ends the steps, and gives the first failure if there was one.
    #[inline(always)]
    pub(super) fn result(&mut self) -> Result<()> {
        if let Some(board) = self.board.take() {
            board.end(&self.team);
            if board.was_refused {
                board.was_refused = false;
                self.fail(Fault::TooManyRequests.into());
            }
        }
        self.error.take().map_or(Ok(()), Err)
    }

    /// Goes on with another team, such as a part of this one.
    pub(super) fn on(&mut self, team: Team<'a>) -> &mut Self {
        self.team = team;
        self
    }

    /// This process's rank, and the number of its peers.
    #[inline(always)]
    pub(super) fn place(&self) -> (usize, usize) {
        (self.team.rank(), self.team.peer_count())
    }

    /// What a message would be marked with now.
    #[inline(always)]
    pub(super) fn mark(&self) -> Mark {
        self.mark
    }

    /// A rank's message to itself.
    #[inline(always)]
    pub(super) fn copy(&mut self, data: Buffer<'_>, room: BufferMut<'_>) {
        overwrite(room, data);
        if data.len() > room.len() {
            let (sent, room) = (data.len(), room.len());
            self.spoil(Fault::Truncated { sent, room }.into());
        }
    }

    /// Room for `count` elements. If there is no memory they have no bytes, so the steps go on.
    #[inline]
    pub(super) fn scratch(&mut self, count: usize, datatype: &Datatype) -> Scratch {
        Scratch::new(count, datatype).unwrap_or_else(|cause| self.no_scratch(count, cause.into()))
    }

    /// Room for packed data.
    pub(super) fn scratch_bytes(&mut self, len: usize) -> Scratch {
        self.scratch(len, Datatype::of(Predefined::Byte))
    }

    /// Room for a copy of `model`.
    #[inline]
    pub(super) fn scratch_like(&mut self, model: Buffer<'_>) -> Scratch {
        self.scratch(model.count(), model.datatype())
    }

    /// The same, where it is seldom needed. Unboxed, it would swell every call's future.
    #[cold]
    pub(super) fn rare_scratch_like(&mut self, model: Buffer<'_>) -> Box<Scratch> {
        Box::new(self.scratch_like(model))
    }

    #[cold]
    fn no_scratch(&mut self, count: usize, cause: Error) -> Scratch {
        self.spoil(cause);
        Datatype::contiguous(0, Datatype::of(Predefined::Byte))
            .and_then(|nothing| Scratch::new(count, &nothing))
            .expect("elements of no bytes need no memory")
    }

    /// Whether what this rank holds is wrong.
    #[inline(always)]
    pub(super) fn is_spoiled(&self) -> bool {
        self.mark != 0
    }

    #[cold]
    pub(super) fn spoil(&mut self, error: Error) {
        if self.mark == 0 {
            self.mark = mark_of(error.class());
        }
        self.fail(error);
    }

    /// Records a failure that spoils nothing here.
    #[cold]
    pub(super) fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }
}

/// The mark of data that an error of this class has spoiled.
pub(super) const fn mark_of(class: Class) -> Mark {
    class as Mark + 1
}

/// Copies within this rank, as far as the shorter of the two reaches.
#[inline(always)]
pub(super) fn overwrite(room: BufferMut<'_>, data: Buffer<'_>) {
    // SAFETY: a collective has its result and its scratch space to itself, by the contract of
    // `Device::new`, and no algorithm writes where one of its transfers is under way.
    unsafe { room.copy_from(data) }
}

#[cold]
pub(super) fn too_short(len: usize, expected: usize) -> Error {
    error!(
        Other,
        "the ranks disagree on the size of the data: {len} bytes came in place of {expected}"
    )
}
