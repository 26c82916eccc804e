//! Collectives that take several calls of a [board](super::board), as many as their length needs.
//!
//! Ranks that took different numbers would never again be at the same call. So the first call only
//! compares their lengths, and unless all agree it is the last, as it is for a rank with little data.

use methane_datatype::{Buffer, BufferMut};
use methane_device::Mark;

use super::batch::Batch;
use super::notes::misfit;
use super::steps::{Steps, mark_of};
use crate::{Class, error};

/// The mark of a note that only tells a length. A rank that expects data in its place has less room
/// than that length, and so must fail.
const LENGTH: Mark = mark_of(Class::Truncate);

impl Steps<'_> {
    /// Comes before the first of several rounds for `len` bytes. `false` if none may be done, which
    /// is an error. Messages need no agreement, since no later collective can match them.
    pub(super) async fn agree_on_rounds(&mut self, len: usize) -> bool {
        let Some(board) = &mut self.board else {
            return true;
        };
        let bytes = len.to_ne_bytes();
        let is_told = board.write(&self.team, None, &Buffer::from_bytes(&bytes), LENGTH);
        let mut all_agree = true;
        self.round_of_notes(is_told, |steps, from| {
            let agrees = steps.compare_length(from, len);
            all_agree &= agrees != Some(false);
            agrees.is_some()
        })
        .await;
        if all_agree {
            self.next_round();
        }
        all_agree
    }

    /// Whether a rank has told the same length, unless a receive must follow.
    fn compare_length(&mut self, from: usize, len: usize) -> Option<bool> {
        let (note, mark) = self.board.as_mut()?.read_any(&self.team, from)?;
        let told = note.try_into().ok().filter(|_| mark == LENGTH);
        let error = match told.map(usize::from_ne_bytes) {
            Some(theirs) if theirs == len => return Some(true),
            Some(theirs) => misfit(0, theirs, len, len),
            None => error!(
                Other,
                "the ranks disagree on the size of the data: rank {from} has less than {len} bytes"
            ),
        };
        self.spoil(error);
        Some(false)
    }

    /// Has `read` take each other rank's note. Only a failure keeps a note off the board, and an
    /// empty message then passes that on.
    pub(super) async fn round_of_notes(
        &mut self,
        is_written: bool,
        mut read: impl FnMut(&mut Self, usize) -> bool,
    ) {
        let ((rank, size), mut batch) = (self.place(), Batch::default());
        if !is_written {
            self.send_to_all_in(&mut batch, Buffer::empty());
        }
        for from in (0..size).filter(|&from| from != rank) {
            if !read(self, from) {
                self.receive_at_least(from, &BufferMut::empty(), 1).await;
            }
        }
        self.finish(&mut batch).await;
    }
}
