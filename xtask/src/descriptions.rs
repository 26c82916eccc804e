//! The installed files that describe Methane: pkg-config's, and the manual page of `mpiexec`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The names of a pkg-config package, its directory of headers, and its libraries. Those that start
/// with `mpi` are the ones that Debian gives to any MPI, and that CMake asks for.
const PACKAGES: [(&str, &str, &[&str]); 3] = [
    ("methane mpi mpi-c mpi-cxx", "include", &["mpi"]),
    ("methane-abi", "include/mpi_abi", &["mpi_abi"]),
    ("methane-fortran mpi-fort", "include", &["mpifort", "mpi"]),
];

/// The place and the text of each file, for the programs and libraries that `prefix` has.
pub fn files(prefix: &Path) -> Result<Vec<(String, String)>> {
    let mut files = vec![("share/man/man1/mpiexec.1".into(), manual(prefix)?)];
    for (names, headers, libraries) in PACKAGES {
        if prefix.join(format!("lib/lib{}.so", libraries[0])).exists() {
            let file = |name| {
                (
                    format!("lib/pkgconfig/{name}.pc"),
                    package(name, headers, libraries),
                )
            };
            files.extend(names.split(' ').map(file));
        }
    }
    Ok(files)
}

fn package(name: &str, headers: &str, libraries: &[&str]) -> String {
    let libraries = libraries.join(" -l");
    format!(
        "prefix=${{pcfiledir}}/../..\n\
         libdir=${{prefix}}/lib\n\
         includedir=${{prefix}}/{headers}\n\n\
         Name: {name}\n\
         Description: Methane, an implementation of MPI 5.0\n\
         Version: {VERSION}\n\
         Cflags: -I${{includedir}}\n\
         Libs: -L${{libdir}} -Wl,-rpath,${{libdir}} -l{libraries}\n"
    )
}

/// The options are those of `--help`, so the two cannot differ.
fn manual(prefix: &Path) -> Result<String> {
    let template = workspace::root().join("crates/methane-launch/mpiexec.1.in");
    let help = Command::new(prefix.join("bin/mpiexec"))
        .arg("--help")
        .read()?;
    let page = fs::read_to_string(template)?.replace("@VERSION@", VERSION);
    Ok(page.replace("@OPTIONS@\n", &options(&help)))
}

fn options(help: &str) -> String {
    let entry = |line: &str| {
        let line = line.trim().replace('\\', r"\e").replace('-', r"\-");
        let (usage, meaning) = line.split_once("  ").unwrap_or((&line, ""));
        let (name, values) = usage.split_once(' ').unwrap_or((usage, ""));
        let meaning = meaning.trim_start();
        format!(".TP\n\\fB{name}\\fR \\fI{values}\\fR\n\\&{meaning}.\n")
    };
    let lines = help.lines().filter(|line| line.starts_with("  -"));
    lines.map(entry).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_option_becomes_an_entry() {
        let help = "Usage: mpiexec\n\n  -env NAME VALUE    Set it (also -x)";
        let entry = ".TP\n\\fB\\-env\\fR \\fINAME VALUE\\fR\n\\&Set it (also \\-x).\n";
        assert_eq!(super::options(help), entry);
    }
}
