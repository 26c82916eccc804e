//! Error handlers: which one an error goes to, and what each does.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{LazyLock, Mutex};

use methane_mpir::{Result, ensure};
use methane_settings::{INITIAL_ERRHANDLER, Settings};

use super::{Failure, Owner, codes};
use crate::arguments::Callback;
use crate::entry::{Call, Subject, callers};
use crate::handles::{Annex, Handle, Kind, Object};
use crate::{Raw, abi, lock, runtime};

type Function = unsafe extern "C-unwind" fn(*mut c_void, *mut i32, ...);

/// What is behind an `MPI_Errhandler`.
pub struct Errhandler {
    action: Action,
    /// The user's handles to it and the objects that have it. Predefined ones are not counted.
    references: AtomicUsize,
}

#[derive(Clone, Copy)]
enum Action {
    Abort,
    Return,
    Call(Kind, Callback),
}

// SAFETY: the only type of this kind.
unsafe impl Object for Errhandler {
    const KIND: Kind = Kind::Errhandler;
}

impl Errhandler {
    /// A handler for objects of one kind, with one reference.
    pub(crate) fn user(kind: Kind, function: Callback) -> Self {
        Self::new(Action::Call(kind, function))
    }

    fn new(action: Action) -> Self {
        let references = AtomicUsize::new(1);
        Self { action, references }
    }
}

pub(crate) fn predefine() {
    codes::LAST_USED.store(abi().err_lastcode, Relaxed);
    Handle::predefine(abi().errors_are_fatal, Errhandler::new(Action::Abort));
    Handle::predefine(abi().errors_abort, Errhandler::new(Action::Abort));
    Handle::predefine(abi().errors_return, Errhandler::new(Action::Return));
}

/// A counted reference to an error handler. It looks its handle up at each use, so a program that
/// frees a handler too often meets errors rather than freed memory.
pub struct Handler(Raw);

impl Handler {
    /// A new reference to a handler, for an object of a kind that it must suit.
    pub fn new(handle: Handle<Errhandler>, kind: Kind) -> Result<Self> {
        if let Action::Call(made_for, _) = handle.action {
            let (made_for, kind) = (made_for.noun(), kind.noun());
            ensure!(
                made_for == kind,
                Arg,
                "an error handler for a {made_for} cannot serve a {kind}"
            );
        }
        Ok(Self::share(handle.raw()))
    }

    /// Takes over a reference that the user held.
    pub(crate) fn from_raw(raw: Raw) -> Self {
        Self(raw)
    }

    /// Hands the reference to the user.
    pub(crate) fn into_raw(self) -> Raw {
        std::mem::ManuallyDrop::new(self).0
    }

    fn share(raw: Raw) -> Self {
        if let Some(handle) = counted(raw) {
            handle.references.fetch_add(1, Relaxed);
        }
        Self(raw)
    }
}

fn counted(raw: Raw) -> Option<Handle<Errhandler>> {
    Handle::<Errhandler>::find(raw).filter(|handle| matches!(handle.action, Action::Call(..)))
}

impl Clone for Handler {
    fn clone(&self) -> Self {
        Self::share(self.0)
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        if let Some(handle) = counted(self.0)
            && handle.references.fetch_sub(1, AcqRel) == 1
        {
            drop(handle.retire());
        }
    }
}

/// Holds the handler of `MPI_FILE_NULL`, which new files start with.
pub(crate) fn default_file_annex() -> &'static Annex {
    static ANNEX: Annex = Annex::new();
    &ANNEX
}

/// The name of the handler that the process was started with. It is needed before the launch,
/// which is where bad settings are reported.
pub(crate) fn initial_name() -> &'static str {
    static SETTINGS: LazyLock<Settings> =
        LazyLock::new(|| Settings::from_env().unwrap_or_default());
    SETTINGS.text(&INITIAL_ERRHANDLER)
}

fn initial() -> Handler {
    Handler(match initial_name() {
        "mpi_errors_abort" => abi().errors_abort,
        "mpi_errors_return" => abi().errors_return,
        _ => abi().errors_are_fatal,
    })
}

/// Gives a predefined communicator its name and the initial handler. The default handler is left
/// unset, since `MPI_COMM_SELF` then defers to the world.
pub(crate) fn introduce(annex: &Annex, name: &str) {
    annex.set_name(name);
    if initial_name() != INITIAL_ERRHANDLER.default {
        annex.set_errhandler(initial());
    }
}

