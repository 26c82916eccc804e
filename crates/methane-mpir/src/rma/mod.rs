//! One-sided communication: windows, access to them, and epochs.
//!
//! An origin reaches a target by the first of these routes that is open:
//!
//! 1. Loads, stores and atomics, if it has the target's memory mapped.
//! 2. The kernel's cross-memory copy, if the target is on its node and is not polling. A short
//!    access may wait for others in a [batch], and is [offered](offer) to the target first.
//! 3. An errand, if the target is on its node, the access is short, and no other is outstanding.
//! 4. A request to the target's server, a task that the helper thread runs if the program does not.
//!
//! On the last two routes, the short accesses of a burst share a batch. One whose target has not
//! posted yet may wait for it in a [parcel].
//!
//! Every route takes the same locks, which are words in the target's control block. The calls here
//! block, so they are not for a simulated rank.

mod access;
mod active;
mod allocator;
mod arena;
mod batch;
mod builder;
mod burst;
mod control;
mod create;
mod cross_memory;
mod dispatch;
mod epoch;
mod errand;
mod fork;
mod hatch;
mod hints;
mod kernel_list;
mod list;
mod mappings;
mod offer;
mod origin;
mod parcel;
mod passive;
mod porch;
mod regions;
mod route;
mod server;
mod signal;
mod slab;
mod ticks;
mod update;
mod vacancies;
mod waiters;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use methane_device::{Device, Region, Segment};
use parking_lot::Mutex;

pub use access::{Access, Target};
pub use allocator::Allocator;
pub use control::Lock;
pub use fork::Fork;

use crate::{Comm, Destination, Group, Info, Result, ensure, error};
use arena::Arena;
use control::Control;
use cross_memory::CrossMemory;
use epoch::Epochs;
use hatch::Hatches;
use origin::{Extent, Origin};
use parcel::Parcels;
use porch::Porches;
use regions::Regions;
use server::Running;
use ticks::Ticks;

/// How a window came by its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// The program gave it.
    Create,
    /// The window allocated it.
    Allocate,
    /// The window allocated it, and every rank can load from all of it and store to it.
    Shared,
    /// The program attaches it piece by piece.
    Dynamic,
}

/// One rank's part of a window.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// Where it lies in this process.
    pub region: Region,
    /// The bytes in one unit of displacement.
    pub unit: usize,
}

/// Memory that the ranks of a group open to each other.
///
/// Every rank calls [`close`](Self::close) before it drops the window. To drop it without that
/// leaves other ranks' requests unserved, and does not stop their other accesses.
pub struct Window {
    server: Option<Running>,
    epochs: Epochs,
    parcels: Parcels,
    hints: Mutex<Info>,
    ticks: Ticks,
    /// The thread that has made a memory fence since the last plain store to mapped memory, or zero.
    last_fencer: AtomicUsize,
    is_closed: AtomicBool,
    core: Arc<Core>,
}

/// What a window shares with its server and the device.
struct Core {
    /// A duplicate, so that its messages meet no others.
    comm: Comm,
    flavor: Flavor,
    peers: Box<[Peer]>,
    /// The ranks whose control blocks this process has mapped, itself among them, by seat.
    mates: Box<[usize]>,
    /// This process's own seat and control block.
    own: Mate,
    origin: Origin,
    hatches: Hatches,
    porches: Porches,
    /// The ranks that the arena was planned for.
    seats: usize,
    /// Whether a fence is a barrier of messages rather than of signals. Every rank says the same.
    needs_barrier: bool,
    /// By rank, how many of its requests the server has served.
    served: Box<[AtomicU64]>,
    regions: Regions,
    /// These hold what the peers' addresses and control blocks point to.
    arena: Arc<Arena>,
    _mapped: Vec<Arc<dyn Segment>>,
}

/// What a process knows of one rank.
struct Peer {
    size: usize,
    unit: usize,
    /// The address of its memory in this process, if it has one.
    mapped: Option<usize>,
    mate: Option<Mate>,
    cross_memory: Option<Box<CrossMemory>>,
}

/// A rank that shares an arena with this process.
#[derive(Clone, Copy)]
struct Mate {
    control: Control,
    /// Its place among those ranks.
    seat: u32,
}

impl Window {
    /// The ranks that share it.
    pub fn group(&self) -> &Group {
        self.core.comm.group()
    }

    /// This process's rank among them.
    pub fn rank(&self) -> usize {
        self.core.comm.rank()
    }

    /// How it came by its memory.
    pub fn flavor(&self) -> Flavor {
        self.core.flavor
    }

    /// This process's own part. That of a dynamic window is empty, at address zero.
    pub fn memory(&self) -> Memory {
        self.core.peers[self.rank()].memory()
    }

    /// The part of a rank, which is empty if this process cannot load from it. No rank stands for
    /// the lowest one whose part is not empty.
    pub fn shared_memory(&self, rank: Destination) -> Result<Memory> {
        ensure!(
            self.flavor() != Flavor::Dynamic,
            RmaFlavor,
            "a dynamic window has no shared memory"
        );
        let peers = &self.core.peers;
        let rank = self.core.check_rank(rank)?;
        let rank = rank.or_else(|| peers.iter().position(|peer| peer.size > 0));
        let rank = rank.unwrap_or(0);
        let memory = peers[rank].memory();
        if memory.region.len > 0 && rank != self.rank() {
            self.forgo_parcels(rank)?;
        }
        Ok(memory)
    }

