//! Describes an installation of Methane.

fn main() -> std::process::ExitCode {
    methane_launch::tool::main()
}
