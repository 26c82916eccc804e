//! Starts an MPI job.

fn main() -> std::process::ExitCode {
    methane_launch::mpiexec::main()
}
