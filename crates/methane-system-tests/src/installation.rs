//! The installation under test, and the directories around it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use crate::bounded;

/// A prefix with `bin/`, `include/` and `lib/`.
#[derive(Debug)]
pub struct Installation {
    prefix: PathBuf,
}

impl Installation {
    /// The installation that `SYSTEM_TESTS_PREFIX` names. Without that variable, the first call
    /// builds this checkout with the dev profile and installs it under Cargo's directory.
    pub fn staged() -> &'static Self {
        static STAGED: OnceLock<Option<Installation>> = OnceLock::new();
        let staged = STAGED.get_or_init(|| {
            let given = env::var_os("SYSTEM_TESTS_PREFIX").map(PathBuf::from);
            let prefix = given.or_else(stage)?.canonicalize().ok()?;
            Some(Self { prefix })
        });
        staged.as_ref().expect("there is no installation to test")
    }

    /// Its directory, with no symbolic link in the path.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// One of its programs, bounded in time.
    pub fn command(&self, program: &str) -> Command {
        bounded(self.prefix.join("bin").join(program))
    }
}

fn stage() -> Option<PathBuf> {
    let prefix = temporary().join("stage");
    let mut install = Command::new(env!("CARGO"));
    install
        .args(["xtask", "install", "--debug", "--prefix"])
        .arg(&prefix);
    let status = install
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status()
        .ok()?;
    status.success().then_some(prefix)
}

/// This package's `tests` directory.
pub fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

/// An empty directory for the test called `name`. It stays afterwards, to be looked at.
pub fn scratch_directory(name: &str) -> PathBuf {
    let directory = temporary().join("scratch").join(name);
    if directory.exists() {
        fs::remove_dir_all(&directory).expect("cannot clear a scratch directory");
    }
    fs::create_dir_all(&directory).expect("cannot create a scratch directory");
    directory
}

/// `target/tmp`, found from the running test, which is `target/PROFILE/deps/NAME`.
pub(crate) fn temporary() -> PathBuf {
    let test = env::current_exe().expect("cannot find the running test");
    test.ancestors()
        .nth(3)
        .expect("the test is outside Cargo's directory")
        .join("tmp")
}
