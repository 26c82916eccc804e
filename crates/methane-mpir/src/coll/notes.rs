//! The steps that a [board](super::board) does at one go. With no board, they leave all to messages.

use methane_datatype::{Buffer, BufferMut};
use methane_device::{Completion, Fault, Mark};

use super::Team;
use super::blocks::{Rooms, Sources};
use super::board::Board;
use super::messages::{failure_of, fits};
use super::steps::Steps;
use crate::Error;

/// What a pass over a board has left to receive: a bit for each rank, unless there was no board.
#[derive(Clone, Copy)]
pub(super) struct Missing(Option<u64>);

impl Missing {
    #[inline(always)]
    pub fn any(self) -> bool {
        self.0 != Some(0)
    }

    #[inline(always)]
    pub fn has(self, rank: usize) -> bool {
        self.0.is_none_or(|bits| bits & 1 << rank != 0)
    }
}

impl Steps<'_> {
    /// Sends to every other rank at once, if a board can take that.
    #[inline(always)]
    pub(super) fn sent_to_all(&mut self, data: Buffer<'_>) -> bool {
        let mark = self.mark();
        (self.board.as_mut()).is_some_and(
            #[inline(always)]
            |board| board.write(&self.team, None, &data, mark),
        )
    }

    /// The same, with a block for each.
    #[inline(always)]
    pub(super) fn sent_to_each(&mut self, blocks: &Sources<'_>) -> bool {
        let mark = self.mark();
        (self.board.as_mut()).is_some_and(
            #[inline(always)]
            |board| board.write_each(&self.team, blocks, mark),
        )
    }

    /// Says that about `len` bytes are to be received from each of the other ranks.
    #[inline(always)]
    pub(super) fn fetch_notes(&self, len: usize) {
        if let Some(board) = &self.board {
            board.fetch_ahead(&self.team, len);
        }
    }

    /// Fills the other ranks' rooms from a board, in one quick pass.
    #[inline(always)]
    pub(super) fn take_notes(&mut self, rooms: &Rooms<'_>, takes_empty: bool) -> Missing {
        let Some(board) = &mut self.board else {
            return Missing(None);
        };
        board.fetch_ahead(&self.team, rooms.of(self.team.rank()).len());
        let (missing, error) = match *rooms {
            Rooms::Equal(whole, _) if whole.is_empty() && takes_empty => {
                fill(board, &self.team, |_| Some((BufferMut::empty(), 0)))
            }
            _ => fill(board, &self.team, |from| {
                let room = rooms.of(from);
                (takes_empty || !room.is_empty()).then(|| (room, rooms.least(room)))
            }),
        };
        error.into_iter().for_each(|error| self.spoil(error));
        Missing(Some(missing))
    }
}

/// Fills each rank's room, given with the least that it must get. Gives a bit for each rank whose
/// data is not on the board, and the first error.
#[inline(never)]
fn fill<'a>(
    board: &mut Board,
    team: &Team<'_>,
    room_for: impl Fn(usize) -> Option<(BufferMut<'a>, usize)>,
) -> (u64, Option<Error>) {
    let (mut missing, mut first_error, rank) = (0, None, team.rank());
    for from in 0..team.peer_count() {
        if from != rank
            && let Some((room, least)) = room_for(from)
        {
            // SAFETY: as in `overwrite`.
            let store = |data: &[u8]| unsafe { room.unpack_whole(data) };
            match board
                .read(team, from)
                .map(|(data, mark)| accept(data, mark, (least, room.len()), store))
            {
                None => missing |= 1 << from,
                Some(Err(error)) => _ = first_error.get_or_insert(error),
                Some(Ok(())) => {}
            }
        }
    }
    (missing, first_error)
}

/// Hands `store` data from a board, or gives the error that a receive would have.
#[inline(always)]
pub(super) fn accept(
    data: &[u8],
    mark: Mark,
    (least, most): (usize, usize),
    store: impl Fn(&[u8]) -> bool,
) -> Result<(), Error> {
    match fits(mark, data.len(), (least, most)) && store(data) {
        true => Ok(()),
        false => Err(misfit(mark, data.len(), least, most)),
    }
}

#[cold]
fn misfit(mark: Mark, sent: usize, least: usize, room: usize) -> Error {
    let fault = match sent {
        _ if sent > room => Some(Box::new(Fault::Truncated { sent, room })),
        _ if sent < least => None,
        _ => Some(Box::new(Fault::Mismatched(sent))),
    };
    failure_of(
        Completion {
            mark,
            len: sent,
            fault,
            ..Completion::default()
        },
        least,
    )
}
