//! The state of MPI in this process, and the gate that every call passes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, Once, OnceLock};

use methane_mpir::device::Device;
use methane_mpir::{Process, Result, ensure};
use methane_settings::Settings;

use crate::entry::callers;
use crate::errors::codes;
use crate::handles::Annex;
use crate::objects::Attribute;
use crate::{abi, entry, errors, fork, lock, objects};

/// Whether MPI is running and nobody watches the calls.
static GATE: AtomicBool = AtomicBool::new(false);

static USERS: Mutex<Users> = Mutex::new(Users {
    count: 0,
    departure: Departure::Unplanned,
});

static LAUNCHED: OnceLock<Launched> = OnceLock::new();

struct Users {
    /// How many of the world and the sessions are open.
    count: usize,
    departure: Departure,
}

/// Where the process stands with leaving its job.
#[derive(PartialEq)]
enum Departure {
    Unplanned,
    /// [`leave`] is among the exit handlers that are still to run.
    Planned,
    Made,
}

impl Users {
    fn plan_departure(&mut self) {
        if self.departure == Departure::Unplanned {
            self.departure = Departure::Planned;
            // SAFETY: any function may be registered, also during the exit, and this one does not
            // unwind.
            unsafe { libc::atexit(leave) };
        }
    }
}

struct Launched {
    process: Process,
    /// The process's device, one step nearer for the message path.
    device: Arc<Device>,
    /// Tells the process from a forked child, which must not leave the job on its behalf.
    pid: u32,
    attributes: Annex,
}

#[inline(always)]
pub(crate) fn is_gate_open() -> bool {
    GATE.load(Acquire)
}

/// Does, once, what the first call of any kind needs.
pub(crate) fn set_up() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        errors::predefine();
        objects::predefine();
    });
}

pub(crate) fn ensure_running() -> Result<()> {
    let when = if LAUNCHED.get().is_some() {
        "after MPI was finalised"
    } else {
        "before MPI was initialised"
    };
    ensure!(lock(&USERS).count > 0, Other, "called {when}");
    Ok(())
}

/// Keeps MPI running for the world or for a session. The first call joins the job.
pub fn retain() -> Result<&'static Process> {
    let mut users = lock(&USERS);
    ensure!(
        users.departure != Departure::Made,
        Other,
        "the process is exiting, and has already left its job"
    );
    if LAUNCHED.get().is_none() {
        // SAFETY: no call leaks a future, and the standard has the program leave a buffer, and a
        // request, to the operation that has it.
        launch(|| unsafe { Process::launch() })?;
        users.plan_departure();
    }
    users.count += 1;
    announce(true);
    Ok(process())
}

/// Has the C calls work on the process of a Rust program. That program joined the job and will leave
/// it, so it counts as a user that never goes.
pub fn adopt(process: &Process) -> Result<()> {
    let mut users = lock(&USERS);
    ensure!(
        LAUNCHED.get().is_none(),
        Other,
        "C has already joined the job"
    );
    launch(|| Ok(process.clone()))?;
    users.count += 1;
    Ok(())
}

/// Undoes one [`retain`].
pub fn release() {
    callers::release_finished();
    let mut users = lock(&USERS);
    users.count -= 1;
    announce(users.count > 0);
    if users.count == 0 {
        users.plan_departure();
    }
}

fn announce(running: bool) {
    GATE.store(running && !entry::is_observing(), Release);
    callers::shut_out();
    if let Some(launcher) = process().launcher() {
        launcher.set_active(running);
    }
}

fn launch(join: impl FnOnce() -> Result<Process>) -> Result<()> {
    // Early, so that the log shows how the job is joined. Bad settings fail the launch itself.
    if let Ok(settings) = Settings::from_env() {
        entry::start_logging(&settings)?;
    }
    let process = join()?;
    process.set_binding(&entry::CBinding);
    if process.recorder().is_some() {
        entry::start_observing();
    }
    LAUNCHED.get_or_init(|| Launched {
        device: process.device().clone(),
        pid: std::process::id(),
        attributes: predefined_attributes(&process),
        process,
    });
    fork::watch();
    Ok(())
}

fn predefined_attributes(process: &Process) -> Annex {
    let (abi, launcher) = (abi(), process.launcher());
    let is_one_node = launcher.is_some_and(|launcher| {
        let ranks_here = launcher.placement().members(0).count();
        ranks_here == launcher.size() as usize
    });
    let values = [
        (abi.tag_ub, Some(methane_mpir::Tag::MAX.get() as i32)),
        (abi.host, Some(abi.proc_null)),
        (abi.io, Some(abi.any_source)),
        (abi.wtime_is_global, Some(is_one_node.into())),
        (
            abi.appnum,
            launcher.map(|launcher| launcher.appnum() as i32),
        ),
        (
            abi.universe_size,
            launcher.and_then(|launcher| Some(launcher.universe_size()? as i32)),
        ),
    ];
    let annex = Annex::new();
    for (keyval, value) in values {
        value
            .into_iter()
            .for_each(|value| annex.add_preset(keyval, Attribute::Int(value.into())));
    }
    annex.add_preset(abi.lastusedcode, Attribute::address(&codes::LAST_USED));
    annex
}

/// Leaves the job at exit. With MPI still running it says nothing: either the process has failed,
/// or a later exit handler will finalise, and so plan the departure again.
extern "C" fn leave() {
    let is_idle = USERS.try_lock().is_ok_and(|mut users| {
        users.departure = match users.count {
            0 => Departure::Made,
            _ => Departure::Unplanned,
        };
        users.count == 0
    });
    if is_idle && launched().pid == std::process::id() {
        drop(std::panic::catch_unwind(|| {
            process().leave();
            process().vacate();
            crate::calls::attributes::vacate();
        }));
    }
}

#[inline(always)]
fn launched() -> &'static Launched {
    LAUNCHED
        .get()
        .expect("the gate admits no such call before the launch")
}

/// This process, in any call that is not marked `anytime`.
#[inline(always)]
pub fn process() -> &'static Process {
    &launched().process
}

/// This process, if it has joined its job.
pub fn launched_process() -> Option<&'static Process> {
    LAUNCHED.get().map(|launched| &launched.process)
}

/// Its device.
#[inline(always)]
pub fn device() -> &'static Device {
    &launched().device
}

/// The name of the machine, which is known before the launch too.
pub(crate) fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// Holds the predefined attributes of communicators.
pub(crate) fn attributes() -> &'static Annex {
    &launched().attributes
}

/// Ends the job for a C++ callback, which `name` would have told the library how to call.
pub fn refuse_cxx_callback(name: &str) -> ! {
    abort(
        codes::number(methane_mpir::Class::UnsupportedOperation),
        &format!("{name}: callbacks of the MPI:: classes are not supported; use the C calls"),
    )
}

/// Ends the job or, before it has been joined, the process.
pub fn abort(code: i32, message: &str) -> ! {
    // SAFETY: a null pointer asks for every stream, so that the program's last output is not lost.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    match launched_process() {
        Some(process) => process.abort(code, message),
        None => {
            eprintln!("Methane: {message}");
            std::process::exit(methane_pmi::exit_status_of_abort(code).into())
        }
    }
}
