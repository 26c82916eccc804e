//! `cargo xtask stress`: the random mix of the system tests, for as long as is asked.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::flags::{self, Stress};
use crate::install::{self, Profile};
use crate::process::{Run, bounded};
use crate::workspace;

const TRANSPORTS: &[(&str, &[(&str, &str)])] = &[
    ("shm", &[]),
    ("shm-two-copies", &[("METHANE_SINGLE_COPY", "off")]),
    ("tcp", &[("METHANE_SHM", "off"), ("METHANE_NETMOD", "tcp")]),
    ("ofi", &[("METHANE_SHM", "off"), ("METHANE_NETMOD", "ofi")]),
];

/// A run that takes this much longer than was asked has hung.
const GRACE_SECONDS: u64 = 120;

pub fn run(flags: &Stress) -> Result<()> {
    let (wanted, known) = (flags::names(&flags.only), TRANSPORTS.iter().map(|it| it.0));
    let known: Vec<_> = known.collect();
    for name in &wanted {
        ensure!(
            known.contains(name),
            "{name} is none of {}",
            known.join(", ")
        );
    }

    let bin = install::stage(Profile::from_flag(flags.debug))?.join("bin");
    let tests = workspace::root().join("crates/methane-system-tests/tests/c");
    let program = workspace::scratch("stress")?.join("mix");
    Command::new(bin.join("mpicc"))
        .args(["-O2", "-pthread", "-I"])
        .args([&tests, &tests.join("stress/mix.c")])
        .arg("-o")
        .arg(&program)
        .run()?;

    let seconds = flags.seconds.unwrap_or(60);
    let chosen = TRANSPORTS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.contains(name));
    for (name, settings) in chosen {
        println!("== {name}");
        bounded(seconds + GRACE_SECONDS, bin.join("mpiexec"))
            .args(["-n", &flags.ranks.unwrap_or(5).to_string()])
            .arg(&program)
            .args([seconds.to_string(), flags.seed.unwrap_or(1).to_string()])
            .envs(settings.iter().copied())
            .run()?;
    }
    Ok(())
}
