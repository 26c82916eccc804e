//! One process's share of a job: its device, its launcher and its settings.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use methane_device::{Context, Device, OwnNetmod, RankMap};
use methane_pmi::Client;
use methane_settings::Settings;

use crate::closing::Leftovers;
use crate::coll::{Boards, Forced};
use crate::dynamic::{Dynamic, Parting};
use crate::hardware::Hardware;
use crate::partitioned::{Numbering, Numbers};
use crate::recovery::Lookout;
use crate::rma::Allocator;
use crate::stall::Stalls;
use crate::{Group, Recorder, Result, SendBuffer, error};

/// A process of a job. Clones refer to the same one.
///
/// Nothing in this crate is global, so a test can hold thousands of these. A real process has one,
/// which outlives `MPI_Finalize` and every session, since a launcher can be joined only once.
#[derive(Clone)]
pub struct Process(Arc<Inner>);

/// A reference that does not keep a process alive.
pub(crate) struct WeakProcess(std::sync::Weak<Inner>);

impl WeakProcess {
    pub fn upgrade(&self) -> Option<Process> {
        self.0.upgrade().map(Process)
    }
}

struct Inner {
    device: Arc<Device>,
    launcher: Option<Arc<Client>>,
    settings: Settings,
    forced: Forced,
    boards: Boards,
    world: Group,
    lookout: Arc<Lookout>,
    dynamic: Dynamic,
    stalls: Stalls,
    recorder: Option<Recorder>,
    send_buffer: SendBuffer,
    leftovers: Leftovers,
    hardware: OnceLock<Box<Hardware>>,
    allocator: Allocator,
    partitions: Numbering,
    minted: AtomicU64,
    worlds_opened: AtomicU64,
    worlds_closed: AtomicU64,
}

