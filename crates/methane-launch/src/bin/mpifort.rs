//! Compiles and links Fortran with MPI.

fn main() -> std::process::ExitCode {
    methane_launch::compiler::FORTRAN.main()
}
