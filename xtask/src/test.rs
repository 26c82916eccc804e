//! `cargo xtask test`: every linter and every test, cheapest first.
//!
//! The workspace is checked once and compiled once. Every step names the same packages and
//! features, and the system tests are handed an installation made from that one build.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::install::{self, Profile};
use crate::process::{Run, bounded};
use crate::system::{self, CPPCHECK, CXX, HWLOC, LIBFABRIC, PKG_CONFIG, PMIX};
use crate::workspace::{self, cargo};
use crate::{conformance, stress};

const EVERYTHING: [&str; 2] = ["--workspace", "--all-features"];

/// Runs each test program under `timeout`, so that a hang is a failure.
const BOUNDED: &str = r#"target."cfg(unix)".runner = ["timeout", "--verbose", "-k", "10", "600"]"#;

const PYTHON_LINTERS: &[&str] = &["ruff==0.14.0", "mypy==1.18.2"];

type Step = fn() -> Result<()>;

const STEPS: &[(&str, Step)] = &[
    ("rustfmt", rustfmt),
    ("cppcheck", cppcheck),
    ("ruff and mypy", python_linters),
    ("clippy", clippy),
    ("tests", tests),
    ("doctests", doctests),
    ("mpi4py's suite", mpi4py),
    ("stress", || stress::for_a_minute(&stage())),
];

/// Runs every step, also after one has failed, and prints how each went.
pub fn run() -> Result<()> {
    system::require(&[PKG_CONFIG, HWLOC, LIBFABRIC, PMIX, CXX, CPPCHECK])?;
    system::recommend(system::CLUSTER);
    system::recommend(system::TOOLS);
    let mut summary = String::new();
    let mut failures = 0;
    for (name, step) in STEPS {
        eprintln!("== {name}");
        let start = Instant::now();
        let result = step().inspect_err(|error| eprintln!("{error:#}"));
        let verdict = if result.is_ok() { "ok" } else { "FAILED" };
        summary += &format!("{name:<16}{verdict:<8}{:>5} s\n", start.elapsed().as_secs());
        failures += usize::from(result.is_err());
    }
    print!("\n{summary}");
    ensure!(failures == 0, "{failures} of {} steps failed", STEPS.len());
    Ok(())
}

fn rustfmt() -> Result<()> {
    cargo("fmt").args(["--all", "--check"]).run()
}

fn cppcheck() -> Result<()> {
    Command::new("cppcheck")
        .args([
            "--quiet",
            "--error-exitcode=1",
            "--inline-suppr",
            "--std=c11",
        ])
        .arg("--enable=warning,performance,portability")
        .args(workspace::files(workspace::root(), "c")?)
        .run()
}

fn python_linters() -> Result<()> {
    let sources = workspace::files(workspace::root(), "py")?;
    if sources.is_empty() {
        return Ok(());
    }
    let directory = workspace::target().join("python-linters");
    let bin = system::python_environment(directory.clone(), PYTHON_LINTERS)?;
    for ruff in [
        &["check", "--no-cache"][..],
        &["format", "--no-cache", "--check"],
    ] {
        Command::new(bin.join("ruff"))
            .args(ruff)
            .args(&sources)
            .run()?;
    }
    Command::new(bin.join("mypy"))
        .args([
            "--strict",
            "--ignore-missing-imports",
            "--scripts-are-modules",
            "--cache-dir",
        ])
        .arg(directory.join("cache"))
        .args(&sources)
        .run()
}

fn clippy() -> Result<()> {
    cargo("clippy")
        .args(EVERYTHING)
        .args(["--all-targets", "--", "--deny", "warnings"])
        .run()
}

fn tests() -> Result<()> {
    // `--tests` brings in the features of development dependencies, as `cargo test` will.
    cargo("build")
        .args(EVERYTHING)
        .args(["--lib", "--bins", "--tests"])
        .run()?;
    let prefix = stage();
    install::lay_out(&prefix, Profile::Dev)?;
    cargo("test")
        .args(EVERYTHING)
        .args(["--tests", "--no-fail-fast", "--config", BOUNDED])
        .env("SYSTEM_TESTS_PREFIX", prefix)
        .run()
}

/// Where the tests' installation is laid out.
fn stage() -> PathBuf {
    workspace::target().join("tmp/stage")
}

fn mpi4py() -> Result<()> {
    conformance::mpi4py_on_two_ranks(stage())
}

/// Bounded as a whole, since under a runner rustdoc puts a crate's examples in one process.
fn doctests() -> Result<()> {
    let mut command = bounded(600, env!("CARGO"));
    workspace::enter(&mut command);
    command
        .arg("test")
        .args(EVERYTHING)
        .args(["--doc", "--no-fail-fast"])
        .run()
}
