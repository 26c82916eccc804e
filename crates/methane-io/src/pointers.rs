//! Reading and moving the individual and the shared pointer. Both count etypes of the view.

use methane_datatype::BufferMut;
use methane_mpir::{Result, error};

use crate::File;
use crate::agreement::Ranks;
use crate::layout::LIMIT;

/// What a seek counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whence {
    /// The start of the view.
    Start,
    /// Where the pointer is.
    Current,
    /// The end of the file.
    End,
}

impl File {
    /// The individual pointer.
    pub fn position(&self) -> Result<u64> {
        self.0.mode.check_random_access()?;
        Ok(self.0.state.lock().pointer as u64)
    }

    /// Moves the individual pointer.
    pub fn seek(&self, offset: i64, whence: Whence) -> Result<()> {
        let current = self.position()? as usize;
        let target = self.target(current, offset, whence)?;
        self.0.state.lock().pointer = target;
        Ok(())
    }

    /// The shared pointer. This is not collective.
    pub async fn shared_position(&self) -> Result<u64> {
        Ok(self.0.shared.advance(0).await? as u64)
    }

    /// Moves the shared pointer, after every rank's earlier uses of it.
    pub async fn seek_shared(&self, offset: i64, whence: Whence) -> Result<()> {
        self.0.mode.check_random_access()?;
        let (ranks, shared) = (self.ranks(), &self.0.shared);
        ranks.all_equal("the offset", Ok(offset)).await?;
        let seek = || {
            self.target(shared.get(), offset, whence)
                .inspect(|&to| shared.set(to))
        };
        ranks.root_does(seek).await.map(drop)
    }

    /// Moves the shared pointer past every rank's `etypes`, and gives where this rank's start.
    pub(crate) async fn advance_in_order(&self, ranks: Ranks<'_>, etypes: usize) -> Result<usize> {
        let (rank, size) = (ranks.team.rank(), ranks.team.size());
        let mut all = vec![etypes; size];
        ranks.vital(
            ranks
                .team
                .allgather(None, BufferMut::from_slice(&mut all))
                .await,
        )?;
        let before = |rank| all[..rank].iter().copied().fold(0, usize::saturating_add);
        let start = ranks
            .root_does(|| Ok(self.0.shared.add(before(size))))
            .await?;
        Ok(start.saturating_add(before(rank)))
    }

    fn target(&self, current: usize, offset: i64, whence: Whence) -> Result<usize> {
        let base = match whence {
            Whence::Start => 0,
            Whence::Current => current,
            Whence::End => self.view().end(self.0.storage.size()?),
        };
        let target = base
            .checked_add_signed(offset as isize)
            .filter(|&to| to <= LIMIT);
        target.ok_or_else(|| error!(Arg, "a seek of {offset} etypes from {base} leaves the view"))
    }
}
