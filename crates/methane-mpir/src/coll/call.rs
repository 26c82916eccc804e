//! The blocking, nonblocking and persistent forms, each written once for every collective.

use std::mem::ManuallyDrop;
use std::pin::Pin;

use methane_datatype::Op;
use methane_device::{Completion, Manner, Routine, Runs};

use super::alone::Alone;
use super::history::Signature;
use super::keep::Keep;
use super::routine::{routine_for, runs_of};
use super::steps::Steps;
use super::{Team, Ticket, persistent};
use crate::{Comm, Request, Result};

/// The description of a collective call. Fields that the standard ignores at a rank may hold
/// anything there, such as an empty buffer.
pub trait Call: Alone + Keep + Signature {
    /// Checks the arguments, with no communication.
    #[doc(hidden)]
    fn check(&self, team: &Team<'_>) -> Result<()>;

    /// Does this rank's part of a checked call.
    #[doc(hidden)]
    fn run(&self, steps: &mut Steps<'_>) -> impl Future<Output = ()> + Send;

    /// The operation, if it is a reduction.
    #[doc(hidden)]
    fn op(&self) -> Option<&Op> {
        None
    }
}

impl Comm {
    /// The blocking form of a collective.
    #[inline(always)]
    pub fn perform(&self, call: impl Call) -> Result<()> {
        let mut team = self.checked_team(&call)?;
        if self.did_alone(&call) {
            return Ok(());
        }
        team.tag = self.ticket_for(&call).0;
        team.check_not_revoked()?;
        let (mut board, mut steps) = (None, Steps::new(team));
        if team.locality.crowded {
            board = self.board_for(&steps.team);
        }
        if let Some(board) = &mut board {
            board.expect(call.root().and_then(|root| root.within(&team)));
            steps.use_board(board);
        }
        finish(call.run(&mut steps));
        steps.result()
    }

    /// The nonblocking form.
    ///
    /// # Safety
    /// The memory of the call's buffers stays valid until the request is over.
    #[inline(always)]
    pub unsafe fn start<C: Call<Kept: Call>>(&self, call: C) -> Result<Request> {
        self.checked_team(&call)?;
        if self.did_alone(&call) {
            return Ok(Request::Sent);
        }
        let (ticket, runs) = (self.nonblocking_ticket_for(&call), runs_of(&call));
        // SAFETY: the caller's promise.
        let routine = unsafe { routine_for(self, call, ticket) };
        // Most short collectives with a root are over at once for some ranks, and then need no request.
        Ok(
            match self.device().start_routine(routine, runs, self.cookie()) {
                Ok(id) => id.map_or(Request::Sent, Request::Transfer),
                Err(routine) => as_task(self, runs, routine),
            },
        )
    }

    /// The persistent form. It takes its place in the order of collectives now.
    ///
    /// # Safety
    /// The memory of the call's buffers is valid whenever the request is active.
    pub unsafe fn init<C: Call<Kept: Call>>(&self, call: C) -> Result<Request> {
        self.checked_team(&call)?;
        // SAFETY: the caller's promise.
        let routine = unsafe { routine_for(self, call, self.reserve_for(&call)) };
        persistent::request_for(self, routine, runs_of(&call))
    }

    /// A call that fails its checks takes no place in the order, so it may be made again.
    #[inline(always)]
    fn checked_team(&self, call: &impl Call) -> Result<Team<'_>> {
        let team = self.team_for(Ticket(0));
        call.check(&team)?;
        Ok(team)
    }
}

/// Runs steps that block. Once they are over they hold nothing, and to drop them would still take a
/// call for each level of futures.
#[inline(always)]
fn finish(steps: impl Future<Output = ()>) {
    let mut steps = ManuallyDrop::new(steps);
    // SAFETY: they stay where they are. In this manner they never give way, so one poll ends them or
    // unwinds through them, and nothing refers to them after either.
    let polled = unsafe { Pin::new_unchecked(&mut *steps) }.poll(&mut Manner::blocking());
    assert!(polled.is_ready());
}

/// A collective that has its place in the order must go on, even with no request left for it.
#[cold]
fn as_task(comm: &Comm, runs: Runs, routine: Routine) -> Request {
    let cookie = comm.cookie();
    Request::spawn(comm.device(), runs, async move {
        let completion = Completion {
            cookie,
            fault: routine.await,
            ..Completion::default()
        };
        completion.into()
    })
}
