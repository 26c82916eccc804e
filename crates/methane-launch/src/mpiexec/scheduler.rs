//! The hosts that a job gets when its command line names none.

use anyhow::{Context, Result};

use super::command_line::count;
use super::host_list::{self, HostEntry};

/// Variables that name a file of hosts: those of other launchers, which Kubeflow sets, and those
/// of PBS and LSF.
const FILE_VARIABLES: [&str; 6] = [
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_HOST_FILE",
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
    "PBS_NODEFILE",
    "LSB_DJOB_HOSTFILE",
];

/// The hosts of the allocation that this process is in, if any.
pub(super) fn default_hosts() -> Result<Vec<HostEntry>> {
    for name in FILE_VARIABLES {
        if let Some(path) = std::env::var_os(name).filter(|path| !path.is_empty()) {
            return host_list::read(path.as_ref()).context(name);
        }
    }
    if methane_job::Way::usual() == methane_job::Way::Slurm {
        return slurm_hosts().context("cannot list the hosts of this Slurm job");
    }
    Ok(Vec::new())
}

fn slurm_hosts() -> Result<Vec<HostEntry>> {
    let names = methane_job::slurm::nodes()?;
    let tasks = std::env::var("SLURM_TASKS_PER_NODE").unwrap_or("1".into());
    let slots = expand_counts(&tasks).context("SLURM_TASKS_PER_NODE")?;
    let slots = slots.into_iter().chain(std::iter::repeat(1));
    let mut hosts: Vec<_> = names
        .into_iter()
        .zip(slots)
        .map(|(name, slots)| HostEntry { name, slots })
        .collect();
    // Slurm's name for a node need not be its host name.
    if let ([only], Ok(here)) = (hosts.as_mut_slice(), std::env::var("SLURMD_NODENAME"))
        && only.name == here
    {
        only.name = "localhost".into();
    }
    Ok(hosts)
}

/// Expands `4(x2),3` to 4, 4, 3.
fn expand_counts(text: &str) -> Result<Vec<u32>> {
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (each, times) = item
            .trim_end_matches(')')
            .split_once("(x")
            .unwrap_or((item, "1"));
        counts.extend(std::iter::repeat_n(count(each)?, count(times)? as usize));
    }
    Ok(counts)
}

#[cfg(test)]
mod tests {
    #[test]
    fn repeated_counts_are_expanded() {
        assert_eq!(super::expand_counts("4(x2),3").unwrap(), [4, 4, 3]);
    }
}
