//! Starting and ending the world model.

use std::sync::{Mutex, OnceLock};
use std::thread::{self, Thread};

use methane_mpir::World;

use crate::errors::introduce;
use crate::lock;
use crate::prelude::*;

/// How the world was opened, once it has been.
static OPENED: OnceLock<Opening> = OnceLock::new();
static FINALIZED: OnceLock<()> = OnceLock::new();

/// Locked while the world opens, and empty again from the moment that it starts to close.
static WORLD: Mutex<Option<World>> = Mutex::new(None);

struct Opening {
    thread_level: i32,
    /// Not only its id, since without this pointer valgrind may take the handle for a leak.
    main_thread: Thread,
}

/// `MPI_Init`.
pub fn init(_argc: Option<Out>, _argv: Address) -> Result<()> {
    open(abi().thread_single)
}

/// `MPI_Init_thread`: every level is as fast as the others, so the caller gets the one it asks for.
pub fn init_thread(_argc: Option<Out>, _argv: Address, required: i32, provided: Out) -> Result<()> {
    open(required)?;
    query_thread(provided)
}

/// The lowest thread level that is at least `required`, or else the highest, and its name.
pub(super) fn thread_level(required: i32) -> (i32, &'static str) {
    let lower = [
        (abi().thread_single, "MPI_THREAD_SINGLE"),
        (abi().thread_funneled, "MPI_THREAD_FUNNELED"),
        (abi().thread_serialized, "MPI_THREAD_SERIALIZED"),
    ];
    let found = lower.into_iter().find(|&(level, _)| level >= required);
    found.unwrap_or((abi().thread_multiple, "MPI_THREAD_MULTIPLE"))
}

fn open(required: i32) -> Result<()> {
    let (thread_level, level_name) = thread_level(required);
    let mut slot = lock(&WORLD);
    ensure!(
        OPENED.get().is_none(),
        Other,
        "MPI can be initialised only once"
    );
    let world = World::open(runtime::retain()?).inspect_err(|_| runtime::release())?;
    for (raw, comm, name) in [
        (abi().comm_world, &world.comm, "MPI_COMM_WORLD"),
        (abi().comm_self, &world.self_comm, "MPI_COMM_SELF"),
    ] {
        introduce(Handle::predefine(raw, comm.clone()).annex(), name);
    }

    let environment: &InfoObject = convert(abi().info_env.value(), "MPI_INFO_ENV")?;
    environment.hints().set("maxprocs", world.comm.size());
    environment.hints().set("thread_level", level_name);
    *slot = Some(world);
    let main_thread = thread::current();
    OPENED.get_or_init(|| Opening {
        thread_level,
        main_thread,
    });
    Ok(())
}

/// `MPI_Finalize`: a failed delete callback is reported after the world has closed.
pub fn finalize() -> Result<()> {
    let world = lock(&WORLD).take();
    let world =
        world.ok_or_else(|| error!(Other, "MPI_Init was not called, or MPI_Finalize was"))?;
    let predefined = [abi().comm_self, abi().comm_world];
    let deleted = predefined.map(|comm| Kind::Comm.annex(comm)?.delete_attributes(comm));

    // The callbacks may have made calls of their own.
    crate::entry::note_call(&"MPI_Finalize");
    runtime::process().block_on(async {
        world.comm.send_buffer().flush().await;
        world.close().await;
    });
    // The handles stay after a failure, for its error handler.
    let result = deleted.into_iter().collect::<Result<()>>();
    if result.is_ok() {
        for comm in predefined.into_iter().filter_map(Handle::<Comm>::find) {
            comm.remove()?;
        }
    }
    FINALIZED.get_or_init(|| ());
    runtime::release();
    result
}

/// `MPI_Initialized`.
#[inline]
pub fn initialized(flag: Out) -> Result<()> {
    flag.set(OPENED.get().is_some());
    Ok(())
}

/// `MPI_Finalized`.
#[inline]
pub fn finalized(flag: Out) -> Result<()> {
    flag.set(FINALIZED.get().is_some());
    Ok(())
}

/// `MPI_Query_thread`: sessions alone have the highest level.
pub fn query_thread(provided: Out) -> Result<()> {
    provided.set(
        OPENED
            .get()
            .map_or(abi().thread_multiple, |opening| opening.thread_level),
    );
    Ok(())
}

/// Whether the program has promised that no two threads call MPI at once.
pub(crate) fn is_serialized() -> bool {
    let opened = OPENED.get();
    opened.is_some_and(|opening| opening.thread_level != abi().thread_multiple)
}

/// `MPI_Is_thread_main`.
pub fn is_thread_main(flag: Out) -> Result<()> {
    let main_thread = OPENED.get().map(|opening| opening.main_thread.id());
    flag.set(main_thread == Some(thread::current().id()));
    Ok(())
}

/// `MPI_Abort`: ends the whole job, whatever the communicator.
pub fn abort(_comm: Raw, code: i32) -> Result<()> {
    runtime::abort(code, &format!("MPI_Abort was called with code {code}"))
}
