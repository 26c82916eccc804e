//! The four ways to make a window.

use std::sync::Arc;

use methane_device::Region;
use parking_lot::Mutex;

use super::builder::Builder;
use super::{Epochs, Flavor, Parcels, Running, Ticks, Window, hints};
use crate::{Comm, Info, Result, ensure};

impl Window {
    /// A window on the program's memory. Every rank of `comm` calls this.
    ///
    /// # Safety
    /// The memory stays valid, and may be overwritten with any bytes, until the window is
    /// [closed](Self::close).
    pub unsafe fn create(comm: &Comm, memory: Region, unit: usize, info: &Info) -> Result<Self> {
        Self::new(comm, Flavor::Create, memory, unit, info)
    }

    /// A window on `size` new bytes, which are zero. Every rank of `comm` calls this.
    pub fn allocate(comm: &Comm, size: usize, unit: usize, info: &Info) -> Result<Self> {
        Self::new(comm, Flavor::Allocate, unplaced(size), unit, info)
    }

    /// As [`allocate`](Self::allocate), among ranks that share memory. Each rank's part follows the
    /// last one's, unless all give the hint `alloc_shared_noncontig`.
    pub fn allocate_shared(comm: &Comm, size: usize, unit: usize, info: &Info) -> Result<Self> {
        Self::new(comm, Flavor::Shared, unplaced(size), unit, info)
    }

    /// A window with no memory until some is [attached](Self::attach). Its displacements are
    /// addresses. Every rank of `comm` calls this.
    pub fn dynamic(comm: &Comm, info: &Info) -> Result<Self> {
        Self::new(comm, Flavor::Dynamic, unplaced(0), 1, info)
    }

    fn new(comm: &Comm, flavor: Flavor, memory: Region, unit: usize, info: &Info) -> Result<Self> {
        comm.check_intra()?;
        ensure!(unit > 0, Disp, "the unit of displacement cannot be 0");
        let own = comm.dup()?;
        let built =
            Builder::open(comm, flavor, memory, unit, info).and_then(|it| it.build(own.clone()));
        // Ranks that have not heard of a loss may have their windows, and would wait for this one.
        if built.as_ref().is_err_and(|error| error.class().is_loss()) {
            own.revoke();
        }
        let core = Arc::new(built?);
        // A refusal and a death are reported by the origin's calls, so those have to wait.
        let may_run_ahead =
            matches!(flavor, Flavor::Create | Flavor::Allocate) && !comm.process().expects_deaths();
        Ok(Self {
            parcels: Parcels::new(core.seats, may_run_ahead),
            server: core.origin.has_routes().then(|| Running::start(&core)),
            epochs: Epochs::new(core.peers.len()),
            hints: Mutex::new(hints::initial(flavor, info)),
            ticks: Ticks::default(),
            last_fencer: 0.into(),
            is_closed: false.into(),
            core,
        })
    }
}

fn unplaced(len: usize) -> Region {
    let start = std::ptr::null_mut();
    Region { start, len }
}
