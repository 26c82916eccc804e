//! Running other programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Ways to run a command that treat its failure as an error.
pub trait Run {
    /// Runs it on our own standard streams.
    fn run(&mut self) -> Result<()>;

    /// Runs it quietly and returns its standard output. An error carries all that it printed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        ensure!(status.success(), "`{}` failed: {status}", spelled(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self
            .stdin(Stdio::null())
            .output()
            .with_context(|| cannot_start(self))?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        ensure!(
            output.status.success(),
            "`{}` failed: {}\n{stdout}{}",
            spelled(self),
            output.status,
            String::from_utf8_lossy(&output.stderr),
        );
        Ok(stdout)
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