    /// Waits until the buffers of every access so far can be used, in any epoch or none. Errors are
    /// left for the epochs that they belong to.
    pub fn settle(&self) {
        let core = &self.core;
        core.origin.wait_for_all(core, Extent::Local, |_| ());
    }

    /// As [`flush_local`](Self::flush_local), in any kind of epoch.
    #[inline]
    pub fn complete_locally(&self, rank: Destination) -> Result<()> {
        let finish = |rank: usize| self.finish(rank, &self.core.peers[rank], Extent::Local);
        self.core.check_rank(rank)?.map_or(Ok(()), finish)
    }

    /// Returns once every rank has called it, and no access to the window is left. It is refused
    /// with `MPI_ERR_RMA_SYNC`, and changes nothing, while an epoch other than a fence's is open.
    /// To call it again does nothing, since the other ranks may have dropped theirs.
    pub fn close(&self) -> Result<()> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Ok(());
        }
        self.epochs.fence(true)?;
        self.is_closed.store(true, Ordering::Relaxed);
        let (comm, process) = (&self.core.comm, self.core.comm.process());
        if !process.expects_deaths() {
            return self.fence(true);
        }
        // A death would let a barrier end while a living rank still needs this one's server.
        let completed = self.core.origin.complete_all(&self.core, Extent::Remote);
        completed.and(process.block_on(comm.agree(0)).result())
    }
}

impl Drop for Window {
    /// The device has to be done with the bytes of the requests.
    fn drop(&mut self) {
        self.settle();
        self.core.origin.abandon_receipts(&self.core);
    }
}

impl Core {
    #[inline(always)]
    fn device(&self) -> &Device {
        self.comm.device()
    }

    #[inline(always)]
    fn mate(&self, rank: usize) -> Mate {
        self.peers[rank].mate.expect("it is a mate")
    }

    /// Whether some rank is no mate.
    fn has_strangers(&self) -> bool {
        self.mates.len() < self.peers.len()
    }

    /// The rank, unless it is the null one.
    #[inline(always)]
    fn check_rank(&self, rank: Destination) -> Result<Option<usize>> {
        match rank {
            Destination::Null => Ok(None),
            Destination::Rank(rank) if rank < self.peers.len() => Ok(Some(rank)),
            Destination::Rank(rank) => Err(no_such_rank(rank, self.peers.len())),
        }
    }

    /// Fails if a rank that is being waited for is known to be dead.
    fn check_alive(&self, rank: usize) -> Result<()> {
        self.device().watch(self.comm.group().map().member(rank));
        ensure!(
            !self.is_lost(rank),
            ProcFailed,
            "rank {rank} of the window has failed"
        );
        Ok(())
    }

    fn is_lost(&self, rank: usize) -> bool {
        let member = self.comm.group().map().member(rank);
        self.device().lost().contains(&member.id())
    }

    /// Looks up to `looks` times for what a mate is about to do, more keenly than a wait does. The
    /// mate may be waiting for an errand in the same way.
    #[inline(always)]
    fn glance(&self, looks: u32, mut has_come: impl FnMut() -> bool) -> bool {
        for _ in 0..looks {
            if has_come() {
                return true;
            }
            self.device().keep_vigils();
            std::hint::spin_loop();
        }
        false
    }

    /// Leaves a mate in peace for a moment, but runs any errand that it is waiting for.
    #[inline(always)]
    fn pause(&self, length: Duration) {
        let start = Instant::now();
        while start.elapsed() < length {
            self.device().keep_vigils();
        }
    }

    /// Repeats `attempt` until it works. When it does not, it names a rank that is in its way, and
    /// that rank's death ends the wait.
    #[inline(always)]
    fn insist<T>(&self, mut attempt: impl FnMut() -> Result<T, usize>) -> Result<T> {
        attempt().or_else(|_| self.device().watch_until(|| self.try_past(&mut attempt)))
    }

    /// Makes an attempt, which fails for good if the rank that is in its way has died.
    fn try_past<T>(&self, mut attempt: impl FnMut() -> Result<T, usize>) -> Poll<Result<T>> {
        let obstacle = match attempt() {
            Ok(done) => return Poll::Ready(Ok(done)),
            Err(obstacle) => obstacle,
        };
        let Err(failed) = self.check_alive(obstacle) else {
            return Poll::Pending;
        };
        // It may have got out of the way just before it died.
        match attempt() {
            Err(rank) if rank != obstacle => Poll::Pending,
            last => Poll::Ready(last.map_err(|_| failed)),
        }
    }
}

impl Peer {
    fn memory(&self) -> Memory {
        let region = Region {
            start: std::ptr::with_exposed_provenance_mut(self.mapped.unwrap_or(0)),
            len: self.mapped.map_or(0, |_| self.size),
        };
        let unit = self.unit;
        Memory { region, unit }
    }
}

/// Runs `work` out of line. What it captures is put in memory only on the way here, while a plain
/// call would have its arguments put there on every path, which is a fifth of a short access.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cold]
fn no_such_rank(rank: usize, size: usize) -> crate::Error {
    // A negative rank from C arrives wrapped round, and is shown as it was given.
    let rank = rank as isize;
    error!(Rank, "there is no rank {rank} in a window of {size}")
}
