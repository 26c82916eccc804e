//! Starts an MPI job.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has been started.
    unsafe { methane_hw::skip_plugins() };
    methane_launch::mpiexec::main()
}
