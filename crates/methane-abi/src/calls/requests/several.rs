//! Waiting for and testing all, any or some of an array of requests.
//!
//! Each kind of call has one check of the requests' states, which a wait repeats and a test tries.

use std::ops::Range;
use std::task::Poll;

use methane_mpir::device::Device;
use methane_mpir::request::State;

use crate::errors::codes;
use crate::prelude::*;

/// What becomes of a request that is over.
#[derive(Clone, Copy)]
enum Then {
    Finish,
    Keep,
}

impl Then {
    #[inline(always)]
    fn apply(self, device: &Device, variable: Out, status: StatusOut) -> Result<Result<()>, Error> {
        let request: RequestHandle = variable.get()?;
        Ok(match self {
            Self::Finish => request.wait(device, variable, status),
            Self::Keep => request.look(device, status),
        })
    }
}

/// `MPI_Waitall`: waits for each in turn, which makes progress on all.
#[inline(always)]
pub fn wait_all(Count(count): Count, requests: Array, statuses: Statuses) -> Result<()> {
    let variable_at = requests.first(count)?;
    if runtime::process().expects_deaths() && ends_in_loss(count, requests)? {
        return conclude_failed(None, 0, (count, &variable_at), statuses, Then::Finish);
    }
    conclude((count, variable_at), statuses, Then::Finish)?;
    if !statuses.is_ignored() {
        // The standard leaves these fields alone, but MPICH sets them here and its programs read them.
        let status_at = statuses.first(count)?;
        (0..count).for_each(|index| status_at(index).set_error(abi().success));
    }
    Ok(())
}

/// Waits until every request is over or one has met a loss, which an earlier one may be waiting on.
#[cold]
fn ends_in_loss(count: usize, requests: Array) -> Result<bool> {
    let handles: Vec<RequestHandle> = requests.read(count)?;
    let given = handles.into_iter().filter(|it| {
        !matches!(
            it,
            RequestHandle::Null | RequestHandle::Sent | RequestHandle::FromNull
        )
    });
    let requests = given.map(|handle| handle.with(|request| Ok(request.clone())));
    Ok(runtime::process().wait_for_all_or_loss(&requests.collect::<Result<Vec<_>>>()?))
}

fn is_loss(failure: &Failure) -> bool {
    failure.error().class().is_loss()
}

/// `MPI_Testall`.
#[inline]
pub fn test_all(Count(count): Count, requests: Array, flag: Out, statuses: Statuses) -> Result<()> {
    try_all(count, requests, flag, statuses, Then::Finish)
}

/// `MPI_Request_get_status_all`.
pub fn get_status_all(
    Count(count): Count,
    requests: Array,
    flag: Out,
    statuses: Statuses,
) -> Result<()> {
    try_all(count, requests, flag, statuses, Then::Keep)
}

#[inline(always)]
fn try_all(count: usize, requests: Array, flag: Out, statuses: Statuses, then: Then) -> Result<()> {
    let (device, variables) = (runtime::device(), requests.elements(count)?);
    let over = device.test(
        #[inline(always)]
        || {
            for variable in variables.clone() {
                if variable.get::<RequestHandle>()?.state(device) == State::Pending {
                    return Poll::Pending;
                }
            }
            Poll::Ready(Ok::<_, Error>(()))
        },
    )?;
    flag.set(over.is_ready());
    if over.is_ready() {
        conclude((count, requests.first(count)?), statuses, then)
    } else {
        Ok(())
    }
}

/// `MPI_Waitany`.
pub fn wait_any(Count(count): Count, requests: Array, index: Out, status: StatusOut) -> Result<()> {
    let found = runtime::device().wait_until(|| first_complete(count, requests))?;
    conclude_one(found, index, status, Then::Finish)
}

/// `MPI_Testany`.
#[inline]
pub fn test_any(
    Count(count): Count,
    requests: Array,
    index: Out,
    flag: Out,
    status: StatusOut,
) -> Result<()> {
    try_any(count, requests, index, flag, status, Then::Finish)
}

