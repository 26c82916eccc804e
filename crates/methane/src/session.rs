//! Sessions: MPI for a library, whatever its host program does.

use crate::{Group, Info, ProcessSet, Result, runtime};

/// A use of MPI that is independent of the [`World`](crate::World) and of other sessions. Dropping
/// it waits until what this process has sent has left, and so until its long or synchronous sends
/// are received. The last world or session also waits for collectives that were dropped.
///
/// ```
/// use methane::{Comm, ProcessSet, Session};
///
/// let session = Session::open()?;
/// let comm = Comm::from_group(&session.group(ProcessSet::Node), "org.example.solver")?;
/// comm.expect("a process is on its own node").barrier()?;
/// # Ok::<(), methane::Error>(())
/// ```
#[derive(Debug)]
pub struct Session(methane_mpir::Session);

impl Session {
    /// Opens a session, with no message.
    pub fn open() -> Result<Self> {
        let process = runtime::retain(runtime::launch)?;
        Ok(Self(methane_mpir::Session::open(process, &Info::new())))
    }

    /// The members of a process set, in the order of their launch.
    pub fn group(&self, set: ProcessSet) -> Group {
        Group(self.0.group(set))
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        self.0.info()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A rank that panics stays active, so that the launcher ends the job.
        if !std::thread::panicking() {
            runtime::release(&"Session::drop", self.0.close());
        }
    }
}
