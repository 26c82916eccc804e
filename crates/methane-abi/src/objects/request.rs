//! What is behind an `MPI_Request`.
//!
//! The kinds on the message path are in the handle itself. A send that was over at once and a
//! receive from `MPI_PROC_NULL` are fixed values, and a transfer is its id under two set bits. The
//! others have a table entry.

use std::sync::Arc;

use methane_mpir::device::{Device, RequestId};
use methane_mpir::request::State;
use methane_mpir::{Error, Outcome, Request, Status};

use super::Program;
use crate::arguments::{Argument, Name, Out, StatusOut, convert};
use crate::entry::Pointer;
use crate::errors::{Failure, Owner, Result};
use crate::handles::{Handle, Kind, Object, Reserved};
use crate::{Raw, abi};

const SENT: i32 = i32::MIN;
const FROM_NULL: i32 = SENT + 1;
const TRANSFERS: i32 = -1 << RequestId::BITS;
const _: () = assert!(
    RequestId::BITS <= 30,
    "the table's handles lie below the transfers"
);

/// A request in the table.
#[derive(Clone)]
pub struct Listed {
    /// The operation.
    pub request: Request,
    owner: Owner,
    program: Option<Arc<Program>>,
}

// SAFETY: the only type of this kind.
unsafe impl Object for Listed {
    const KIND: Kind = Kind::Request;
}

impl Listed {
    #[inline(never)]
    pub(super) fn insert(
        request: Request,
        owner: Owner,
        program: Option<Arc<Program>>,
    ) -> Result<Raw> {
        Ok(Handle::insert(Self {
            request,
            owner,
            program,
        })?
        .raw())
    }

    /// Sends an error of the request to its owner's handler, with a callback's own code if any.
    pub fn failure(&self, error: Error) -> Failure {
        let own = self
            .program
            .as_ref()
            .and_then(|program| program.take_failure());
        own.unwrap_or_else(|| error.into()).on(self.owner)
    }

    #[inline(always)]
    fn report(&self, outcome: &mut Outcome, status: StatusOut) -> Result<()> {
        match &self.program {
            Some(program) => program.copy_status(status),
            None => status.set(&outcome.status),
        }
        std::mem::replace(&mut outcome.result, Ok(())).map_err(|error| self.failure(error))
    }
}

/// Where the caller wants a new request.
#[derive(Clone, Copy)]
pub struct NewRequest(Out);

impl NewRequest {
    /// Gives the caller a request, whose errors go to the handler of `owner`: a `&Comm` or a
    /// `Handle`.
    #[inline(always)]
    pub fn set(self, request: Request, owner: impl Into<Owner>) -> Result<()> {
        match request {
            Request::Sent => self.0.set(SENT),
            Request::Transfer(id) => self.0.set(TRANSFERS | id.bits() as i32),
            request => {
                return Listed::insert(request, owner.into(), None).map(|raw| self.set_raw(raw));
            }
        }
        // Neither owns anything, which the optimiser does not see through the drop glue.
        std::mem::forget(request);
        Ok(())
    }

    /// Gives the caller the request of a receive from `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn set_from_null(self) {
        self.0.set(FROM_NULL);
    }

    #[inline(always)]
    pub(crate) fn set_raw(self, handle: Raw) {
        self.0.set(handle);
    }
}

impl Argument<Pointer> for NewRequest {
    #[inline(always)]
    unsafe fn convert(pointer: Pointer, name: Name) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Out::convert(pointer, name) }.map(Self)
    }
}

/// A request's handle, decoded.
#[derive(Clone, Copy)]
pub enum RequestHandle {
    /// `MPI_REQUEST_NULL`
    Null,
    /// A send that was over at once.
    Sent,
    /// A receive from `MPI_PROC_NULL`.
    FromNull,
    /// A transfer, which only the device can tell from a stale or made-up one.
    Transfer(RequestId),
    /// Any other.
    Listed(Handle<Listed>),
}