impl Process {
    /// Joins the job that this process was started in, or makes a job of one. A spawned process
    /// also meets its parents.
    ///
    /// # Safety
    /// As for [`Device::new`].
    pub unsafe fn launch() -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::launch_with(None) }
    }

    /// As [`launch`](Self::launch), with the caller's netmod in place of the built-in ones.
    ///
    /// # Safety
    /// As for [`Device::new`].
    pub unsafe fn launch_with(netmod: Option<OwnNetmod<'_>>) -> Result<Self> {
        let settings = Settings::from_env().map_err(|cause| error!(Other, "{cause}"))?;
        let client = Arc::new(methane_pmi::connect().map_err(|cause| error!(Other, "{cause}"))?);
        // SAFETY: the caller's promise.
        let device = unsafe { methane_device::launch(&client, &settings, netmod) };
        let device = device.map_err(|cause| error!(Other, "{cause}"))?;
        let process = Self::assemble(device, Some(client), settings);
        process.meet_parents()?;
        process.report_stalls();
        Ok(process)
    }

    /// A process on a device that the caller has built, with no launcher.
    pub fn new(device: Arc<Device>, settings: Settings) -> Self {
        Self::assemble(device, None, settings)
    }

    fn assemble(device: Arc<Device>, launcher: Option<Arc<Client>>, settings: Settings) -> Self {
        Self(Arc::new(Inner {
            lookout: Lookout::start(&device, launcher.as_ref()),
            recorder: launcher.as_ref().and_then(Recorder::start),
            world: Group::new(RankMap::of_world(device.world())),
            allocator: Allocator::new(&device),
            partitions: Numbering::default(),
            device,
            launcher,
            forced: Forced::new(&settings),
            boards: Boards::default(),
            settings,
            dynamic: Dynamic::default(),
            stalls: Stalls::default(),
            send_buffer: SendBuffer::default(),
            leftovers: Leftovers::default(),
            hardware: OnceLock::new(),
            minted: AtomicU64::new(0),
            worlds_opened: AtomicU64::new(0),
            worlds_closed: AtomicU64::new(0),
        }))
    }

    /// Its device.
    #[inline]
    pub fn device(&self) -> &Arc<Device> {
        &self.0.device
    }

    /// Its link to the launcher, which even a job of one has. A simulated process has none.
    pub fn launcher(&self) -> Option<&Client> {
        self.0.launcher.as_deref()
    }

    /// What takes note of its calls, if the job is being profiled.
    pub fn recorder(&self) -> Option<&Recorder> {
        self.0.recorder.as_ref()
    }

    /// Sends the launcher the calls recorded so far, since the process may be about to end.
    pub fn flush_record(&self) {
        self.recorder().into_iter().for_each(Recorder::flush);
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The collective algorithms that its settings force.
    #[inline]
    pub(crate) fn forced(&self) -> &Forced {
        &self.0.forced
    }

    pub(crate) fn boards(&self) -> &Boards {
        &self.0.boards
    }

    /// Whether the job goes on when a rank dies.
    #[inline]
    pub fn expects_deaths(&self) -> bool {
        self.lookout().expects_deaths()
    }

    /// Its live communicator that a context, of any plane, belongs to.
    pub fn comm_of(&self, context: Context) -> Option<crate::Comm> {
        self.lookout().find(context)
    }

    pub(crate) fn lookout(&self) -> &Lookout {
        &self.0.lookout
    }

    pub(crate) fn stalls(&self) -> &Stalls {
        &self.0.stalls
    }

    pub(crate) fn downgrade(&self) -> WeakProcess {
        WeakProcess(Arc::downgrade(&self.0))
    }

    pub(crate) fn dynamic(&self) -> &Dynamic {
        &self.0.dynamic
    }

    /// The processes that were launched with it.
    pub fn world_group(&self) -> &Group {
        &self.0.world
    }

    /// Its rank among them.
    pub fn world_rank(&self) -> usize {
        self.device().me().index as usize
    }

    /// Whether it is a member of `group`.
    pub fn is_in(&self, group: &Group) -> bool {
        group.rank_of(self.device().me()).is_some()
    }

    /// Its node's hardware, which the first call reads.
    pub fn hardware(&self) -> &Hardware {
        self.0.hardware.get_or_init(|| Box::new(Hardware::load()))
    }

    /// Gives it made-up hardware, unless it has looked at the real one.
    #[cfg(feature = "sim")]
    pub fn simulate_hardware(&self, hardware: Hardware) {
        self.0.hardware.get_or_init(|| Box::new(hardware));
    }

    /// The buffer for buffered sends on communicators that have none of their own.
    pub fn send_buffer(&self) -> &SendBuffer {
        &self.0.send_buffer
    }

    /// Its source of memory on which windows are quickest.
    pub fn allocator(&self) -> &Allocator {
        &self.0.allocator
    }

    /// Tags for the `count` partitions of a send.
    pub(crate) fn number_partitions(&self, count: usize) -> Result<Numbers> {
        self.0.partitions.take(count)
    }

    /// A context that no process has had or will have again, for a leader to hand out.
    pub fn mint_context(&self) -> Context {
        let serial = self.0.minted.fetch_add(1, Ordering::Relaxed);
        Context::UNIVERSAL.derive(("minted", self.device().me(), serial))
    }

    pub(crate) fn leftovers(&self) -> &Leftovers {
        &self.0.leftovers
    }

    /// The context of the next world communicator, the same in every process of the world.
    pub(crate) fn next_world_context(&self) -> Context {
        let serial = self.0.worlds_opened.fetch_add(1, Ordering::Relaxed);
        Context::of_world(self.device().me().world).derive(serial)
    }

    /// Gives how many are still open.
    pub(crate) fn note_world_closed(&self) -> u64 {
        let closed = self.0.worlds_closed.fetch_add(1, Ordering::Relaxed) + 1;
        self.0.worlds_opened.load(Ordering::Relaxed) - closed
    }

    /// Runs an operation to its end: the blocking form of every `async` call.
    #[inline]
    pub fn block_on<F: Future>(&self, operation: F) -> F::Output {
        self.device().block_on(operation)
    }

    /// Blocks until `check` is ready, calling it whenever a request or a probe may have changed.
    #[inline]
    pub fn wait_until<T>(&self, check: impl FnMut() -> Poll<T>) -> T {
        self.device().wait_until(check)
    }

    /// Calls `check`, and again after making progress if it was not ready.
    #[inline]
    pub fn test<T>(&self, check: impl FnMut() -> Poll<T>) -> Poll<T> {
        self.device().test(check)
    }

    /// Ends the whole job with `code`. The message is shown once, unless it is empty.
    pub fn abort(&self, code: i32, message: &str) -> ! {
        self.flush_record();
        self.let_children_explain();
        match self.launcher() {
            Some(launcher) => launcher.abort(code, message),
            None => panic!("abort with code {code}: {message}"),
        }
    }

    /// Leaves the job for good, as the process exits with its worlds and sessions closed. It
    /// waits for the worlds that it is connected to, and for any that it has to watch itself.
    pub fn leave(&self) {
        self.block_on(self.part_from_worlds(Parting::All));
        self.withdraw_names();
        self.device().clear_backlog();
        self.device().flush();
        self.device().close();
        self.testify_to_leaving();
        self.await_children();
        self.launcher().into_iter().for_each(Client::finalize);
    }

    /// Frees the hash tables of a process that has left, and will be neither called nor dropped.
    /// Only pointers into their middles lead to them, so valgrind would report them as leaks.
    pub fn vacate(&self) {
        self.lookout().vacate();
        self.device().vacate();
    }
}
