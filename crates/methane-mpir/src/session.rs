//! Sessions, and the process sets that their groups come from.

use std::sync::Arc;

use methane_device::Member;

use crate::info::MEMORY_KINDS;
use crate::{Group, Info, Process, Result, SendBuffer, error};

const THREAD_LEVELS: [&str; 4] = [
    "MPI_THREAD_SINGLE",
    "MPI_THREAD_FUNNELED",
    "MPI_THREAD_SERIALIZED",
    "MPI_THREAD_MULTIPLE",
];

/// A use of MPI that is independent of the world model and of other sessions. To open one takes no
/// message. Clones refer to the same one.
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    process: Process,
    thread_level: &'static str,
    send_buffer: SendBuffer,
}

/// A named set of processes that a process is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessSet {
    /// `mpi://WORLD`: those that were launched with it.
    World,
    /// `mpi://SELF`: itself.
    Own,
    /// `mpix://NODE`: those that were launched with it on its node.
    Node,
}

impl ProcessSet {
    /// Every set, in the order in which a session lists them.
    pub const ALL: [Self; 3] = [Self::World, Self::Own, Self::Node];

    /// Its name.
    pub fn name(self) -> &'static str {
        ["mpi://WORLD", "mpi://SELF", "mpix://NODE"][self as usize]
    }

    /// The set with this name, in any case.
    pub fn named(name: &str) -> Result<Self> {
        let is_it = |set: &Self| set.name().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_it).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            error!(Arg, "there is no process set {name:?}, only {known}")
        })
    }

    /// Whether two processes mean the same set by this name.
    pub(crate) fn joins(self, one: Member<'_>, other: Member<'_>) -> bool {
        match self {
            Self::World => one.id().world == other.id().world,
            Self::Own => one == other,
            Self::Node => Self::World.joins(one, other) && one.node().id == other.node().id,
        }
    }
}

impl Session {
    /// Opens a session. It has the `thread_level` that `info` asks for, or else the highest.
    pub fn open(process: &Process, info: &Info) -> Self {
        let asked = info.get("thread_level").unwrap_or_default().trim();
        let level = THREAD_LEVELS
            .into_iter()
            .find(|level| level.eq_ignore_ascii_case(asked));
        Self(Arc::new(Inner {
            process: process.clone(),
            thread_level: level.unwrap_or(THREAD_LEVELS[3]),
            send_buffer: SendBuffer::default(),
        }))
    }

    /// The process that holds it.
    pub fn process(&self) -> &Process {
        &self.0.process
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        Info::from_iter([("thread_level", self.0.thread_level), MEMORY_KINDS])
    }

    /// The buffer for buffered sends on its communicators that have none of their own.
    pub fn send_buffer(&self) -> &SendBuffer {
        &self.0.send_buffer
    }

    /// The members of a process set, in the order of their launch.
    pub fn group(&self, set: ProcessSet) -> Group {
        let (world, rank) = (self.process().world_group(), self.process().world_rank());
        let (everyone, me) = (world.map(), world.map().member(rank));
        let map = match set {
            ProcessSet::Own => everyone.strided(rank, 1, 1),
            ProcessSet::Node if !world.is_on_one_node() => everyone
                .iter()
                .filter(|&member| set.joins(me, member))
                .collect(),
            ProcessSet::World | ProcessSet::Node => everyone.strided(0, 1, everyone.len()),
        };
        Group::in_session(map, self.clone())
    }

    /// What is known of a process set: its `mpi_size`.
    pub fn set_info(&self, set: ProcessSet) -> Info {
        Info::from_iter([("mpi_size", self.group(set).size())])
    }

    /// Waits until what this process has sent no longer needs it.
    pub async fn close(&self) {
        self.send_buffer().detach().await;
        self.process().finish_sends_of(Some(self));
        self.process().device().finish_detached_receives();
        self.process().device().flush();
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "a session of {}", self.process().device().me())
    }
}
