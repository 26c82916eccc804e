//! The installation under test, and the means to launch a job on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::Cache;
use crate::process::{Captured, Run, bounded, spelled};
use crate::{linking, system};

const DEFAULT_SECONDS: u64 = 180;
pub const OUT_OF_TIME: &str = "ran out of time";
const LOG: &str = "output.txt";
/// The memory that a large test must leave to the rest of the machine.
const SPARE_GIGABYTES: f64 = 2.0;

/// These open sockets of their own on the host's name or on every interface, so they are given a
/// network namespace that has only loopback.
const ISOLATED: [&str; 2] = ["spawn/join", "test_dynproc"];
const ISOLATE: &str = r#"ip link set lo up && hostname localhost && exec "$@""#;

/// What every suite is run on.
#[derive(Clone)]
pub struct Bench {
    pub prefix: PathBuf,
    pub cache: Cache,
    /// A time limit that overrides the suites' own.
    pub seconds: Option<u64>,
}

impl Bench {
    /// `env`, under the time limit of a test that may have its own.
    pub fn bounded(&self, seconds: Option<u64>) -> Command {
        bounded(self.seconds.or(seconds).unwrap_or(DEFAULT_SECONDS), "env")
    }

    /// `mpiexec` for the test called `name`, which may have a time limit of its own.
    pub fn mpiexec(&self, name: &str, ranks: usize, seconds: Option<u64>) -> Result<Command> {
        let mut command = self.bounded(seconds);
        if ISOLATED.contains(&name) {
            isolate(&mut command)?;
        }
        command
            .arg(self.prefix.join("bin/mpiexec"))
            .args(["-n", &ranks.to_string()]);
        linking::select_library(&mut command, &self.prefix);
        Ok(command)
    }
}

/// Makes `command`, which runs its arguments, run them with no network but loopback.
fn isolate(command: &mut Command) -> Result<&mut Command> {
    system::require(&[system::IPROUTE])?;
    let unshare = ["unshare", "--map-root-user", "--net", "--uts"];
    Ok(command.args(unshare).args(["sh", "-c", ISOLATE, "sh"]))
}

/// Checks that this machine can give the test called `name` its network and its memory.
pub fn ensure_possible(name: &str, gigabytes: Option<f64>) -> Result<()> {
    if ISOLATED.contains(&name) {
        let probe = || isolate(&mut Command::new("env"))?.arg("true").read();
        probe().context("it needs a namespace")?;
    }
    if let Some(needed) = gigabytes {
        let available = available_gigabytes().context("cannot read /proc/meminfo")?;
        ensure!(
            needed + SPARE_GIGABYTES <= available,
            "it needs {needed} GB and {SPARE_GIGABYTES} to spare, of {available:.1} available"
        );
    }
    Ok(())
}

fn available_gigabytes() -> Option<f64> {
    let text = fs::read_to_string("/proc/meminfo").ok()?;
    let rest = text.split_once("MemAvailable:")?.1;
    let kibibytes: f64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e9)
}

/// Runs `command` in `directory` and logs it there. Running out of time, or of MPI calls, is an
/// error.
pub fn execute(command: &mut Command, directory: &Path) -> Result<Captured> {
    let ended = command.current_dir(directory).capture()?;
    fs::write(
        directory.join(LOG),
        format!("{}\n{}", spelled(command), ended.text()),
    )?;
    ensure!(!ended.timed_out(), OUT_OF_TIME);
    let missing = linking::missing_symbols(&ended.stderr);
    ensure!(
        ended.status.success() || missing.is_empty(),
        "missing {}",
        missing.join(", ")
    );
    Ok(ended)
}

/// The exit status and the first thing printed, which is usually the cause of a failure.
pub fn complaint(ended: &Captured) -> String {
    let mut lines = ended
        .stderr
        .lines()
        .chain(ended.stdout.lines())
        .map(str::trim);
    format!(
        "{}: {}",
        ended.status,
        lines.find(|line| !line.is_empty()).unwrap_or("no output")
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_test_that_cannot_fit_is_not_possible() {
        let error = super::ensure_possible("coll/gather_big", Some(1e9)).unwrap_err();
        assert!(error.to_string().starts_with("it needs 1000000000 GB"));
        assert!(super::ensure_possible("coll/gather", None).is_ok());
    }
}
