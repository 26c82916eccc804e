//! The commands that start an agent on each of the other hosts.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString};
use std::io;
use std::net::IpAddr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use methane_settings::Settings;

use crate::{Host, slurm};

/// Nobody can answer a question from each of many hosts, and one that is down must not hang the job.
const SSH: [&str; 5] = ["ssh", "-T", "-x", "-oBatchMode=yes", "-oConnectTimeout=30"];

/// A way to start a process on another host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By logging in.
    Ssh,
    /// As a step of the Slurm allocation.
    Slurm,
    /// Every host is played by this one, as a node of its own.
    Fork,
}

impl Way {
    /// Slurm inside an allocation, and otherwise ssh.
    pub fn usual() -> Self {
        match slurm::node_list() {
            Some(_) => Self::Slurm,
            None => Self::Ssh,
        }
    }
}

/// How other hosts are reached.
#[derive(Clone, Debug)]
pub struct Reach {
    /// The way, if not the [usual](Way::usual) one.
    pub way: Option<Way>,
    /// What to run in place of `ssh` or `srun`.
    pub command: Option<Vec<String>>,
    /// The `methane` tool on those hosts, if it is not to be looked for in `PATH`.
    pub tool: Option<PathBuf>,
    /// How long one of them may be silent before it is lost.
    pub timeout: Duration,
}

impl Default for Reach {
    fn default() -> Self {
        Self {
            way: None,
            command: None,
            tool: None,
            timeout: Settings::default().host_timeout(),
        }
    }
}

impl Reach {
    /// The usual way, with the tool of the installation whose library holds this code, if one does.
    pub fn from_library(settings: &Settings) -> Self {
        // SAFETY: zeroes are a valid `Dl_info`, and a name that `dladdr` gives is a C string that
        // lasts as long as this code is loaded.
        let library = unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(Self::from_library as *const libc::c_void, &mut info);
            (!info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))
        };
        let beside = |name: &CStr| {
            let directory = Path::new(OsStr::from_bytes(name.to_bytes())).parent()?;
            directory.join("../bin/methane").canonicalize().ok()
        };
        Self {
            tool: library.and_then(beside),
            timeout: settings.host_timeout(),
            ..Self::default()
        }
    }

    /// Gives each host the command for its agent. All the names of this host make one node.
    pub fn hosts(&self, mapped: BTreeMap<String, Vec<u32>>) -> io::Result<Vec<Host>> {
        let way = self.way.unwrap_or_else(Way::usual);
        let (mut here, mut hosts) = (None, Vec::new());
        let spellings = match way {
            Way::Slurm if !mapped.is_empty() => slurm::spellings()?,
            _ => BTreeMap::new(),
        };
        for (name, ranks) in mapped {
            let mut host = Host {
                name: spellings.get(&name).cloned().unwrap_or(name),
                agent: Vec::new(),
                ranks,
            };
            if way != Way::Fork && is_this_host(&host.name.to_lowercase()) {
                let ranks = std::mem::take(&mut host.ranks);
                here.get_or_insert(host).ranks.extend(ranks);
            } else {
                host.agent = self.agent(way, &host.name)?;
                hosts.push(host);
            }
        }
        hosts.extend(here);
        Ok(hosts)
    }

    fn agent(&self, way: Way, host: &str) -> io::Result<Vec<OsString>> {
        if host.starts_with('-') {
            return Err(io::Error::other(format!("{host:?} is not a host's name")));
        }
        let start = |usual: &[&str]| match &self.command {
            Some(words) => words.iter().map(OsString::from).collect::<Vec<_>>(),
            None => usual.iter().map(OsString::from).collect(),
        };
        let tool = self
            .tool
            .clone()
            .unwrap_or("methane".into())
            .into_os_string();
        let words = match way {
            Way::Fork => return Ok(Vec::new()),
            Way::Ssh => {
                let quoted = shlex::bytes::try_quote(tool.as_bytes()).map_err(io::Error::other)?;
                // This bounds a login that is cut off before its agent has begun to beat.
                let probes = format!("-oServerAliveInterval={}", self.timeout.as_secs());
                [
                    start(&[&SSH[..], &[&probes]].concat()),
                    vec![host.into(), OsString::from_vec(quoted.into_owned())],
                ]
                .concat()
            }
            Way::Slurm => {
                let task = vec![format!("--nodelist={host}").into(), tool];
                [
                    start(&["srun"]),
                    slurm::STEP_OPTIONS.map(OsString::from).into(),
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
