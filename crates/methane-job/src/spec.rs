//! The description of a job.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::time::Duration;

use methane_hw::Level;
use serde::{Deserialize, Serialize};

use crate::Reach;

/// One program of a job, and how many ranks run it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// A path, or a name to look for in `PATH` and then in the working directory.
    pub path: OsString,
    /// Its arguments, without its own name.
    pub arguments: Vec<OsString>,
    /// Variables to set, on top of those that it inherits.
    pub environment: BTreeMap<OsString, OsString>,
    /// Its working directory, if not this process's.
    pub directory: Option<OsString>,
    /// How many ranks run it.
    pub ranks: u32,
}

impl Program {
    /// `ranks` ranks of the program at `path`, with no arguments.
    pub fn new(path: impl Into<OsString>, ranks: u32) -> Self {
        Self {
            path: path.into(),
            ranks,
            ..Self::default()
        }
    }
}

/// A host, and the ranks that run on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    /// Its name, for messages.
    pub name: String,
    /// A command that runs [`serve_as_agent`](crate::serve_as_agent) there, such as `ssh` with its
    /// arguments. If it is empty, this process starts the ranks itself.
    pub agent: Vec<OsString>,
    /// Its ranks, in increasing order.
    pub ranks: Vec<u32>,
}

/// Which CPUs each rank may run on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    /// An even share of the inherited CPUs, or all of them if ranks outnumber cores.
    #[default]
    Divide,
    /// All the inherited CPUs.
    None,
    /// This many objects of one level.
    To(#[serde(with = "level_by_name")] Level, u32),
}

/// What goes before each line of a rank's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Label {
    /// Nothing.
    #[default]
    None,
    /// `[3] `, as Hydra writes it.
    Rank,
    /// `[1,3]<stdout>: `, as Open MPI writes it.
    RankAndStream,
}

/// Some of the calls that a rank has made.
#[derive(Clone, Debug)]
pub struct Usage {
    /// The rank's world: 0, or the number of a spawned one.
    pub world: u32,
    /// The rank.
    pub rank: u32,
    /// Its calls.
    pub record: methane_pmi::testimony::Record,
}

/// Everything about a job that is still to start.
#[derive(Debug, Default)]
pub struct Spec {
    /// The programs, whose ranks are numbered in this order.
    pub programs: Vec<Program>,
    /// Where the ranks run, each on exactly one host. With no host, they all run here.
    pub hosts: Vec<Host>,
    /// The host of each further slot, which spawned ranks take in turn.
    pub spare_slots: Vec<String>,
    /// How the hosts of spawned ranks are reached.
    pub reach: Reach,
    /// Which CPUs each rank may run on.
    pub binding: Binding,
    /// Whether to say which CPUs each rank got.
    pub report_bindings: bool,
    /// How many processes could usefully run in all, if not as many as there are ranks or CPUs.
    pub universe_size: Option<u32>,
    /// Whether the job goes on when a rank dies, with the survivors told of it.
    pub keep_survivors: bool,
    /// How long the job may run.
    pub timeout: Option<Duration>,
    /// Takes the records of ranks whose environment asks for them.
    pub usage: Option<std::sync::mpsc::Sender<Usage>>,
    /// What goes before each line of output.
    pub label: Label,
    /// What rank 0 reads. The other ranks read nothing.
    pub stdin: Option<OwnedFd>,
    /// Where the ranks' output goes, if not to this process's.
    pub stdout: Option<OwnedFd>,
    /// Where their errors and the launcher's own messages go, if not to this process's.
    pub stderr: Option<OwnedFd>,
}

impl Spec {
    /// A job of these programs on this host.
    pub fn new(programs: Vec<Program>) -> Self {
        Self {
            programs,
            ..Self::default()
        }
    }
}

mod level_by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Level;

    pub fn serialize<S: Serializer>(level: &Level, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(level.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Level, D::Error> {
        let name = String::deserialize(deserializer)?;
        Level::named(&name).ok_or_else(|| D::Error::custom("no such level"))
    }
}
