//! The coordinator's links to its nodes, and which ranks each of them runs.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use crossbeam_channel::Sender;
use methane_pmi::Placement;

use super::Input;
use crate::console::Console;
use crate::message::{Events, Order, Plan, World};
use crate::node::NodeHandle;
use crate::remote::RemoteHandle;
use crate::{Cause, Failure, Host, Spec, slurm};

/// Variables that describe a host, a login or a step of a scheduler, and would mislead on another.
const HOST_VARIABLES: [&str; 5] = [
    "DISPLAY",
    "HOST",
    "HOSTNAME",
    "KRB5CCNAME",
    "XDG_RUNTIME_DIR",
];
const HOST_PREFIXES: [&str; 3] = ["SSH_", "SLURM_", "SLURMD_"];

enum Link {
    Local(NodeHandle),
    Remote(RemoteHandle),
}

pub(super) struct Hosts {
    hosts: Vec<Host>,
    /// Messages name hosts only if the user did.
    are_named: bool,
    host_of_rank: Vec<usize>,
    /// By host, until its node has finished.
    links: BTreeMap<usize, Link>,
    has_exchanged: bool,
    /// The hosts that have yet to answer a roll call.
    unanswered: BTreeSet<usize>,
}

impl Hosts {
    /// Checks that the spec puts each rank on exactly one host.
    pub(super) fn new(spec: &Spec) -> io::Result<Self> {
        let size: u64 = spec.programs.iter().map(|it| u64::from(it.ranks)).sum();
        let size = i32::try_from(size).ok().filter(|&size| size > 0);
        let size = size.ok_or_else(|| invalid("a job needs from 1 to 2147483647 ranks"))? as u32;
        let mut hosts = spec.hosts.clone();
        if hosts.is_empty() {
            hosts.push(Host {
                name: String::new(),
                agent: Vec::new(),
                ranks: (0..size).collect(),
            });
        }
        hosts.retain(|host| !host.ranks.is_empty());
        let mut pairs = Vec::new();
        for (index, host) in hosts.iter_mut().enumerate() {
            host.ranks.sort_unstable();
            pairs.extend(host.ranks.iter().map(|&rank| (rank, index)));
        }
        pairs.sort_unstable();
        if !pairs.iter().map(|&(rank, _)| rank).eq(0..size) {
            return Err(invalid("each rank must be on exactly one host"));
        }
        Ok(Self {
            hosts,
            are_named: !spec.hosts.is_empty(),
            host_of_rank: pairs.into_iter().map(|(_, host)| host).collect(),
            links: BTreeMap::new(),
            has_exchanged: false,
            unanswered: BTreeSet::new(),
        })
    }

    pub(super) fn start(
        &mut self,
        spec: &mut Spec,
        world: World,
        forwards_input: bool,
        inputs: &Sender<Input>,
        console: &Console,
    ) -> io::Result<()> {
        let placement = Placement::from_labels(&self.host_of_rank);
        for (index, host) in self.hosts.iter().enumerate() {
            let inputs = inputs.clone();
            let events: Events = Arc::new(move |event| _ = inputs.send(Input::Event(index, event)));
            let plan = plan(spec, (world, &placement), host, forwards_input)?;
            let link = if host.agent.is_empty() {
                let stdin = spec.stdin.take_if(|_| host.ranks[0] == 0);
                Link::Local(NodeHandle::start(plan, stdin, events, console.chunks())?)
            } else {
                Link::Remote(RemoteHandle::start(
                    &host.agent,
                    plan,
                    events,
                    console.chunks(),
                )?)
            };
            self.links.insert(index, link);
        }
        Ok(())
    }

    pub(super) fn size(&self) -> usize {
        self.host_of_rank.len()
    }

    /// How many ranks this process starts itself.
    pub(super) fn local_ranks(&self) -> usize {
        let local = self.hosts.iter().filter(|host| host.agent.is_empty());
        local.map(|host| host.ranks.len()).sum()
    }

    pub(super) fn ranks_of(&self, host: usize) -> &[u32] {
        &self.hosts[host].ranks
    }

    pub(super) fn host_of(&self, rank: u32) -> usize {
        self.host_of_rank[rank as usize]
    }