impl Argument<i64> for RequestHandle {
    #[inline(always)]
    unsafe fn convert(value: i64, name: Name) -> Result<Self, Error> {
        Ok(match Self::in_handle(value) {
            Some(request) => request,
            None if value == abi().request_null.value() => Self::Null,
            None if value == FROM_NULL.into() => Self::FromNull,
            None => Self::Listed(convert(value, name)?),
        })
    }
}

impl RequestHandle {
    /// A send or a transfer.
    #[inline(always)]
    fn in_handle(value: i64) -> Option<Self> {
        if (TRANSFERS.into()..0).contains(&value) {
            return Some(Self::Transfer(RequestId::from_bits(
                (value as i32 & !TRANSFERS) as u32,
            )));
        }
        (value == SENT.into()).then_some(Self::Sent)
    }

    /// The id in a variable, if that holds a transfer.
    #[inline(always)]
    pub fn transfer_in(variable: Out) -> Option<RequestId> {
        match Self::in_handle(variable.get().ok()?)? {
            Self::Transfer(id) => Some(id),
            _ => None,
        }
    }

    /// Gives a new handle to what `wrap` makes of the request with this one, which ends. If that
    /// is no request or no handle is left, nothing happens.
    pub(crate) fn wrap(
        value: i64,
        device: &Device,
        wrap: impl FnOnce(Request) -> Request,
    ) -> Option<Raw> {
        let reserved = Reserved::new().ok()?;
        let unlisted = |request, owner| Listed {
            request,
            owner,
            program: None,
        };
        let mut listed = match Self::in_handle(value) {
            Some(Self::Transfer(id)) => {
                let (so_far, _) = device.inspect(id)?;
                unlisted(Request::Transfer(id), Owner::of_cookie(so_far.cookie))
            }
            Some(_) => unlisted(Request::Sent, Owner::NONE),
            None => Handle::<Listed>::find(Raw::new(value))?.remove().ok()?,
        };
        listed.request = wrap(listed.request);
        Some(reserved.fill(listed).raw())
    }

    /// Runs `action` on the request, which must not be null, and sends its error to the owner.
    #[inline(always)]
    pub fn with<T>(self, action: impl FnOnce(&Request) -> Result<T, Error>) -> Result<T> {
        match self {
            Self::Null => Err(Kind::Request
                .invalid(abi().request_null, "the request")
                .into()),
            Self::Sent => Ok(action(&Request::Sent)?),
            Self::FromNull => Ok(action(&Request::finished(Status::FROM_NULL.into()))?),
            Self::Transfer(id) => Ok(action(&Request::Transfer(id))?),
            Self::Listed(handle) if handle.program.is_none() => {
                action(&handle.request).map_err(|error| handle.failure(error))
            }
            Self::Listed(handle) => {
                // Another thread, or a callback, may end a generalised request meanwhile.
                let listed = handle.object().clone();
                action(&listed.request).map_err(|error| listed.failure(error))
            }
        }
    }

    /// Where it stands. The null request is inactive.
    #[inline(always)]
    pub fn state(self, device: &Device) -> State {
        match self {
            Self::Null => State::Inactive,
            Self::Sent | Self::FromNull => State::Complete,
            Self::Transfer(id) => State::of(device.is_complete(id) != Some(false)),
            Self::Listed(handle) => handle.request.state(device),
        }
    }

    /// Reports on a request that is not pending, and leaves it as it is.
    pub fn look(self, device: &Device, status: StatusOut) -> Result<()> {
        match self {
            _ if self.state(device) == State::Inactive => status.set_empty(),
            Self::Null | Self::Sent => status.set(&Status::EMPTY),
            Self::FromNull => status.set(&Status::FROM_NULL),
            Self::Transfer(id) => status.report(Request::Transfer(id).outcome(device))?,
            Self::Listed(handle) => handle.report(&mut handle.request.outcome(device), status)?,
        }
        Ok(())
    }

