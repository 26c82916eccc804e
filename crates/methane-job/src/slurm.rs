//! The Slurm allocation that this process is in, and the steps that run agents on its nodes.

use std::collections::BTreeMap;
use std::io;
use std::process::Command;

/// One task with all that the job has on its node, which the agent then divides.
pub(crate) const STEP_OPTIONS: [&str; 9] = [
    "--nodes=1",
    "--ntasks=1",
    "--ntasks-per-node=1",
    "--whole",
    "--overlap",
    "--cpu-bind=none",
    "--mpi=none",
    "--export=ALL",
    "--quiet",
];

/// Variables that `srun` takes as options, but that are meant for ranks and not for an agent. They
/// would leave it with one rank's share of its node, in spite of `--whole`, or garble its messages.
pub(crate) const RANK_VARIABLES: [&str; 8] = [
    "SLURM_CPUS_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SLURM_GPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_EXACT",
    "SLURM_LABELIO",
    "SLURM_STDINMODE",
    "SLURM_STDOUTMODE",
];

/// The allocation's nodes in Slurm's notation, such as `n[01-16]`, if there is an allocation.
pub(crate) fn node_list() -> Option<String> {
    let list = std::env::var("SLURM_JOB_NODELIST").ok();
    list.filter(|list| !list.is_empty())
}

/// The names of the allocation's nodes. Outside one there are none.
pub fn nodes() -> io::Result<Vec<String>> {
    let list = node_list().unwrap_or_default();
    if !list.contains('[') {
        return Ok(list.split_terminator(',').map(str::to_owned).collect());
    }
    let output = Command::new("scontrol")
        .args(["show", "hostnames", &list])
        .output()
        .map_err(|error| io::Error::other(format!("cannot run scontrol: {error}")))?;
    let names = String::from_utf8_lossy(&output.stdout);
    // It exits with 0 even if it cannot read the list.
    if !output.status.success() || names.is_empty() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(complaint.trim().to_owned()));
    }
    Ok(names.lines().map(str::to_owned).collect())
}

/// The nodes by their names in lower case, if that is not how Slurm spells them all. Case matters
/// to it, as it does not in a host's name.
pub(crate) fn spellings() -> io::Result<BTreeMap<String, String>> {
    let has_capitals = node_list().is_some_and(|list| list.contains(char::is_uppercase));
    let nodes = if has_capitals { nodes()? } else { Vec::new() };
    Ok(nodes
        .into_iter()
        .map(|it| (it.to_lowercase(), it))
        .collect())
}
