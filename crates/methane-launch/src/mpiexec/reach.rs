//! The commands that start an agent on each of the other hosts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::IpAddr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Context, Result, bail};
use methane_job::Host;

use super::scheduler;
use crate::prefix::Prefix;

/// Nobody can answer a question from each of many hosts, and one that is down must not hang the job.
const SSH: [&str; 6] = [
    "ssh",
    "-T",
    "-x",
    "-oBatchMode=yes",
    "-oConnectTimeout=30",
    "-oServerAliveInterval=15",
];

/// One task with all that the job has on its node, which the agent then divides.
const SRUN_OPTIONS: [&str; 9] = [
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Ssh,
    Slurm,
    /// Every host is played by this one, as a node of its own.
    Fork,
}

/// How other hosts are reached.
#[derive(Debug, Default)]
pub(super) struct Reach {
    kind: Option<Kind>,
    command: Option<Vec<String>>,
}

impl Reach {
    pub(super) fn choose(&mut self, name: &str) -> Result<()> {
        self.kind = Some(match name.to_lowercase().as_str() {
            "ssh" => Kind::Ssh,
            "slurm" => Kind::Slurm,
            "fork" => Kind::Fork,
            _ => bail!("{name:?} is not one of ssh, slurm, fork"),
        });
        Ok(())
    }

    pub(super) fn use_command(&mut self, text: &str) -> Result<()> {
        let words = shlex::split(text).filter(|words| !words.is_empty());
        self.command = Some(words.with_context(|| format!("{text:?} is not a command"))?);
        Ok(())
    }

    /// Gives each host the command for its agent. All the names of this host make one node.
    pub(super) fn hosts(
        &self,
        mapped: BTreeMap<String, Vec<u32>>,
        prefix: &Prefix,
    ) -> Result<Vec<Host>> {
        let usual = if scheduler::is_in_slurm() {
            Kind::Slurm
        } else {
            Kind::Ssh
        };
        let kind = self.kind.unwrap_or(usual);
        let (mut here, mut hosts) = (None, Vec::new());
        for (name, ranks) in mapped {
            let mut host = Host {
                name,
                agent: Vec::new(),
                ranks,
            };
            if kind != Kind::Fork && is_this_host(&host.name) {
                let ranks = std::mem::take(&mut host.ranks);
                here.get_or_insert(host).ranks.extend(ranks);
            } else {
                host.agent = self.agent(kind, &host.name, prefix)?;
                hosts.push(host);
            }
        }
        hosts.extend(here);
        Ok(hosts)
    }

    fn agent(&self, kind: Kind, host: &str, prefix: &Prefix) -> Result<Vec<OsString>> {
        let tool = |usual: &[&str]| match &self.command {
            Some(words) => words.iter().map(OsString::from).collect::<Vec<_>>(),
            None => usual.iter().map(OsString::from).collect(),
        };
        let program = prefix.bin.join("methane").into_os_string();
        let words = match kind {
            Kind::Fork => return Ok(Vec::new()),
            Kind::Ssh => {
                let quoted = shlex::bytes::try_quote(program.as_bytes())?.into_owned();
                [tool(&SSH), vec![host.into(), OsString::from_vec(quoted)]].concat()
            }
            Kind::Slurm => {
                let task = vec![format!("--nodelist={host}").into(), program];
                [
                    tool(&["srun"]),
                    SRUN_OPTIONS.map(OsString::from).into(),
                    task,
                ]
                .concat()
            }
        };
        Ok([words, vec!["agent".into()]].concat())
    }
}

/// Judged by the name alone, since a look-up can hang. Any other name for it goes through `ssh`.
fn is_this_host(name: &str) -> bool {
    let own = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .to_lowercase();
    let is_short_for = |short: &str, long: &str| long.split('.').next() == Some(short);
    match name.parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => {
            name == "localhost"
                || name == own
                || is_short_for(name, &own)
                || is_short_for(&own, name)
        }
    }
}
