//! Describes an installation of Methane.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has been started.
    unsafe { methane_hw::skip_plugins() };
    methane_launch::tool::main()
}
