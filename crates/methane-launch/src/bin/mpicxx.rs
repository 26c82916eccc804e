//! Compiles and links C++ with MPI.

fn main() -> std::process::ExitCode {
    methane_launch::compiler::CXX.main()
}
