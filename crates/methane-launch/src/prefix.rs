//! The installation that the running program belongs to.

use std::path::PathBuf;

use anyhow::{Context, Result};

/// The directories of an installation, found from the program's own path.
pub(crate) struct Prefix {
    pub bin: PathBuf,
    pub include: PathBuf,
    pub lib: PathBuf,
}

impl Prefix {
    pub(crate) fn find() -> Result<Self> {
        let mut bin = std::env::current_exe().context("cannot find its own installation")?;
        bin.pop();
        Ok(Self {
            include: bin.with_file_name("include"),
            lib: bin.with_file_name("lib"),
            bin,
        })
    }
}
