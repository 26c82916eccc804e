//! Errors on their way to C: their codes, and the handlers that they go to.

pub mod codes;
mod handlers;

use methane_mpir::Error;

pub use handlers::{Errhandler, Handler};
pub(crate) use handlers::{default_file_annex, handler_of, predefine, raise};

use crate::Raw;
use crate::entry::Subject;

/// The result of a call.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// An error, with what the C interface knows beyond its class and message.
#[derive(Clone)]
pub struct Failure(Box<Details>);

#[derive(Clone)]
struct Details {
    error: Error,
    code: Option<i32>,
    subject: Option<(Subject, Raw)>,
    deliberate: bool,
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
    pub fn on(mut self, subject: Subject, handle: Raw) -> Self {
        self.0.subject = Some((subject, handle));
        self
    }

    /// The object that it was sent to.
    pub fn subject(&self) -> Option<(Subject, Raw)> {
        self.0.subject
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
            subject: None,
            deliberate: false,
        }))
    }
}

impl From<methane_datatype::Error> for Failure {
    #[cold]
    fn from(error: methane_datatype::Error) -> Self {
        Error::from(error).into()
    }
}
