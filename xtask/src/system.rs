//! System packages: finding which are missing, and installing them where that is allowed.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::{Run, spelled};
use crate::workspace;

/// Something that comes from the system's package manager.
pub struct Package {
    /// A command that succeeds when it is there.
    probe: &'static [&'static str],
    apt: &'static str,
    dnf: &'static str,
}

macro_rules! packages {
    ($($name:ident: $apt:literal, $dnf:literal, $probe:expr;)*) => {
        $(pub const $name: Package = Package { probe: &$probe, apt: $apt, dnf: $dnf };)*
    };
}

packages! {
    PKG_CONFIG: "pkg-config", "pkgconf-pkg-config", ["pkg-config", "--version"];
    HWLOC: "libhwloc-dev", "hwloc-devel", ["pkg-config", "--exists", "hwloc"];
    LIBFABRIC: "libfabric-dev", "libfabric-devel", ["pkg-config", "--exists", "libfabric"];
    CXX: "g++", "gcc-c++", ["c++", "--version"];
    CPPCHECK: "cppcheck", "cppcheck", ["cppcheck", "--version"];
    PYTHON: "python3-venv", "python3", ["python3", "-c", "import ensurepip, venv"];
    IPROUTE: "iproute2", "iproute", ["ip", "-Version"];
}

/// Installs those of `packages` that are missing, as root or through a `sudo` that asks for no
/// password. Otherwise the error gives the command to run.
pub fn require(packages: &[Package]) -> Result<()> {
    let missing: Vec<_> = packages.iter().filter(|it| !succeeds(it.probe)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let apt = succeeds(&["apt-get", "--version"]);
    let manager = if apt { "apt-get" } else { "dnf" };
    let names: Vec<_> = missing
        .iter()
        .map(|it| if apt { it.apt } else { it.dnf })
        .collect();
    if !succeeds(&[manager, "--version"]) {
        bail!(
            "install your system's equivalents of these packages: {}",
            names.join(" ")
        );
    }

    let mut install = privileged(manager);
    install.args(["install", "-y"]).args(&names);
    let advice = format!(
        "packages are missing; run: sudo {manager} install {}",
        names.join(" ")
    );
    eprintln!("Installing missing packages: {}", spelled(&install));
    if apt {
        // One unreachable repository fails the update, and the install may well not need it.
        let _ = privileged(manager).arg("update").read();
    }
    install.read().map(drop).context(advice)
}

/// A Python virtual environment at `directory` that holds `requirements`. Returns its `bin`.
pub fn python_environment(directory: PathBuf, requirements: &[&str]) -> Result<PathBuf> {
    let bin = directory.join("bin");
    workspace::once(&directory, &requirements.join(" "), || {
        require(&[PYTHON])?;
        eprintln!("Getting {} from PyPI", requirements.join(", "));
        Command::new("python3")
            .args(["-m", "venv"])
            .arg(&directory)
            .read()?;
        Command::new(bin.join("pip"))
            .arg("install")
            .args(requirements)
            .read()?;
        Ok(())
    })?;
    Ok(bin)
}

fn privileged(program: &str) -> Command {
    let root = Command::new("id")
        .arg("-u")
        .read()
        .is_ok_and(|id| id.trim() == "0");
    let mut command = Command::new(if root { "env" } else { "sudo" });
    if !root {
        command.args(["--non-interactive", "env"]);
    }
    command.args(["DEBIAN_FRONTEND=noninteractive", program]);
    command
}

fn succeeds(words: &[&str]) -> bool {
    Command::new(words[0]).args(&words[1..]).read().is_ok()
}
