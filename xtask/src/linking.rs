//! Binding programs to one MPI installation, and making sure that they are bound to it.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::process::{Run, spelled};

/// Runs a compiler. When it fails for want of MPI calls, the error is one line that names them.
pub fn compile(compiler: &mut Command) -> Result<()> {
    let ended = compiler.env("LC_ALL", "C").capture()?;
    if ended.status.success() {
        return Ok(());
    }
    let missing = missing_symbols(&ended.stderr);
    ensure!(missing.is_empty(), "missing {}", missing.join(", "));
    let cause = ended
        .stderr
        .lines()
        .find(|line| line.contains("error"))
        .unwrap_or_default();
    bail!(
        "does not compile: {cause}\n{}\n{}",
        spelled(compiler),
        ended.stderr
    )
}

/// The names that the linker or the loader complains of, each once.
pub fn missing_symbols(complaints: &str) -> Vec<&str> {
    let mut names: Vec<_> = ["undefined reference to `", "undefined symbol: "]
        .iter()
        .flat_map(|lead| complaints.split(lead).skip(1))
        .filter_map(|rest| {
            rest.split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
        })
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Checks that `program` gets its MPI from `prefix` when that is on its search path. A run path
/// of its own would win, and it would then run quietly on another MPI.
pub fn ensure_bound(program: &Path, prefix: &Path) -> Result<()> {
    let directory = prefix.join("lib");
    let libraries = Command::new("ldd")
        .arg(program)
        .env("LD_LIBRARY_PATH", &directory)
        .read()?;
    let expected = format!("=> {}/libmpi", directory.display());
    ensure!(
        libraries.contains(&expected),
        "{program:?} does not load {directory:?}:\n{libraries}"
    );
    Ok(())
}

/// Makes the programs that `command` starts, mpi4py among them, load the MPI in `prefix`.
pub fn select_library(command: &mut Command, prefix: &Path) {
    command.env("LD_LIBRARY_PATH", prefix.join("lib"));
    // Given a file, mpi4py loads that or fails; it does not go on to search.
    command.env("MPI4PY_LIBMPI", prefix.join("lib/libmpi.so"));
}

#[cfg(test)]
mod tests {
    #[test]
    fn missing_symbols_are_named_once() {
        let complaints = "a.c:(.text+0x9): undefined reference to `MPI_Put'\n\
                          a.c:(.text+0xf): undefined reference to `MPI_Put'\n\
                          ./a: symbol lookup error: ./a: undefined symbol: MPI_Get\n";
        assert_eq!(super::missing_symbols(complaints), ["MPI_Get", "MPI_Put"]);
    }
}
