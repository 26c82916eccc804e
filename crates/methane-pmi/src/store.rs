//! The exchange of cards over a launcher's key-value store, which is all that PMI-1 and PMIx offer.

use std::collections::BTreeSet;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rustix::fs::{FileType, fstat};
use rustix::thread::{CpuSet, sched_getaffinity};
use serde::{Deserialize, Serialize};

use crate::launcher::{Launcher, show};
use crate::protocol::{self, Seat};
use crate::{Job, Placement, Result};

/// Another launcher's key-value store.
pub(crate) trait Store: Send + Sync {
    fn seat(&self) -> Seat;

    /// Publishes one of this rank's values, for others to see after the next fence.
    fn put(&self, key: &str, value: &[u8]) -> Result<()>;

    fn fence(&self) -> Result<()>;

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>>;

    /// The launcher's own account of the nodes, which all ranks have or all lack.
    fn placement(&self) -> Option<Placement>;

    fn abort(&self, status: u8);

    fn finalize(&self);
}

/// What each rank publishes.
#[derive(Serialize, Deserialize)]
struct Entry {
    /// Rank 0 chooses for all.
    job: Option<Job>,
    host: Vec<u8>,
    cpus: Vec<u16>,
    card: Vec<u8>,
}

/// A launcher other than Methane's.
pub(crate) struct Foreign {
    name: &'static str,
    store: Box<dyn Store>,
    /// How many exchanges are over. A key may be put only once, so each has its own.
    exchanges: AtomicU32,
}

impl Foreign {
    pub(crate) fn new(name: &'static str, store: Box<dyn Store>) -> Self {
        let exchanges = AtomicU32::new(0);
        Self {
            name,
            store,
            exchanges,
        }
    }

    fn entry(&self, rank: u32) -> Result<Entry> {
        let value = self
            .store
            .get(rank, &key(self.exchanges.load(Ordering::Relaxed)))?;
        Ok(protocol::read_frame(value.as_slice())?)
    }
}

impl Launcher for Foreign {
    fn name(&self) -> &'static str {
        self.name
    }

    fn seat(&self) -> Seat {
        self.store.seat()
    }

    fn exchange(&self, card: &[u8]) -> Result<()> {
        let rank = self.seat().rank;
        let entry = Entry {
            job: (rank == 0).then(Job::random).transpose()?,
            host: rustix::system::uname().nodename().to_bytes().to_vec(),
            cpus: own_cpus(),
            card: card.to_vec(),
        };
        let round = self.exchanges.load(Ordering::Relaxed) + 1;
        self.store.put(&key(round), &protocol::frame(&entry))?;
        self.store.fence()?;
        self.exchanges.store(round, Ordering::Relaxed);
        Ok(())
    }

    /// The store has no place for a job's secret, so that takes an exchange of its own.
    fn world(&self) -> Result<(Job, Placement)> {
        self.exchange(&[])?;
        let job = self.entry(0)?.job.ok_or(crate::Error::NoCard(0))?;
        if let Some(placement) = self.store.placement() {
            return Ok((job, placement));
        }
        let hosts = (0..self.seat().size).map(|rank| Ok(self.entry(rank)?.host));
        Ok((
            job,
            Placement::from_labels(hosts.collect::<Result<Vec<_>>>()?),
        ))
    }

    fn card(&self, rank: u32) -> Result<Vec<u8>> {
        Ok(self.entry(rank)?.card)
    }

    /// Adds up the bindings of this node's ranks, unless this rank's own would do for them all.
    fn usable_cpus(&self, placement: &Placement) -> Option<usize> {
        let (node, own) = (placement.node_of(self.seat().rank), own_cpus().len());
        let within_quota = std::thread::available_parallelism().ok()?.get();
        if own >= placement.ranks_on(node) as usize || within_quota < own {
            return Some(within_quota);
        }
        let mut all = BTreeSet::new();
        for rank in placement.members(node) {
            all.extend(self.entry(rank).ok()?.cpus);
        }
        // A kernel with room for over 1,024 CPUs shows no binding in a mask of the usual size.
        (!all.is_empty()).then_some(all.len())
    }

    fn abort(&self, status: u8, message: &str) {
        show(message);
        await_forwarding();
        self.store.abort(status);
    }

    fn finalize(&self) {
        self.store.finalize();
    }
}

/// Gives the launcher a moment to read what was printed, since Hydra drops the rest at an abort.
fn await_forwarding() {
    let is_unread = |stream| {
        fstat(stream).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_fifo())
            && rustix::io::ioctl_fionread(stream).is_ok_and(|bytes| bytes > 0)
    };
    let (output, errors) = (std::io::stdout(), std::io::stderr());
    let end = Instant::now() + Duration::from_secs(1);
    while [output.as_fd(), errors.as_fd()].into_iter().any(is_unread) && Instant::now() < end {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn key(round: u32) -> String {
    format!("methane-{round}")
}

fn own_cpus() -> Vec<u16> {
    let mask = sched_getaffinity(None).unwrap_or_default();
    let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu));
    cpus.map(|cpu| cpu as u16).collect()
}
