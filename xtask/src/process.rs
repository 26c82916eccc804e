//! Running other programs.

use std::ffi::OsStr;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

/// How a command ended, and what it printed.
pub struct Captured {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Captured {
    /// Whether a [`bounded`] command was ended for taking too long.
    pub fn timed_out(&self) -> bool {
        self.stderr.contains("timeout: sending signal")
    }

    /// Both streams, one after the other.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

/// A command that is ended, with its whole process group, after `seconds`.
pub fn bounded(seconds: u64, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command
        .args(["--verbose", "--kill-after=5"])
        .arg(seconds.to_string())
        .arg(program);
    // Cargo points the search path at its own products, which would hide an installation's.
    command.env_remove("LD_LIBRARY_PATH").env("LC_ALL", "C");
    command
}

/// Ways to run a command.
pub trait Run {
    /// Runs it on our own standard streams. Its failure is an error.
    fn run(&mut self) -> Result<()>;

    /// Runs it quietly and returns its standard output. An error carries all that it printed.
    fn read(&mut self) -> Result<String>;

    /// Runs it quietly, leaving the caller to judge how it ended.
    fn capture(&mut self) -> Result<Captured>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed: {status}", spelled(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let ended = self.capture()?;
        ensure!(
            ended.status.success(),
            "`{}` failed: {}\n{}",
            spelled(self),
            ended.status,
            ended.text()
        );
        Ok(ended.stdout)
    }

    fn capture(&mut self) -> Result<Captured> {
        let output = self
            .stdin(Stdio::null())
            .output()
            .with_context(|| cannot_start(self))?;
        Ok(Captured {
            status: output.status,
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }
}

/// The command as a person would type it.
pub fn spelled(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {:?}", command.get_program())
}