/// `MPI_Request_get_status_any`.
pub fn get_status_any(
    Count(count): Count,
    requests: Array,
    index: Out,
    flag: Out,
    status: StatusOut,
) -> Result<()> {
    try_any(count, requests, index, flag, status, Then::Keep)
}

#[inline(always)]
fn try_any(
    count: usize,
    requests: Array,
    index: Out,
    flag: Out,
    status: StatusOut,
    then: Then,
) -> Result<()> {
    let found = runtime::device().test(|| first_complete(count, requests))?;
    flag.set(found.is_ready());
    match found {
        Poll::Ready(found) => conclude_one(found, index, status, then),
        Poll::Pending => {
            index.set(abi().undefined);
            Ok(())
        }
    }
}

/// A complete request: its index, and the caller's variable.
type Found = (usize, Out);

/// Shows `visit` each request that is complete, for as long as it gives `true`. Says whether any of
/// those that it passed over is pending.
#[inline(always)]
fn search(
    count: usize,
    requests: Array,
    mut visit: impl FnMut(Found) -> bool,
) -> Result<bool, Error> {
    let (device, variable_at) = (runtime::device(), requests.first(count)?);
    let (mut index, mut is_any_pending) = (0, false);
    while index < count {
        let (at, variable) = (index, variable_at(index));
        index += 1;
        match variable.get::<RequestHandle>()?.state(device) {
            State::Complete if !visit((at, variable)) => break,
            State::Complete | State::Inactive => {}
            State::Pending => {
                index += requests.of_either_width(
                    #[inline(always)]
                    |requests| {
                        let rest = (index..count).map(requests.first(count)?);
                        Ok::<_, Error>(
                            device.count_pending(rest.map_while(RequestHandle::transfer_in)),
                        )
                    },
                )?;
                is_any_pending = true;
            }
        }
    }
    Ok(is_any_pending)
}

/// The first request that is complete, or `None` if none is active.
#[inline(always)]
fn first_complete(count: usize, requests: Array) -> Poll<Result<Option<Found>, Error>> {
    let mut first = None;
    let is_any_pending = search(count, requests, |found| {
        first = Some(found);
        false
    })?;
    match first {
        None if is_any_pending => Poll::Pending,
        _ => Poll::Ready(Ok(first)),
    }
}

fn conclude_one(found: Option<Found>, index: Out, status: StatusOut, then: Then) -> Result<()> {
    index.set(found.map(|(index, _)| index));
    let Some((_, variable)) = found else {
        status.set_empty();
        return Ok(());
    };
    then.apply(runtime::device(), variable, status)?
}

/// `MPI_Waitsome`.
pub fn wait_some(
    Count(count): Count,
    requests: Array,
    completed: Out,
    indices: Array,
    statuses: Statuses,
) -> Result<()> {
    let found = runtime::device().wait_until(|| all_complete(count, requests));
    conclude_some(
        Poll::Ready(found?),
        completed,
        indices,
        statuses,
        Then::Finish,
    )
}

/// `MPI_Testsome`.
#[inline]
pub fn test_some(
    Count(count): Count,
    requests: Array,
    completed: Out,
    indices: Array,
    statuses: Statuses,
) -> Result<()> {
    conclude_some(
        try_some(count, requests)?,
        completed,
        indices,
        statuses,
        Then::Finish,
    )
}

/// `MPI_Request_get_status_some`.
pub fn get_status_some(
    Count(count): Count,
    requests: Array,
    completed: Out,
    indices: Array,
    statuses: Statuses,
) -> Result<()> {
    conclude_some(
        try_some(count, requests)?,
        completed,
        indices,
        statuses,
        Then::Keep,
    )
}

#[inline(always)]
fn try_some(count: usize, requests: Array) -> Poll<Result<Vec<Found>, Error>> {
    runtime::device().test(|| all_complete(count, requests))
}

