//! The `methane` tool.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use methane_hw::{Level, Topology};
use methane_settings::Settings;

use crate::prefix::Prefix;
use crate::{VERSION, conclude, print};

/// Describes Methane, an implementation of MPI, and the jobs that it is running.
#[derive(Parser)]
#[command(name = "methane", version)]
enum Tool {
    /// Show the version, features, transports, hardware and settings that a job would use
    Info,
    /// Show what the ranks of your running jobs are waiting for
    Status {
        /// The process id of one job's mpiexec
        pid: Option<u32>,
    },
    /// Run one host's part of a job, for the mpiexec on standard input and output
    #[command(hide = true)]
    Agent,
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let result = match Tool::parse() {
        Tool::Info => info().and_then(|lines| print(&lines.join("\n"))),
        Tool::Status { pid } => crate::status::ask(pid).and_then(|text| print(&text)),
        Tool::Agent => methane_job::serve_as_agent()
            .map(|()| 0)
            .map_err(Into::into),
    };
    conclude("methane", result)
}

fn info() -> Result<Vec<String>> {
    let (prefix, settings) = (Prefix::find()?, Settings::from_env()?);
    let mut lines = vec![
        format!("Methane {VERSION}, an implementation of MPI 5.0"),
        row("Headers", prefix.include.display()),
        row("Libraries", prefix.lib.display()),
        row("ABIs", abis(&prefix)),
        row("Features", features()),
        "\nTransports".into(),
    ];
    let transports = methane_device::survey(&settings).into_iter();
    lines.extend(transports.map(|(name, part)| row(name, part)));
    lines.extend(hardware());
    lines.push("\nSettings".into());
    for setting in methane_settings::ALL {
        let value = Some(settings.text(setting)).filter(|it| !it.is_empty());
        let value = value.unwrap_or("unset");
        lines.push(row(
            setting.name,
            format_args!("{value:<8} {}", setting.purpose),
        ));
    }
    Ok(lines)
}

fn abis(prefix: &Prefix) -> String {
    let known = [
        ("libmpi.so.12", "MPICH"),
        ("libmpi_abi.so.1", "standard"),
        ("libmpi.so.40", "Open MPI"),
    ];
    let installed = known
        .iter()
        .filter(|(file, _)| prefix.lib.join(file).exists());
    list(installed.map(|(file, name)| format!("{name} ({file})")))
}

fn features() -> String {
    let known = [
        ("shm", cfg!(feature = "shm")),
        ("tcp", cfg!(feature = "tcp")),
        ("ofi", cfg!(feature = "ofi")),
        ("hwloc", cfg!(feature = "hwloc")),
    ];
    list(known.iter().filter(|it| it.1).map(|it| it.0.to_owned()))
}

fn list(words: impl Iterator<Item = String>) -> String {
    let joined = words.reduce(|list, word| format!("{list}, {word}"));
    joined.unwrap_or_else(|| "none".to_owned())
}

fn hardware() -> Vec<String> {
    let topology = Topology::load();
    let source = if cfg!(feature = "hwloc") {
        "from hwloc"
    } else {
        "without hwloc"
    };
    let counts = Level::ALL
        .into_iter()
        .map(|level| (level.name(), topology.objects(level).len()));
    let mut lines = vec![format!("\nHardware, {source}")];
    lines.extend(
        counts
            .filter(|&(_, count)| count > 0)
            .map(|(name, count)| row(name, count)),
    );
    lines.push(row("Inherited CPUs", topology.usable()));
    lines.push(row("CPUs within quota", methane_hw::usable_cpus()));
    lines
}

fn row(name: &str, value: impl std::fmt::Display) -> String {
    format!("  {name:<26} {value}")
}