    /// Does as [`wait`](Self::wait) with the request in a variable, if that is a send or a receive
    /// that has succeeded. Says whether it has.
    #[inline(always)]
    pub fn collect(device: &Device, variable: Out, status: StatusOut) -> bool {
        let Ok(value) = variable.get() else {
            return false;
        };
        match Self::in_handle(value) {
            Some(Self::Sent) => status.set(&Status::EMPTY),
            Some(Self::Transfer(id)) => match device.collect(id) {
                Some(completion) => status.set(&Outcome::from(completion).status),
                None => return false,
            },
            _ => return false,
        }
        variable.set(abi().request_null);
        true
    }

    /// Waits for it, reports on it, and nulls the caller's variable unless it is persistent.
    #[inline(always)]
    pub fn wait(self, device: &Device, variable: Out, status: StatusOut) -> Result<()> {
        match self {
            Self::Null => status.set_empty(),
            Self::Sent => {
                variable.set(abi().request_null);
                status.set(&Status::EMPTY);
            }
            Self::FromNull => {
                variable.set(abi().request_null);
                status.set(&Status::FROM_NULL);
            }
            Self::Transfer(id) => {
                let outcome = std::mem::ManuallyDrop::new(Request::Transfer(id)).wait(device);
                if !outcome.is_interrupted() {
                    variable.set(abi().request_null);
                }
                return status.report(outcome);
            }
            Self::Listed(handle) if handle.program.is_some() => {
                return wait_for_generalized(handle, device, &{ variable }, status);
            }
            Self::Listed(handle) => {
                // Decided here, so that the variable need not be put in memory for the call.
                let is_persistent = handle.request.is_persistent();
                let result = wait_for_listed(handle, is_persistent, device, status);
                if !is_persistent {
                    variable.set(abi().request_null);
                }
                return result;
            }
        }
        Ok(())
    }

    /// Gives it up and nulls the caller's variable, unless the request refuses.
    pub fn free(self, device: &Device, variable: Out) -> Result<()> {
        if let Self::Listed(handle) = self
            && handle.program.is_some()
        {
            // First, since the variable may be in the state that the callback frees.
            variable.set(abi().request_null);
            return free_generalized(handle, device);
        }
        self.with(|request| request.free(device))?;
        variable.set(abi().request_null);
        if let Self::Listed(handle) = self {
            handle.remove()?;
        }
        Ok(())
    }
}

/// It keeps its handle until it is also complete. An error is only that of its callback.
fn free_generalized(handle: Handle<Listed>, device: &Device) -> Result<()> {
    RequestHandle::Listed(handle).with(|request| {
        let freed = request.free(device);
        if request.state(device) != State::Pending {
            Handle::<Listed>::discard(handle.raw());
        }
        freed
    })
}

/// The variable is nulled after the wait, since the thread that completes the request may read it,
/// and before the callbacks, since it may be in the state that they free.
#[cold]
#[inline(never)]
fn wait_for_generalized(
    handle: Handle<Listed>,
    device: &Device,
    variable: &Out,
    status: StatusOut,
) -> Result<()> {
    handle.request.wait_while_pending(device);
    variable.set(abi().request_null);
    wait_for_listed(handle, false, device, status)
}

#[inline(never)]
fn wait_for_listed(
    handle: Handle<Listed>,
    is_persistent: bool,
    device: &Device,
    status: StatusOut,
) -> Result<()> {
    if is_persistent && let Request::Other(operation) = &handle.request {
        let mut outcome = operation.wait(device);
        let Some(outcome) = &mut outcome else {
            status.set_empty();
            return Ok(());
        };
        return handle.report(outcome, status);
    }
    handle.request.wait_while_pending(device);
    let listed = handle.remove()?;
    listed.report(&mut listed.request.finish(device), status)
}
