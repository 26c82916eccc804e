//! This process's place in its job, which worlds and sessions share.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use methane_mpir::device::Device;
use methane_mpir::{Attachment, Process, Result, ensure};
use parking_lot::Mutex;

use crate::request::UNATTENDED;
use crate::watch::Call;

/// How many worlds and sessions are open.
static USERS: Mutex<usize> = Mutex::new(0);
/// How many of them have not begun to close.
static STAYING: AtomicUsize = AtomicUsize::new(0);
/// Whether any are open, for calls to read without a lock.
static RUNNING: AtomicBool = AtomicBool::new(false);
/// The process, and its id, which tells it from a forked child.
static JOINED: OnceLock<(Process, u32)> = OnceLock::new();

/// Keeps MPI running for a world or a session. The first call joins the job, by `launch`.
pub fn retain(launch: impl FnOnce() -> Result<Process>) -> Result<&'static Process> {
    let mut users = USERS.lock();
    if JOINED.get().is_none() {
        let process = launch()?;
        process.send_buffer().attach(Attachment::Automatic)?;
        crate::watch::start(&process);
        JOINED.get_or_init(|| (process, std::process::id()));
        // SAFETY: any function may be registered, and this one does not unwind.
        unsafe { libc::atexit(leave) };
    }
    *users += 1;
    STAYING.fetch_add(1, Ordering::AcqRel);
    announce(true);
    Ok(process())
}

/// Joins the job with the built-in transports.
pub fn launch() -> Result<Process> {
    // SAFETY: this crate hands out no transfer and no request's id. A buffer is borrowed
    // exclusively, or owned, by something that finishes its operation on every exit.
    unsafe { Process::launch() }
}

/// Whether any world or session has ever been opened.
pub fn has_joined() -> bool {
    JOINED.get().is_some()
}

/// Closes a world or a session in a call of this name, and undoes its [`retain`].
///
/// Only the last waits for dropped collectives, since the other ranks may yet have to join in them.
pub fn release(name: &'static &'static str, close: impl Future<Output = ()>) {
    Call::around(name, || {
        if STAYING.fetch_sub(1, Ordering::AcqRel) == 1 {
            UNATTENDED.wait();
        }
        process().block_on(close);
    });
    let mut users = USERS.lock();
    *users -= 1;
    process().flush_record();
    announce(*users > 0);
}

fn announce(running: bool) {
    RUNNING.store(running, Ordering::Relaxed);
    if let Some(launcher) = process().launcher() {
        launcher.set_active(running);
    }
}

/// A process that exits with MPI running has failed, and leaves the launcher to say so.
extern "C" fn leave() {
    if let Some((process, id)) = JOINED.get()
        && *id == std::process::id()
        && !RUNNING.load(Ordering::Relaxed)
    {
        process.leave();
    }
}

/// Checks that the other ranks still expect to hear from this one.
#[inline(always)]
pub fn check_running() -> Result<()> {
    let running = RUNNING.load(Ordering::Relaxed);
    ensure!(
        running,
        Other,
        "MPI has been finalised, or was never started"
    );
    Ok(())
}

#[inline(always)]
pub fn process() -> &'static Process {
    let joined = JOINED.get();
    &joined.expect("every object descends from a `retain`").0
}

#[inline(always)]
pub fn device() -> &'static Device {
    process().device()
}

/// Ends the job or, before it has been joined, the process.
pub fn abort(status: i32, message: &str) -> ! {
    if let Some((process, _)) = JOINED.get() {
        process.abort(status, message);
    }
    eprintln!("{message}");
    std::process::exit(status)
}

/// Runs an operation of the upper layer to its end on this thread, so that it cannot be leaked.
pub fn block_on<T>(operation: impl Future<Output = Result<T>>) -> Result<T> {
    check_running()?;
    process().block_on(operation)
}

/// Runs code of the program's on behalf of one operation, in the midst of a call on another. A
/// panic stops here, once it has been printed, since that call's buffers may still be in use.
pub fn contain(work: impl FnOnce()) {
    // Even to drop the payload might panic.
    std::mem::forget(catch_unwind(AssertUnwindSafe(work)));
}
