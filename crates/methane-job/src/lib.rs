//! Starts the processes of a job, on one host or many, and watches them to the end.
//!
//! ```
//! use methane_job::{Job, Program, Spec};
//!
//! let mut program = Program::new("sh", 3);
//! program.arguments = vec!["-c".into(), "test $PMI_RANK != 2 || exit 7".into()];
//!
//! let failure = Job::start(Spec::new(vec![program]))?.wait().unwrap_err();
//! assert_eq!(failure.status(), 7);
//! assert_eq!(failure.to_string(), "rank 2 exited with status 7");
//! # Ok::<(), std::io::Error>(())
//! ```

mod console;
mod coordinator;
mod credentials;
mod failure;
mod hang;
mod job;
mod message;
mod node;
mod reach;
mod remote;
pub mod slurm;
mod spec;
mod stdin;

pub use credentials::peer_of_own_user;
pub use failure::{Cause, Exit, Failure};
pub use job::{Controller, Job};
pub use reach::{Reach, Way};
pub use remote::serve_as_agent;
pub use rustix::process::Signal;
pub use spec::{Binding, Host, Label, Program, Spec, Usage};

/// Starts a named thread with a small stack: a job has one for each rank.
fn spawn_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<std::thread::JoinHandle<T>> {
    let builder = std::thread::Builder::new().name(name.to_owned());
    builder.stack_size(512 << 10).spawn(work)
}
