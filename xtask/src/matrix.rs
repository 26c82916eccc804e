//! `cargo xtask test-matrix`: the same C tests for each set of features, over each transport that
//! the set has, on one machine and across test hosts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::flags::TestMatrix;
use crate::install::{self, Profile};
use crate::process::Run;
use crate::system::{self, IPROUTE, LIBFABRIC, SSH, SSHD};
use crate::table::Table;
use crate::workspace::{self, cargo};

/// The rows. `ofi` brings `tcp` with it, and the first row is what gets installed.
const FEATURE_SETS: &[&str] = &["shm,tcp,ofi", "shm,tcp", "shm", "tcp", "ofi"];

/// A column.
struct Setup {
    name: &'static str,
    needs: &'static [&'static str],
    environment: &'static [(&'static str, &'static str)],
}

const NO_SHM: (&str, &str) = ("METHANE_SHM", "off");
const TCP: (&str, &str) = ("METHANE_NETMOD", "tcp");
const OFI: (&str, &str) = ("METHANE_NETMOD", "ofi");
const STRICT: (&str, &str) = ("METHANE_OFI_STRICT", "on");
const HOSTS: (&str, &str) = ("SYSTEM_TESTS_HOSTS", "2");

const SETUPS: &[Setup] = &[
    setup("default", &[], &[]),
    setup("tcp", &["shm", "tcp"], &[NO_SHM, TCP]),
    setup("ofi", &["ofi"], &[NO_SHM, OFI]),
    setup("ofi, strict", &["ofi"], &[NO_SHM, OFI, STRICT]),
    setup("2 hosts, tcp", &["tcp"], &[HOSTS, TCP]),
    setup("2 hosts, ofi", &["ofi"], &[HOSTS, OFI]),
];

const fn setup(
    name: &'static str,
    needs: &'static [&'static str],
    environment: &'static [(&'static str, &'static str)],
) -> Setup {
    Setup {
        name,
        needs,
        environment,
    }
}

pub fn run(flags: &TestMatrix) -> Result<()> {
    system::require(&[LIBFABRIC, IPROUTE, SSH, SSHD])?;
    let usual = if flags.quick {
        "pt2pt::modes"
    } else {
        "::mpich"
    };
    let matrix = Matrix {
        directory: workspace::scratch("matrix")?,
        filter: flags.filter.as_deref().unwrap_or(usual),
        has_hosts: may_make_hosts(),
    };
    let rows = &FEATURE_SETS[..if flags.quick { 1 } else { FEATURE_SETS.len() }];
    let headings = SETUPS.iter().map(|setup| setup.name);
    let mut grid = Table::new(std::iter::once("features").chain(headings));
    let mut failures = 0;
    for &features in rows {
        let prefix = matrix.build(features)?;
        let mut cells = vec![features.to_owned()];
        for setup in SETUPS {
            let (cell, passed) = matrix.cell(features, &prefix, setup)?;
            failures += usize::from(!passed);
            cells.push(cell);
        }
        grid.push(cells);
    }
    print!("\n{grid}");
    let logs = matrix.directory.display();
    ensure!(failures == 0, "{failures} cells failed; see {logs}/*.log");
    Ok(())
}

fn may_make_hosts() -> bool {
    let mut unshare = Command::new("unshare");
    let allowed = unshare.args(["--net", "--uts", "--mount", "true"]).read();
    let explain = |_: &_| eprintln!("Skipping test hosts: this user may not create namespaces");
    allowed.inspect_err(explain).is_ok()
}

struct Matrix<'a> {
    directory: PathBuf,
    filter: &'a str,
    has_hosts: bool,
}

impl Matrix<'_> {
    /// Installs the library with these features alone. Every row has the same prefix, so that the
    /// test programs are compiled once.
    fn build(&self, features: &str) -> Result<PathBuf> {
        eprintln!("== building with {features}");
        let prefix = self.directory.join("prefix");
        if features == FEATURE_SETS[0] {
            install::install(&prefix, Profile::Dev)?;
        } else {
            cargo("build")
                .args(["--package", "libmpi-mpich", "--no-default-features"])
                .args(["--features", features])
                .run()?;
            install::lay_out(&prefix, Profile::Dev)?;
        }
        Ok(prefix)
    }

    /// What to show in the grid, and whether that is no failure.
    fn cell(&self, features: &str, prefix: &Path, setup: &Setup) -> Result<(String, bool)> {
        if !setup.needs.iter().all(|need| features.contains(need)) {
            return Ok(("-".into(), true));
        }
        if setup.environment.contains(&HOSTS) && !self.has_hosts {
            return Ok(("skipped".into(), true));
        }
        eprintln!("== {features}: {}", setup.name);
        let name = format!("{features} {}.log", setup.name).replace(", ", "-");
        let path = self.directory.join(name.replace(' ', "-"));
        let log = File::create(&path)?;
        let status = cargo("test")
            .args([
                "--package",
                "methane-system-tests",
                "--test",
                "system",
                "--",
            ])
            .args([self.filter, "--skip", "::standard"])
            .env("SYSTEM_TESTS_PREFIX", prefix)
            .envs(setup.environment.iter().copied())
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()?;
        let log = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        let (passed, failed) = (count(&log, " passed;"), count(&log, " failed;"));
        Ok(match status.success() && passed > 0 {
            true => (format!("{passed} ok"), true),
            false => (format!("{failed} of {} FAILED", passed + failed), false),
        })
    }
}

/// The number before `label` in the test harness's summary.
fn count(log: &str, label: &str) -> usize {
    let before = log.rsplit_once(label).map_or("", |(before, _)| before);
    let number = before.rsplit(' ').next().and_then(|it| it.parse().ok());
    number.unwrap_or(0)
}
