//! The steps that a [board](super::board) does at one go. With no board, they leave all to messages.

use std::ops::Range;

use methane_datatype::{Buffer, BufferMut};
use methane_device::{Completion, Fault, Mark};

use super::Team;
use super::blocks::{Rooms, Sources};
use super::board::{Board, Unfinished, bits_of, ranks_in};
use super::merge::Reduction;
use super::messages::{failure_of, fits};
use super::steps::{Steps, overwrite};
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

    /// The same, with some bytes of each of equal blocks.
    pub(super) fn sent_pieces(&mut self, whole: Buffer<'_>, piece: Range<usize>) -> bool {
        let board = self.board.as_mut();
        board.is_some_and(|board| board.write_pieces(&self.team, whole, piece))
    }

    /// Fills some bytes of `room` from a board. If not, a receive must follow.
    pub(super) fn took_piece(
        &mut self,
        from: usize,
        room: BufferMut<'_>,
        piece: Range<usize>,
    ) -> bool {
        let Some((data, mark)) =
            (self.board.as_mut()).and_then(|board| board.read(&self.team, from))
        else {
            return false;
        };
        let store = |data: &[u8]| {
            // SAFETY: as in `overwrite`.
            unsafe { room.unpack(piece.start, data) };
            true
        };
        if let Err(error) = accept(data, mark, (piece.len(), piece.len()), store) {
            self.spoil(error);
        }
        true
    }

    /// As [`sent_to_all`](Self::sent_to_all), with room for a sequel of the same length.
    pub(super) fn send_unfinished(&mut self, data: Buffer<'_>) -> Option<Unfinished> {
        let mark = self.mark();
        self.board
            .as_mut()?
            .write_unfinished(&self.team, &data, mark)
    }

    /// Adds the sequel, unless it is spoiled. Without it, readers meet the cause themselves.
    pub(super) fn add_sequel(&mut self, note: Unfinished, data: Buffer<'_>) {
        if !self.is_spoiled()
            && let Some(board) = &mut self.board
        {
            board.write_sequel(&self.team, note, &data);
        }
    }

    /// Fills `room` with the sequel or the sum of the nearest lower rank that has one, and gives
    /// how many ranks that covers. For a sequel, `end_for` tells that from its rank.
    pub(super) fn take_sequel(
        &mut self,
        room: BufferMut<'_>,
        end_for: impl Fn(usize) -> usize,
    ) -> Option<usize> {
        let board = self.board.as_mut()?;
        let nearest = board.nearest_sequel(&self.team, room.len(), end_for);
        let end = nearest.map(|(end, sequel)| {
            overwrite(room, Buffer::from_bytes(sequel));
            end
        });
        self.spoil_if_revoked();
        end
    }

    /// A revocation ends the wait for a note, which may then come nonetheless, and be a sum where
    /// an operand is expected.
    pub(super) fn spoil_if_revoked(&mut self) {
        if let Err(revoked) = self.team.check_not_revoked() {
            self.spoil(revoked);
        }
    }

    /// Says that about `len` bytes are to be received from each of the other ranks.
    #[inline(always)]
    pub(super) fn fetch_notes(&mut self, len: usize) {
        if let Some(board) = &mut self.board {
            board.fetch_ahead(&self.team, u64::MAX, len);
        }
    }

    /// Fills as many of the other ranks' rooms from a board as one quick pass can.
    #[inline(always)]
    pub(super) fn take_notes(&mut self, rooms: &Rooms<'_>, takes_empty: bool) -> Missing {
        let team = &self.team;
        Missing((self.board.as_mut()).map(|board| fill(board, team, rooms, takes_empty)))
    }

    /// Does as much of [`merge_all`](Self::merge_all) as one quick pass can, and gives the rank
    /// that it stopped at.
    #[inline(always)]
    pub(super) fn merge_notes(&mut self, own: &Reduction<'_>, ranks: Range<usize>) -> usize {
        let is_direct = own.op.predefined().is_some() && !self.is_spoiled();
        match &mut self.board {
            Some(board) if is_direct => fold(board, &self.team, own, ranks),
            _ => ranks.start,
        }
    }
}

/// Combines operands where they lie, up to the first that is a message or is faulty.
#[inline(never)]
fn fold(board: &mut Board, team: &Team<'_>, own: &Reduction<'_>, ranks: Range<usize>) -> usize {
    let (rank, len) = (team.rank(), own.data.len());
    let others = bits_of(ranks.clone()) & !(1 << rank);
    board.fetch_ahead(team, others, len);
    let mut sum = Sum {
        own: *own,
        so_far: own.result.as_buffer(),
        ranks: ranks.clone(),
    };
    sum.add_own(rank);
    board.read_while(
        team,
        others,
        #[inline(always)]
        |_, data| {
            if data.len() == len {
                sum.add(Buffer::from_bytes(data));
                sum.add_own(rank);
            }
            data.len() == len
        },
    );
    if (ranks.start, sum.ranks.start) == (0, 1) {
        overwrite(own.result, sum.so_far);
    }
    sum.ranks.start
}

/// A reduction by a predefined operation, with the ranks whose operands are still to come.
struct Sum<'a> {
    own: Reduction<'a>,
    /// The result, or else the first operand, which is not copied there.
    so_far: Buffer<'a>,
    ranks: Range<usize>,
}

impl<'a> Sum<'a> {
    #[inline(always)]
    fn add(&mut self, operand: Buffer<'a>) {
        let Reduction { result, op, .. } = self.own;
        if self.ranks.next() == Some(0) {
            self.so_far = operand;
        } else {
            // SAFETY: as in `overwrite`. A predefined operation takes any operand's packed form.
            unsafe { op.combine(self.so_far, operand, result) };
            self.so_far = result.as_buffer();
        }
    }

    /// Adds the operand of `rank`, which is this one, if its turn has come.
    #[inline(always)]
    fn add_own(&mut self, rank: usize) {
        if self.ranks.clone().next() == Some(rank) {
            self.add(self.own.data);
        }
    }
}

/// Fills the other ranks' rooms, up to the first whose data is a message or is faulty. Gives a bit
/// for each rank that is left.
#[inline(never)]
fn fill(board: &mut Board, team: &Team<'_>, rooms: &Rooms<'_>, takes_empty: bool) -> u64 {
    let wanted = match *rooms {
        Rooms::Listed(rooms) if !takes_empty => {
            (rooms.iter().rev()).fold(0, |bits, room| bits << 1 | u64::from(!room.is_empty()))
        }
        Rooms::Equal(whole, _) if !takes_empty && whole.is_empty() => 0,
        _ => bits_of(0..team.peer_count()),
    };
    let ranks = wanted & !(1 << team.rank());
    let Some(first) = ranks_in(ranks).next() else {
        return 0;
    };
    let len = rooms.of(first).len();
    board.fetch_ahead(team, ranks, len);
    // SAFETY: as in `overwrite`.
    unsafe {
        match *rooms {
            Rooms::Equal(whole, _) => board.read_while(
                team,
                ranks,
                #[inline(always)]
                |from, data| {
                    (data.len() == len)
                        .then(|| whole.unpack(from * len, data))
                        .is_some()
                },
            ),
            Rooms::Listed(rooms) => board.read_while(
                team,
                ranks,
                #[inline(always)]
                |from, data| rooms[from].unpack_whole(data),
            ),
        }
    }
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
pub(super) fn misfit(mark: Mark, sent: usize, least: usize, room: usize) -> Error {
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
