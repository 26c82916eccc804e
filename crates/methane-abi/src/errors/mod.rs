//! Errors on their way to C: their codes, and the handlers that they go to.

pub mod codes;
mod handlers;

use std::any::Any;
use std::sync::Arc;

use methane_mpir::{Comm, Error};

pub use handlers::{Errhandler, Handler};
pub(crate) use handlers::{
    bequeath, default_file_annex, handler_of, initial_name, introduce, predefine, raise,
};

use crate::Raw;
use crate::entry::Subject;
use crate::handles::{Handle, Kind, Object};

/// The result of a call.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The object whose handler an error goes to.
#[derive(Clone, Copy)]
pub struct Owner(pub Subject, pub Raw);

impl Owner {
    /// No object.
    pub const NONE: Self = Self(Subject::Comm, Raw::new(0));

    /// A communicator's handle in 32 bits. It is never 0, which is Open MPI's world in Fortran but
    /// here means no communicator.
    pub(crate) fn cookie_of(comm: Raw) -> u32 {
        !comm.to_integer() as u32
    }

    pub(crate) fn of_cookie(cookie: u32) -> Self {
        match cookie {
            0 => Self::NONE,
            _ => Self(Subject::Comm, Kind::Comm.handle_of(!cookie as i32)),
        }
    }
}

impl From<&Comm> for Owner {
    fn from(comm: &Comm) -> Self {
        Self::of_cookie(comm.cookie())
    }
}

impl<T: Object> From<Handle<T>> for Owner {
    fn from(handle: Handle<T>) -> Self {
        let subject = match T::KIND {
            Kind::Win => Subject::Win,
            Kind::File => Subject::File,
            Kind::Session => Subject::Session,
            Kind::Errhandler => Subject::Errhandler,
            _ => Subject::Comm,
        };
        Self(subject, handle.raw())
    }
}

/// An error, with what the C interface knows beyond its class and message.
#[derive(Clone)]
pub struct Failure(Box<Details>);

#[derive(Clone)]
struct Details {
    error: Error,
    code: Option<i32>,
    owner: Option<Owner>,
    deliberate: bool,
    kept: Option<Arc<dyn Any + Send + Sync>>,
}

impl Failure {
    /// The failure of a user's callback, or of a tool call, whose code is returned as it is.
    #[cold]
    pub fn with_code(code: i32, context: &str) -> Self {
        let message = format_args!(
            "{context}: {}",
            codes::describe(code).unwrap_or_else(|_| format!("code {code}"))
        );
        let mut failure = Self::from(Error::new(codes::standard_class(code), message));
        failure.0.code = Some(code);
        failure
    }

    /// An error that the program raises itself. The call succeeds once the handler has returned.
    pub(crate) fn deliberate(code: i32) -> Self {
        let mut failure = Self::with_code(code, "raised by the program");
        failure.0.deliberate = true;
        failure
    }

    fn given_code(&self) -> Option<i32> {
        self.0.code
    }

    fn is_deliberate(&self) -> bool {
        self.0.deliberate
    }

    /// Checks what a user's callback returned.
    pub fn check(code: i32, callback: &str) -> Result<()> {
        match code {
            0 => Ok(()),
            _ => Err(Self::with_code(
                code,
                &format!("the {callback} callback failed"),
            )),
        }
    }

    /// Sends it to the handler of this object, which is not among the call's arguments.
    #[cold]
    pub fn on(mut self, owner: impl Into<Owner>) -> Self {
        self.0.owner = Some(owner.into());
        self
    }

    /// Has `value` dropped only after the error handler has run.
    pub(crate) fn keeping(mut self, value: impl Any + Send + Sync) -> Self {
        self.0.kept = Some(Arc::new(value));
        self
    }

    /// The object that it was sent to.
    pub fn owner(&self) -> Option<Owner> {
        self.0.owner
    }

    /// Its class and message.
    pub fn error(&self) -> &Error {
        &self.0.error
    }

    /// An error code for it, as met in the named call.
    pub fn code(&self, call: &str) -> i32 {
        self.0
            .code
            .unwrap_or_else(|| codes::record(call, self.error()))
    }
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        Self(Box::new(Details {
            error,
            code: None,
            owner: None,
            deliberate: false,
            kept: None,
        }))
    }
}

impl From<methane_datatype::Error> for Failure {
    #[cold]
    fn from(error: methane_datatype::Error) -> Self {
        Error::from(error).into()
    }
}
