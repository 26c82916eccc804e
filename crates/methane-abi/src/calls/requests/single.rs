//! Waiting for, testing, starting, cancelling and freeing one request.

use std::task::Poll;

use methane_mpir::request::State;

use crate::prelude::*;

/// `MPI_Wait`.
#[inline(always)]
pub fn wait(request: Out, status: StatusOut) -> Result<()> {
    request
        .get::<RequestHandle>()?
        .wait(runtime::device(), request, status)
}

/// `MPI_Test`.
#[inline(always)]
pub fn test(request: Out, flag: Out, status: StatusOut) -> Result<()> {
    let handle = request.get()?;
    match is_over(handle, flag) {
        true => handle.wait(runtime::device(), request, status),
        false => Ok(()),
    }
}

/// `MPI_Request_get_status`.
pub fn get_status(request: RequestHandle, flag: Out, status: StatusOut) -> Result<()> {
    match is_over(request, flag) {
        true => request.look(runtime::device(), status),
        false => Ok(()),
    }
}

#[inline(always)]
fn is_over(request: RequestHandle, flag: Out) -> bool {
    let device = runtime::device();
    let over = device.test(
        #[inline(always)]
        || match request.state(device) {
            State::Pending => Poll::Pending,
            State::Inactive | State::Complete => Poll::Ready(()),
        },
    );
    flag.set(over.is_ready());
    over.is_ready()
}

/// `MPI_Start`.
#[inline(always)]
pub fn start(request: Out) -> Result<()> {
    request
        .get::<RequestHandle>()?
        .with(|request| request.start(runtime::device()))
}

/// `MPI_Startall`.
pub fn start_all(Count(count): Count, requests: Array) -> Result<()> {
    requests.elements(count)?.try_for_each(start)
}

/// `MPI_Cancel`.
pub fn cancel(request: Out) -> Result<()> {
    request
        .get::<RequestHandle>()?
        .with(|request| request.cancel(runtime::device()))
}

/// `MPI_Request_free`.
pub fn free(request: Out) -> Result<()> {
    request
        .get::<RequestHandle>()?
        .free(runtime::device(), request)
}
