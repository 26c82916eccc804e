//! The ranks of a file as they take one collective step: how they come to the same result, and
//! what they do when one is lost.

use methane_datatype::{BufferMut, Op};
use methane_mpir::coll::{Team, Ticket};
use methane_mpir::{Class, Comm, Error, Result, ensure, error};

/// The ranks of a file, in one collective operation.
#[derive(Clone, Copy)]
pub struct Ranks<'a> {
    comm: &'a Comm,
    pub team: Team<'a>,
}

impl<'a> Ranks<'a> {
    /// For the next operation on a file's own communicator.
    pub fn next(comm: &'a Comm) -> Self {
        Self::at(comm, comm.reserve())
    }

    pub fn at(comm: &'a Comm, ticket: Ticket) -> Self {
        let team = comm.team_for(ticket);
        Self { comm, team }
    }

    pub fn is_root(self) -> bool {
        self.comm.rank() == 0
    }

    /// Passes on the result of a step that the others depend on. A rank that fails one cannot know
    /// what they will wait for next, so it revokes the file's communicator, which releases them.
    pub fn vital<T>(self, step: Result<T>) -> Result<T> {
        step.inspect_err(|_| self.comm.revoke()).map_err(explain)
    }

    /// Fails everywhere if `mine` is an error anywhere.
    pub async fn all_succeed(self, mine: Result<()>) -> Result<()> {
        self.extremes(mine.map(|()| 0)).await.map(drop)
    }

    /// Also fails unless every rank has the same value.
    pub async fn all_equal(self, what: &str, mine: Result<i64>) -> Result<i64> {
        let (least, most) = self.extremes(mine).await?;
        ensure!(
            least == most,
            NotSame,
            "{what} differs between ranks, from {least} to {most}"
        );
        Ok(most)
    }

    /// Has rank 0 alone run `step`, and gives everyone its result.
    pub async fn root_does(self, step: impl FnOnce() -> Result<usize>) -> Result<usize> {
        let mine = if self.is_root() {
            step().map(|value| value as i64)
        } else {
            Ok(i64::MIN)
        };
        Ok(self.extremes(mine).await?.1 as usize)
    }

    /// The least and the greatest value, or an error: a rank's own, or else the lowest rank's.
    async fn extremes(self, mine: Result<i64>) -> Result<(i64, i64)> {
        const NOBODY: i64 = i64::MIN;
        let mut votes = match mine {
            Ok(value) => [NOBODY, !value, value],
            Err(_) => [!(self.comm.rank() as i64), 0, 0],
        };
        let result = BufferMut::from_slice(&mut votes);
        self.vital(self.team.allreduce(None, result, &Op::MAX).await)?;
        let [failed, least, most] = votes;
        if failed == NOBODY {
            return Ok((!least, most));
        }
        let theirs = self.error_of(!failed as usize, mine.as_ref().err()).await;
        Err(mine.err().unwrap_or(theirs))
    }

    async fn error_of(self, rank: usize, mine: Option<&Error>) -> Error {
        let encode = |error: &Error| [&[error.class() as u8], error.message().as_bytes()].concat();
        let told = self
            .team
            .bcast_bytes(mine.map(encode).unwrap_or_default(), rank)
            .await;
        let told = match self.vital(told) {
            Ok(told) => told,
            Err(error) => return error,
        };
        let class = told
            .first()
            .and_then(|&class| Class::ALL.get(usize::from(class)));
        let message = String::from_utf8_lossy(told.get(1..).unwrap_or_default());
        Error::new(
            *class.unwrap_or(&Class::Io),
            format_args!("at rank {rank}: {message}"),
        )
    }
}

/// The program cannot revoke a file's communicator, so a revocation is news of a failure.
pub fn explain(error: Error) -> Error {
    match error.class() {
        Class::Revoked => error!(
            ProcFailed,
            "a rank of the file failed in a collective operation"
        ),
        _ => error,
    }
}
