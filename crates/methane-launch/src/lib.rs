//! Methane's programs: `mpiexec`, the compiler wrappers and the `methane` tool.
//!
//! ```
//! let words = ["-n", "2", "./ocean", ":", "-np", "3", "./air", "--fast"];
//! let spec = methane_launch::mpiexec::describe(words.map(Into::into))?.unwrap();
//! assert_eq!(spec.programs[1].ranks, 3);
//! assert_eq!(spec.programs[1].arguments, ["--fast"]);
//! # Ok::<(), anyhow::Error>(())
//! ```

#![forbid(unsafe_code)]

pub mod compiler;
pub mod mpiexec;
mod prefix;
mod profile;
mod status;
pub mod tool;

use std::io::Write;
use std::process::ExitCode;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A program's exit code, after telling the user of its error if it had one.
fn conclude(program: &str, result: anyhow::Result<u8>) -> ExitCode {
    result.map_or_else(
        |error| {
            let _ = writeln!(std::io::stderr(), "{program}: {error:#}");
            ExitCode::FAILURE
        },
        ExitCode::from,
    )
}

/// Prints `text` and a newline. A reader that stops early, like `head`, is no error.
fn print(text: &str) -> anyhow::Result<u8> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(0),
    }
}
