//! Puts, gets and accumulates.

use methane_datatype::{Op, PredefinedOp};
use methane_mpir::rma::{Access, Target};

use crate::prelude::*;

/// The request of a call that has one. This comes first in each, since a form that might have to be
/// dropped is kept in memory.
#[inline(always)]
fn request_of(form: Form) -> Option<NewRequest> {
    match form {
        Form::Blocking(_) => None,
        Form::Nonblocking(new) | Form::Persistent(new) => Some(new),
    }
}

/// Starts an access, with a request if the call has one.
#[inline(always)]
fn issue(
    win: Handle<Window>,
    access: Access,
    target: Target,
    new: Option<NewRequest>,
) -> Result<()> {
    // SAFETY: the caller of the call leaves its buffers alone until the access is complete.
    unsafe {
        match new {
            None => Ok(win.access(access, target)?),
            Some(new) => new.set(win.request(access, target)?, win),
        }
    }
}

/// The target's datatype, which most often is the one that `own` has had looked up for `data`.
#[inline(always)]
fn target_type<'a>(
    datatype: Lazy<&'a Datatype>,
    data: Data,
    own: Buffer<'a>,
) -> Result<&'a Datatype> {
    match datatype.raw() == data.handle && own.count() > 0 {
        true => Ok(own.datatype()),
        false => Ok(datatype.get()?),
    }
}

#[inline(always)]
fn target(rank: Destination, displacement: isize, count: usize, datatype: &Datatype) -> Target<'_> {
    Target {
        rank,
        displacement,
        count,
        datatype,
    }
}

#[inline(always)]
fn predefined(op: &Operation) -> Result<&'static Op> {
    match op {
        Operation::Predefined(op) => Ok(op),
        Operation::User { .. } => {
            Err(error!(Op, "op is the program's own, not a predefined one").into())
        }
    }
}

/// `MPI_Put`, `MPI_Rput`.
#[inline(always)]
pub fn put(
    data: Data,
    rank: Destination,
    displacement: isize,
    Count(count): Count,
    datatype: Lazy<&Datatype>,
    win: Handle<Window>,
    form: Form,
) -> Result<()> {
    let (new, own) = (request_of(form), data.buffer()?);
    let target = target(rank, displacement, count, target_type(datatype, data, own)?);
    issue(win, Access::Put(own), target, new)
}

/// `MPI_Get`, `MPI_Rget`.
#[inline(always)]
pub fn get(
    room: Data,
    rank: Destination,
    displacement: isize,
    Count(count): Count,
    datatype: Lazy<&Datatype>,
    win: Handle<Window>,
    form: Form,
) -> Result<()> {
    let (new, own) = (request_of(form), room.buffer_mut()?);
    let datatype = target_type(datatype, room, own.as_buffer())?;
    let target = target(rank, displacement, count, datatype);
    issue(win, Access::Get(own), target, new)
}

/// `MPI_Accumulate`, `MPI_Raccumulate`.
#[inline(always)]
pub fn accumulate(
    data: Data,
    rank: Destination,
    displacement: isize,
    Count(count): Count,
    datatype: Lazy<&Datatype>,
    op: &Operation,
    win: Handle<Window>,
    form: Form,
) -> Result<()> {
    let (new, own) = (request_of(form), data.buffer()?);
    let target = target(rank, displacement, count, target_type(datatype, data, own)?);
    let access = Access::Accumulate {
        data: own,
        op: predefined(op)?,
        result: None,
    };
    issue(win, access, target, new)
}

/// `MPI_Get_accumulate`, `MPI_Rget_accumulate`.
#[inline(always)]
pub fn get_accumulate(
    data: Data,
    result: BufferMut,
    rank: Destination,
    displacement: isize,
    Count(count): Count,
    datatype: &Datatype,
    op: &Operation,
    win: Handle<Window>,
    form: Form,
) -> Result<()> {
    let new = request_of(form);
    let access = fetching(
        predefined(op)?,
        #[inline(always)]
        || data.buffer(),
        result,
    )?;
    issue(
        win,
        access,
        target(rank, displacement, count, datatype),
        new,
    )
}

/// `MPI_Fetch_and_op`.
#[inline(always)]
pub fn fetch_and_op(
    data: Address,
    result: Address,
    datatype: &Datatype,
    rank: Destination,
    displacement: isize,
    op: &Operation,
    win: &Window,
) -> Result<()> {
    let access = fetching(
        predefined(op)?,
        #[inline(always)]
        || data.buffer(1, datatype),
        result.buffer_mut(1, datatype)?,
    )?;
    // SAFETY: as in `issue`.
    Ok(unsafe { win.access(access, target(rank, displacement, 1, datatype)) }?)
}

/// With `MPI_NO_OP`, the arguments for the data are not even checked.
#[inline(always)]
fn fetching<'a>(
    op: &'a Op,
    data: impl FnOnce() -> Result<Buffer<'a>, Error>,
    result: BufferMut<'a>,
) -> Result<Access<'a>> {
    let data = match op.predefined() {
        // Any buffer would do, and this one is of the same shape as in most other calls.
        Some(PredefinedOp::NoOp) => result.as_buffer(),
        _ => data()?,
    };
    let result = Some(result);
    Ok(Access::Accumulate { data, op, result })
}

/// `MPI_Compare_and_swap`.
#[inline(always)]
pub fn compare_and_swap(
    value: Address,
    compare: Address,
    result: Address,
    datatype: &Datatype,
    rank: Destination,
    displacement: isize,
    win: &Window,
) -> Result<()> {
    let access = Access::CompareAndSwap {
        value: value.buffer(1, datatype)?,
        compare: compare.buffer(1, datatype)?,
        result: result.buffer_mut(1, datatype)?,
    };
    // SAFETY: as in `issue`.
    Ok(unsafe { win.access(access, target(rank, displacement, 1, datatype)) }?)
}
