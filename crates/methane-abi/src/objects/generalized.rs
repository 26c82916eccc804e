//! What a generalised request has beside the others: the program's callbacks.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use methane_mpir::request::Callbacks;
use methane_mpir::{Error, Outcome, Request};

use super::Listed;
use crate::arguments::{Address, Callback, StatusOut, StatusRef};
use crate::errors::{Failure, Owner, Result};
use crate::{Raw, abi, lock};

type QueryFunction = unsafe extern "C-unwind" fn(*mut c_void, *mut i32) -> i32;
type FreeFunction = unsafe extern "C-unwind" fn(*mut c_void) -> i32;
type CancelFunction = unsafe extern "C-unwind" fn(*mut c_void, i32) -> i32;

/// The program's callbacks, and what they last gave. A status and a code go back to the program
/// exactly as they came, which the layer below has no types for.
pub struct Program {
    query: Option<Callback>,
    free: Option<Callback>,
    cancel: Option<Callback>,
    extra_state: Address,
    status: Mutex<[i32; 8]>,
    failure: Mutex<Option<Failure>>,
}

impl Program {
    /// Callbacks that have not been called yet.
    pub fn new(
        query: Option<Callback>,
        free: Option<Callback>,
        cancel: Option<Callback>,
        extra_state: Address,
    ) -> Self {
        Self {
            query,
            free,
            cancel,
            extra_state,
            status: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    /// The handle of a new request that has these callbacks.
    pub fn start(self) -> Result<Raw> {
        let program = Arc::new(self);
        let request = Request::generalized(Shared(program.clone()));
        Listed::insert(request, Owner::NONE, Some(program))
    }

    /// Copies the status of the last query, all but its error field.
    pub(super) fn copy_status(&self, status: StatusOut) {
        if let Some(status) = status.get() {
            let error = status.field(abi().f_error);
            status.copy_from(StatusRef::of(&mut lock(&self.status)));
            status.set_field(abi().f_error, error);
        }
    }

    pub(super) fn take_failure(&self) -> Option<Failure> {
        lock(&self.failure).take()
    }

    fn check(&self, code: Option<i32>, callback: &str) -> Result<(), Error> {
        Failure::check(code.unwrap_or(0), callback)
            .map_err(|failure| lock(&self.failure).insert(failure).error().clone())
    }
}

struct Shared(Arc<Program>);

impl Callbacks for Shared {
    fn query(&self) -> Outcome {
        let (Self(program), mut words) = (self, StatusRef::BLANK);
        let status = StatusRef::of(&mut words);
        StatusOut::from(status).set_empty();
        // SAFETY: the user gave it as a query callback.
        let code = program.query.map(|callback| unsafe {
            callback.function::<QueryFunction>()(program.extra_state.get(), status.as_ptr())
        });
        *lock(&program.status) = words;
        program.check(code, "query").into()
    }

    fn free(&self) -> Result<(), Error> {
        let state = self.0.extra_state.get();
        // SAFETY: the user gave it as a free callback.
        let code = self
            .0
            .free
            .map(|callback| unsafe { callback.function::<FreeFunction>()(state) });
        self.0.check(code, "free")
    }

    fn cancel(&self, complete: bool) -> Result<(), Error> {
        // SAFETY: the user gave it as a cancel callback.
        let code = self.0.cancel.map(|callback| unsafe {
            callback.function::<CancelFunction>()(self.0.extra_state.get(), complete.into())
        });
        self.0.check(code, "cancel")
    }
}
