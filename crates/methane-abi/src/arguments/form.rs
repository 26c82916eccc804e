//! The forms that an operation can be called in.

use methane_mpir::device::Runs;
use methane_mpir::{Error, Info, Outcome, Request, error};

use super::{Argument, Name, StatusOut, convert};
use crate::entry::RawForm;
use crate::errors::{Owner, Result};
use crate::objects::NewRequest;
use crate::runtime;

/// The form of a call, with the parameters that belong to it.
pub enum Form {
    /// With a status, which is ignored if the call has none.
    Blocking(StatusOut),
    /// With a request.
    Nonblocking(NewRequest),
    /// With a request. Its hints are checked, but no call has any.
    Persistent(NewRequest),
}

impl Form {
    /// Runs an operation on the stack for a blocking call, or as a task for a nonblocking one.
    pub fn run<F>(self, owner: impl Into<Owner>, runs: Runs, operation: F) -> Result<()>
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let device = runtime::device();
        match self {
            Self::Blocking(status) => status.report(device.block_on(operation)),
            Self::Nonblocking(new) => new.set(Request::spawn(device, runs, operation), owner),
            Self::Persistent(_) => Err(error!(Intern, "a future runs only once").into()),
        }
    }

    /// Waits for a request in a blocking call, and otherwise gives it to the caller.
    pub fn deliver(self, owner: impl Into<Owner>, request: Request) -> Result<()> {
        match self {
            Self::Blocking(status) => status.report(request.wait(runtime::device())),
            Self::Nonblocking(new) | Self::Persistent(new) => new.set(request, owner),
        }
    }
}

impl Argument<RawForm> for Form {
    #[inline(always)]
    unsafe fn convert(form: RawForm, _: Name) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe {
            Ok(match form {
                RawForm::Blocking(None) => Self::Blocking(StatusOut::IGNORE),
                RawForm::Blocking(Some(status)) => {
                    Self::Blocking(StatusOut::convert(status, "status")?)
                }
                RawForm::Nonblocking(request) => {
                    Self::Nonblocking(NewRequest::convert(request, "request")?)
                }
                RawForm::Persistent(info, request) => {
                    info.map(|info| convert::<Info>(info, "info")).transpose()?;
                    Self::Persistent(NewRequest::convert(request, "request")?)
                }
            })
        }
    }
}
