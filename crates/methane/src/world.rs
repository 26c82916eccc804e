//! Starting and ending MPI.

use std::ops::Deref;

use methane_mpir::{Process, ensure};

use crate::transport::{self, Netmod, ProcessId};
use crate::{Comm, Info, Result, runtime};

/// Starts MPI, calls `body` with the communicator of all ranks, and ends MPI.
///
/// A rank whose `body` fails or panics does not wait for the others, which may be waiting for it.
/// Return the error from `main`: the launcher then ends the job and names the rank.
///
/// ```
/// fn main() -> methane::Result<()> {
///     methane::run(|world| {
///         println!("rank {} of {}", world.rank(), world.size());
///         Ok(())
///     })
/// }
/// ```
pub fn run<T>(body: impl FnOnce(&World) -> Result<T>) -> Result<T> {
    let world = init()?;
    let output = body(&world)?;
    world.finalize();
    Ok(output)
}

/// Starts MPI, for programs that [`run`] does not suit: those with an `async` main, or with an
/// error type of their own.
///
/// A process that no launcher started is a job of one rank. Any thread may call MPI.
pub fn init() -> Result<World> {
    World::open(runtime::launch)
}

/// As [`init`], with a netmod of your own for the ranks that shared memory does not reach.
///
/// `open` is given this process's identity and the job's secret. Every rank opens the same kind,
/// and nothing in the process may have started MPI before.
///
/// # Safety
/// The netmod keeps the promises of [`Transport`](transport::Transport), which the conformance
/// suite checks, and does not panic. Buffers are given back to the program on its word.
pub unsafe fn init_with_netmod(
    open: impl FnOnce(ProcessId, [u8; 32]) -> Result<Box<dyn Netmod>, transport::Error>,
) -> Result<World> {
    ensure!(
        !runtime::has_joined(),
        Other,
        "a netmod cannot be added once MPI has been started"
    );
    // SAFETY: as in `runtime::launch`, and the caller vouches for the netmod.
    World::open(|| unsafe { Process::launch_with(Some(Box::new(open))) })
}

/// The communicator of all the ranks that were launched together, to which it dereferences.
///
/// To exit without calling [`finalize`](Self::finalize) counts as a failure of this rank.
#[must_use = "the job fails unless `finalize` is called"]
pub struct World {
    inner: methane_mpir::World,
    comm: Comm,
    self_comm: Comm,
}

impl World {
    fn open(launch: impl FnOnce() -> Result<Process>) -> Result<Self> {
        let inner = methane_mpir::World::open(runtime::retain(launch)?);
        let inner = inner.inspect_err(|_| runtime::release(&"init", async {}))?;
        Ok(Self {
            comm: Comm::new(inner.comm.clone()),
            self_comm: Comm::new(inner.self_comm.clone()),
            inner,
        })
    }

    /// The communicator of this rank alone.
    pub fn self_comm(&self) -> &Comm {
        &self.self_comm
    }

    /// For each kind of hardware that the node has, whether this rank is confined to one piece.
    pub fn hardware(&self) -> Info {
        runtime::process().hardware().info()
    }

    /// Waits until no rank needs this one any more. Communicators that are left then give errors,
    /// unless another world or a session is open.
    pub fn finalize(self) {
        runtime::release(&"World::finalize", self.inner.close());
    }
}

impl Deref for World {
    type Target = Comm;

    fn deref(&self) -> &Comm {
        &self.comm
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.comm.fmt(f)
    }
}