/// The handler that an object with this annex has.
pub(crate) fn handler_of(kind: Kind, annex: &Annex) -> Handler {
    let default = if kind == Kind::File {
        abi().errors_return
    } else {
        abi().errors_are_fatal
    };
    annex.errhandler().unwrap_or(Handler(default))
}

/// The handlers of the communicators that were freed last, whose requests may still fail. Nothing
/// counts those requests, since the message path would have to.
static BEQUEATHED: Mutex<VecDeque<(Raw, Handler)>> = Mutex::new(VecDeque::new());
const MOST_BEQUEATHED: usize = 256;

/// Keeps the handler of a communicator that is being freed, for its requests.
pub(crate) fn bequeath(comm: Raw, handler: Handler) {
    let mut bequeathed = lock(&BEQUEATHED);
    bequeathed.truncate(MOST_BEQUEATHED - 1);
    bequeathed.push_front((comm, handler));
}

/// The handler for a request or a call that has outlived its communicator, and the handle to tell it of.
fn bequeathed(Owner(subject, comm): Owner) -> Option<(Handler, Raw)> {
    if subject != Subject::Comm || comm == Owner::NONE.1 || Kind::Comm.annex(comm).is_ok() {
        return None;
    }
    let bequeathed = lock(&BEQUEATHED);
    let handler = match bequeathed.iter().find(|(freed, _)| *freed == comm) {
        Some((_, handler)) => handler.clone(),
        // None has been forgotten, so it had the default, which is not kept.
        None if bequeathed.len() < MOST_BEQUEATHED => Handler(abi().errors_are_fatal),
        None => return None,
    };
    Some((handler, abi().comm_null))
}

/// The handler for errors on a handle, and the handle to tell it of.
fn choose(subject: Subject, handle: Raw) -> (Handler, Raw) {
    let own = |kind: Kind| Some((handler_of(kind, kind.annex(handle).ok()?), handle));
    let chosen = match subject {
        Subject::Comm => own(Kind::Comm),
        Subject::Win => own(Kind::Win),
        Subject::Session => own(Kind::Session),
        Subject::File => own(Kind::File).or_else(|| {
            Some((
                handler_of(Kind::File, default_file_annex()),
                abi().file_null,
            ))
        }),
        Subject::Errhandler => Handle::<Errhandler>::find(handle).map(|given| match given.action {
            Action::Call(kind, _) => (Handler::share(handle), kind.null()),
            _ => (Handler(handle), abi().comm_null),
        }),
        Subject::Tool => None,
    };
    // An error with no object goes to `MPI_COMM_SELF`. Before MPI 4.0 it went to the world, so the
    // world's handler still serves a program that set only that.
    let fallback = |comm| Some((Kind::Comm.annex(comm).ok()?.errhandler()?, comm));
    chosen
        .or_else(|| fallback(abi().comm_self))
        .or_else(|| fallback(abi().comm_world))
        .unwrap_or_else(|| (initial(), abi().comm_null))
}

/// Sends a call's failure to its handler, and gives the code to return.
#[cold]
#[inline(never)]
pub(crate) fn raise(call: &Call, handle: Raw, failure: Failure) -> i32 {
    let Owner(subject, handle) = failure.owner().unwrap_or(Owner(call.subject, handle));
    if subject == Subject::Tool {
        return failure.given_code().unwrap_or(abi().t_err_invalid);
    }
    let mut code = failure.code(call.name);
    let was_live = failure.owner().is_some() || callers::has_outlived(handle);
    let inherited = was_live
        .then_some(Owner(subject, handle))
        .and_then(bequeathed);
    let (handler, handle) = inherited.unwrap_or_else(|| choose(subject, handle));
    invoke(
        &handler,
        handle,
        &mut code,
        &format!("{}: {}", call.name, failure.error()),
    );
    if failure.is_deliberate() { 0 } else { code }
}

/// A user's handler may change the code that the call returns.
fn invoke(handler: &Handler, handle: Raw, code: &mut i32, message: &str) {
    let action = Handle::<Errhandler>::find(handler.0).map(|handler| handler.action);
    match action.unwrap_or(Action::Abort) {
        Action::Return => {}
        Action::Abort => runtime::abort(codes::number(codes::standard_class(*code)), message),
        Action::Call(_, callback) => callback.lend(handle, |handle| {
            // SAFETY: the user gave it as an error handler.
            unsafe { callback.function::<Function>()(handle, code, std::ptr::null::<c_void>()) }
        }),
    }
}
