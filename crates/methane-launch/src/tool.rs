//! The `methane` tool.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use methane_hw::{Level, Topology};
use methane_settings::Settings;

use crate::prefix::Prefix;
use crate::{VERSION, conclude, print};

/// Describes an installation of Methane, an implementation of MPI.
#[derive(Parser)]
#[command(name = "methane", version)]
enum Tool {
    /// Show the version, settings and hardware that a job would use
    Info,
    /// Run one host's part of a job, for the mpiexec on standard input and output
    #[command(hide = true)]
    Agent,
}

/// Runs the tool on this process's arguments.
pub fn main() -> ExitCode {
    let result = match Tool::parse() {
        Tool::Info => info().and_then(|lines| print(&lines.join("\n"))),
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
    ];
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