/// The requests that are complete: at least one, unless none is active.
#[inline(always)]
fn all_complete(count: usize, requests: Array) -> Poll<Result<Vec<Found>, Error>> {
    let (device, mut found) = (runtime::device(), Vec::new());
    let is_any_pending = |found: &mut Vec<_>| {
        found.clear();
        search(count, requests, |complete| {
            found.push(complete);
            true
        })
    };
    if is_any_pending(&mut found)? {
        if found.is_empty() {
            return Poll::Pending;
        }
        // A program that always has a complete request would otherwise never poll for the rest.
        if device.progress() {
            is_any_pending(&mut found)?;
        }
    }
    Poll::Ready(Ok(found))
}

#[inline(always)]
fn conclude_some(
    found: Poll<Vec<Found>>,
    completed: Out,
    indices: Array,
    statuses: Statuses,
    then: Then,
) -> Result<()> {
    let Poll::Ready(found) = found else {
        completed.set(0);
        return Ok(());
    };
    completed.set(Some(found.len()).filter(|&count| count > 0));
    indices.write(found.iter().map(|&(index, _)| index))?;
    conclude((found.len(), |index: usize| found[index].1), statuses, then)
}

/// Waits for each request, and fills the statuses in order. Their error fields change only if one fails.
#[inline(always)]
fn conclude(
    (count, variable_at): (usize, impl Fn(usize) -> Out + Copy),
    statuses: Statuses,
    then: Then,
) -> Result<()> {
    let (device, status_at) = (runtime::device(), statuses.first(count)?);
    let mut index = 0;
    loop {
        if let Then::Finish = then {
            index = collect(device, index..count, variable_at, status_at);
        }
        if index == count {
            return Ok(());
        }
        if let Err(failure) = then.apply(device, variable_at(index), status_at(index))? {
            return conclude_failed(
                Some(failure),
                index,
                (count, &{ variable_at }),
                statuses,
                then,
            );
        }
        index += 1;
    }
}

/// Concludes a run of transfers that have succeeded, in a loop with no call. Gives its end.
#[inline(always)]
fn collect(
    device: &Device,
    indices: Range<usize>,
    variable_at: impl Fn(usize) -> Out,
    status_at: impl Fn(usize) -> StatusOut,
) -> usize {
    let mut index = indices.start;
    while index < indices.end
        && RequestHandle::collect(device, variable_at(index), status_at(index))
    {
        index += 1;
    }
    index
}

/// Puts each request's code in its status, after `succeeded` have and then perhaps one has failed.
/// After a lost process, the requests that are pending may never complete, and so are left.
#[cold]
fn conclude_failed(
    failure: Option<Failure>,
    succeeded: usize,
    (count, variable_at): (usize, &dyn Fn(usize) -> Out),
    statuses: Statuses,
    then: Then,
) -> Result<()> {
    let done = succeeded + usize::from(failure.is_some());
    let (device, status_at) = (runtime::device(), statuses.first(count)?);
    let code = |index, failure: &Failure| failure.code(&format!("request {index}"));
    (0..succeeded).for_each(|index| status_at(index).set_error(abi().success));
    if let Some(failure) = &failure {
        status_at(succeeded).set_error(code(succeeded, failure));
    }

    let mut gave_up = failure.as_ref().is_none_or(is_loss);
    let mut first = failure.map(|failure| (succeeded, failure));
    for index in done..count {
        let (variable, status) = (variable_at(index), status_at(index));
        if gave_up && variable.get::<RequestHandle>()?.state(device) == State::Pending {
            status.set_error(codes::number(Class::Pending));
            continue;
        }
        let failure = then.apply(device, variable, status)?.err();
        gave_up |= failure.as_ref().is_some_and(is_loss);
        status.set_error(
            failure
                .as_ref()
                .map_or(abi().success, |failure| code(index, failure)),
        );
        first = first.or(failure.map(|failure| (index, failure)));
    }
    // An interrupted receive may have found its message after all.
    let (index, first) =
        first.ok_or_else(|| error!(InStatus, "some requests are still pending"))?;
    let summary = error!(InStatus, "request {index} failed with {}", first.error());
    Err(Failure::from(summary).on(first.owner().unwrap_or(Owner::NONE)))
}