    pub(super) fn host(&self, host: usize) -> &Host {
        &self.hosts[host]
    }

    pub(super) fn is_rank_zero_remote(&self) -> bool {
        !self.hosts[self.host_of_rank[0]].agent.is_empty()
    }

    /// Whether the ranks have found each other, after which they can outlive a host.
    pub(super) fn has_exchanged(&self) -> bool {
        self.has_exchanged
    }

    pub(super) fn broadcast(&mut self, order: &Order) {
        self.has_exchanged |= matches!(order, Order::Exchanged(_));
        self.links
            .values()
            .for_each(|link| link.send(order.clone()));
    }

    pub(super) fn send_to_rank_zero(&self, order: Order) {
        self.send(self.host_of_rank[0], order);
    }

    pub(super) fn send(&self, host: usize, order: Order) {
        if let Some(link) = self.links.get(&host) {
            link.send(order);
        }
    }

    pub(super) fn call_roll(&mut self) {
        self.unanswered = self.links.keys().copied().collect();
        self.broadcast(&Order::CallRoll);
    }

    /// Notes that `host` has no more to add to a roll call, and says whether it was the last.
    pub(super) fn answered(&mut self, host: usize) -> bool {
        self.unanswered.remove(&host) && self.unanswered.is_empty()
    }

    pub(super) fn finished(&mut self, host: usize) {
        self.links.remove(&host);
    }

    pub(super) fn all_finished(&self) -> bool {
        self.links.is_empty()
    }

    /// Hangs up on the agents that have not finished, which kills their ranks if they still run,
    /// and names their hosts. A node in this process can only be waiting for its output to be read.
    pub(super) fn abandon(&mut self, local_too: bool) -> Vec<&str> {
        let is_remote = |link: &Link| matches!(link, Link::Remote(_));
        let dropped = self
            .links
            .extract_if(.., |_, link| local_too || is_remote(link));
        let remote = dropped.filter(|(_, link)| is_remote(link));
        remote.map(|(host, _)| &*self.hosts[host].name).collect()
    }

    pub(super) fn failure(&self, host: usize, reason: String, status: u8) -> Failure {
        let host = self.name(host);
        Failure::Host {
            host,
            reason,
            status,
        }
    }

    pub(super) fn rank_failure(&self, rank: u32, cause: Cause) -> Failure {
        let host = self.name(self.host_of(rank));
        Failure::Rank { rank, host, cause }
    }

    pub(super) fn name_of_host_of(&self, rank: u32) -> Option<String> {
        self.name(self.host_of(rank))
            .filter(|_| self.hosts.len() > 1)
    }

    fn name(&self, host: usize) -> Option<String> {
        self.are_named.then(|| self.hosts[host].name.clone())
    }
}

impl Link {
    fn send(&self, order: Order) {
        match self {
            Self::Local(node) => node.send(order),
            Self::Remote(agent) => agent.send(order),
        }
    }
}

fn plan(
    spec: &Spec,
    (world, placement): (World, &Placement),
    host: &Host,
    forwards_input: bool,
) -> io::Result<Plan> {
    let mut plan = Plan {
        world,
        placement: placement.clone(),
        keep_survivors: spec.keep_survivors,
        host_timeout: spec.reach.timeout,
        programs: spec.programs.clone(),
        ranks: host.ranks.clone(),
        environment: BTreeMap::new(),
        directory: None,
        binding: spec.binding,
        report_bindings: spec.report_bindings,
        universe_size: spec.universe_size,
        forwards_input,
    };
    if !host.agent.is_empty() {
        plan.environment = std::env::vars_os()
            .filter(|(name, _)| travels(name))
            .collect();
        plan.directory = Some(std::env::current_dir()?.into());
    }
    Ok(plan)
}

/// Whether a variable is passed to ranks on other hosts.
pub(super) fn travels(name: &OsString) -> bool {
    let name = &*name.to_string_lossy();
    let is_of_host =
        HOST_VARIABLES.contains(&name) || HOST_PREFIXES.iter().any(|it| name.starts_with(it));
    !is_of_host || slurm::RANK_VARIABLES.contains(&name)
}

fn invalid(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason)
}
