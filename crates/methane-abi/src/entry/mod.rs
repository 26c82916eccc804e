//! The way into every call: the gate, the catching of panics, and the raising of errors.

#[macro_use]
mod macros;
mod binding;
pub(crate) mod callers;
mod observer;
mod raw;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use methane_mpir::{Class, error};

pub use crate::handles::Kind;
pub(crate) use binding::{CBinding, allow_for_threads, note_call};
pub(crate) use observer::{is_observing, measure, start_logging, start_observing};
pub use raw::*;

use crate::errors::{self, Failure, Result};
use crate::{Raw, runtime};
use callers::Stay;

/// What is known of a call before it is made.
pub struct Call {
    pub(crate) name: &'static str,
    when: When,
    pub(crate) subject: Subject,
}

/// When a call is allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum When {
    /// Between `MPI_Init` and `MPI_Finalize`, or while a session is open.
    Initialized,
    /// Always.
    Anytime,
}

/// The kind of handle that decides what becomes of a call's errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// A communicator, or no object at all.
    Comm,
    /// A window.
    Win,
    /// A file, or `MPI_FILE_NULL`.
    File,
    /// A session.
    Session,
    /// The handler itself, in calls that make an object from no other.
    Errhandler,
    /// None: the tool interface only returns its codes.
    Tool,
}

impl Call {
    /// Describes a call.
    pub const fn new(name: &'static str, when: When, subject: Subject) -> Self {
        Self {
            name,
            when,
            subject,
        }
    }

    /// Runs the call's body, and gives its error code.
    #[inline(never)]
    pub(crate) fn run(&'static self, subject: i64, body: &mut dyn FnMut() -> Result<()>) -> i32 {
        let _stay = Stay::at_once().or_else(Stay::in_turn);
        note_call(&self.name);
        let admitted = if runtime::is_gate_open() {
            Ok(None)
        } else {
            self.enter()
        };
        let result = admitted.and_then(|observed| {
            let caught = catch_unwind(AssertUnwindSafe(body));
            let result = caught.unwrap_or_else(|panic| Err(internal_error(panic)));
            if let Some(observation) = observed {
                observation.end(self, result.as_ref().err());
            }
            result
        });
        self.code(subject, result)
    }

    /// Runs the body of a call on the message path, whose stay has begun [at once](Stay::at_once).
    ///
    /// `catch_unwind` would put the body out of line and its arguments in memory. So here a panic
    /// ends the job instead, which costs nothing until it happens.
    #[inline(always)]
    pub(crate) fn run_hot(&'static self, subject: i64, body: impl FnOnce() -> Result<()>) -> i32 {
        note_call(&self.name);
        let guard = AbortOnUnwind(self);
        let result = body();
        std::mem::forget(guard);
        self.code(subject, result)
    }

    /// Nothing catches around this, since a C++ error handler may throw.
    #[inline(always)]
    fn code(&self, subject: i64, result: Result<()>) -> i32 {
        match result {
            Ok(()) => 0,
            Err(failure) => errors::raise(self, Raw::new(subject), failure),
        }
    }

    /// The slow way in: MPI is not running, or somebody watches the calls.
    #[cold]
    fn enter(&'static self) -> Result<Option<observer::Observation>> {
        runtime::set_up();
        if self.when == When::Initialized {
            runtime::ensure_running()?;
        }
        Ok(observer::begin(self))
    }
}

struct AbortOnUnwind(&'static Call);

impl Drop for AbortOnUnwind {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        fn abort(call: &Call) -> ! {
            let message = format!(
                "{}: a fault in Methane, or an exception from a callback",
                call.name
            );
            runtime::abort(errors::codes::number(Class::Intern), &message)
        }
        abort(self.0)
    }
}

#[cold]
fn internal_error(panic: Box<dyn Any + Send>) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied());
    error!(Intern, "a fault in Methane: {}", text.unwrap_or("a panic")).into()
}
