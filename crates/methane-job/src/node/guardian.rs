//! Kills the ranks and their children if this process dies without doing so.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Gathers process groups from its input, which ends when this process does. A shell does this
/// without a copy of this process's memory, or an executable that a library could not count on.
const SCRIPT: &str = r#"while read group; do set -- "$@" "-$group"; done; kill -s KILL -- "$@""#;

/// A process that outlives this one. Dropping it dismisses it.
pub(super) struct Guardian(Child);

impl Guardian {
    /// Gives `None` where there is no shell. The kernel then still kills the ranks themselves.
    pub(super) fn start() -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "methane-guardian"]).env_clear();
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        shell.process_group(0).spawn().ok().map(Self)
    }

    pub(super) fn guard(&mut self, group: u32) {
        if let Some(input) = &mut self.0.stdin {
            let _ = input.write_all(format!("{group}\n").as_bytes());
        }
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
