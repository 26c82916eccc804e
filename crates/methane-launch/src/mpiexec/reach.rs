//! The options that say how other hosts are reached.

use anyhow::{Context, Result, bail};
use methane_job::{Reach, Way};

pub(super) fn choose(reach: &mut Reach, name: &str) -> Result<()> {
    reach.way = Some(match name.to_lowercase().as_str() {
        "ssh" => Way::Ssh,
        "slurm" => Way::Slurm,
        "fork" => Way::Fork,
        _ => bail!("{name:?} is not one of ssh, slurm, fork"),
    });
    Ok(())
}

pub(super) fn use_command(reach: &mut Reach, text: &str) -> Result<()> {
    let words = shlex::split(text).filter(|words| !words.is_empty());
    reach.command = Some(words.with_context(|| format!("{text:?} is not a command"))?);
    Ok(())
}
