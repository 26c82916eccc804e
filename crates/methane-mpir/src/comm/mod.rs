//! Communicators: a context, and the one or two groups that talk in it.

mod channel;
mod courier;
mod create;
mod hints;
mod inter;
mod split;
mod split_type;

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use methane_device::{Context, Device, WorldId};
use parking_lot::Mutex;

pub use channel::{Channel, Plane};
pub use courier::Courier;
pub use inter::Meeting;
pub use split_type::{RESOURCE_TYPE, SplitType};

use crate::coll::{History, LazyBoard};
use crate::recovery::Recovery;
use crate::topology::Attached;
use crate::{Group, Info, Process, Result, SendBuffer, error};

/// A communicator. Clones refer to the same one, which goes with the last of them.
#[derive(Clone)]
pub struct Comm(Arc<Inner>);

struct Inner {
    /// The process's device, one step nearer for the message path.
    device: Arc<Device>,
    context: Context,
    rank: u32,
    cookie: AtomicU32,
    /// Whether it still counts as a use of the other worlds that it names.
    is_in_use: AtomicBool,
    /// The group that ranks in calls refer to: the remote one, if there is one.
    peers: Group,
    /// Apart from `peers` only in an intercommunicator.
    local: Option<Group>,
    /// How many collective operations have been started.
    sequence: AtomicU64,
    history: History,
    board: LazyBoard,
    name: Mutex<Box<str>>,
    recovery: Recovery,
    process: Process,
    send_buffer: SendBuffer,
    topology: Option<Arc<Attached>>,
    hints: Mutex<Info>,
}

impl Comm {
    /// An intracommunicator of `group`, which holds this process. Every member passes the same new
    /// context. No message is sent.
    pub fn intra(process: &Process, context: Context, group: Group) -> Result<Self> {
        Self::new(process, context, group, None, None)
    }

    /// An intercommunicator. Both groups pass the same new context.
    pub fn inter(process: &Process, context: Context, local: Group, remote: Group) -> Result<Self> {
        Self::new(process, context, remote, Some(local), None)
    }

    /// An intracommunicator made by the operation with this sequence number. That operation may
    /// make others too, of groups that are disjoint from this one.
    pub(crate) fn child(
        &self,
        sequence: u64,
        group: Group,
        topology: Option<Arc<Attached>>,
    ) -> Result<Self> {
        let context = self.child_context(sequence, group.map().member(0).id());
        self.unless_orphaned(Self::new(self.process(), context, group, None, topology)?)
    }

    /// The context for a communicator made by the operation with this sequence number.
    pub fn child_context(&self, sequence: u64, distinction: impl Hash) -> Context {
        match self.size() == 1 && !self.is_inter() {
            // Threads often share `MPI_COMM_SELF` with no order, and may get the same number.
            true => self.process().mint_context(),
            false => self.context().derive((sequence, distinction)),
        }
    }

    fn new(
        process: &Process,
        context: Context,
        peers: Group,
        local: Option<Group>,
        topology: Option<Arc<Attached>>,
    ) -> Result<Self> {
        let device = process.device();
        let rank = local.as_ref().unwrap_or(&peers).rank_of(device.me());
        let rank = rank.ok_or_else(|| error!(Group, "the group does not hold this process"))?;
        let size = peers.size() + local.as_ref().map_or(0, Group::size);
        let accepted = device.communicator_made(context, size);
        accepted.map_err(|cause| error!(Other, "a transport refused the communicator: {cause}"))?;
        let comm = Self(Arc::new(Inner {
            device: device.clone(),
            context,
            rank: rank as u32,
            cookie: AtomicU32::new(0),
            is_in_use: AtomicBool::new(true),
            peers,
            local,
            sequence: AtomicU64::new(0),
            history: History::default(),
            board: LazyBoard::default(),
            name: Mutex::default(),
            recovery: Recovery::default(),
            process: process.clone(),
            send_buffer: SendBuffer::default(),
            topology,
            hints: Mutex::default(),
        }));
        process.note_use(comm.0.foreign_worlds());
        process.lookout().add(&comm);
        Ok(comm)
    }

    /// Lets other worlds finalise, as they can once it has gone, though clones of it remain.
    pub fn let_go(&self) {
        self.0.let_go();
    }

    /// The process that holds it.
    #[inline]
    pub fn process(&self) -> &Process {
        &self.0.process
    }

    /// That process's device.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// What keeps its messages apart from every other communicator's.
    #[inline]
    pub fn context(&self) -> Context {
        self.0.context
    }

    /// This process's rank in the local group.
    #[inline]
    pub fn rank(&self) -> usize {
        self.0.rank as usize
    }

    /// The size of the local group.
    #[inline]
    pub fn size(&self) -> usize {
        self.group().size()
    }

    /// The local group.
    #[inline]
    pub fn group(&self) -> &Group {
        self.0.local.as_ref().unwrap_or(&self.0.peers)
    }

    /// The group that ranks in calls refer to: the remote one, if there is one.
    #[inline]
    pub fn peers(&self) -> &Group {
        &self.0.peers
    }

    /// Whether it joins two groups.
    #[inline]
    pub fn is_inter(&self) -> bool {
        self.0.local.is_some()
    }

    pub(crate) fn attached(&self) -> Option<&Attached> {
        self.0.topology.as_deref()
    }

    /// Its own buffer for buffered sends.
    pub fn send_buffer(&self) -> &SendBuffer {
        &self.0.send_buffer
    }

    /// What the program calls it in this process, which is empty until it is named.
    pub fn name(&self) -> String {
        self.0.name.lock().to_string()
    }

    /// Names it, also for reports of hangs.
    pub fn set_name(&self, name: &str) {
        *self.0.name.lock() = name.into();
    }

    /// Sets a number that comes back in the [`Outcome`](crate::Outcome) of its requests, by which
    /// a binding can find its own handle.
    pub fn set_cookie(&self, cookie: u32) {
        self.0.cookie.store(cookie, Ordering::Relaxed);
    }

    /// The number last set, or zero.
    #[inline]
    pub fn cookie(&self) -> u32 {
        self.0.cookie.load(Ordering::Relaxed)
    }

    /// The number of the next collective operation, which is the same on every member.
    ///
    /// The standard has threads order their collective calls on one communicator, so this needs no
    /// atomic update, which would stall behind the last message's store.
    #[inline]
    pub fn next_sequence(&self) -> u64 {
        let sequence = self.0.sequence.load(Ordering::Relaxed);
        self.0.sequence.store(sequence + 1, Ordering::Relaxed);
        sequence
    }

    #[inline]
    pub(crate) fn collectives_started(&self) -> u64 {
        self.0.sequence.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn history(&self) -> &History {
        &self.0.history
    }

    #[inline]
    pub(crate) fn board(&self) -> &LazyBoard {
        &self.0.board
    }

    pub(crate) fn recovery(&self) -> &Recovery {
        &self.0.recovery
    }

    pub(crate) fn downgrade(&self) -> WeakComm {
        WeakComm(Arc::downgrade(&self.0))
    }

    /// Whether two handles refer to one communicator.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A reference that does not keep a communicator alive.
pub(crate) struct WeakComm(std::sync::Weak<Inner>);

impl WeakComm {
    pub fn upgrade(&self) -> Option<Comm> {
        self.0.upgrade().map(Comm)
    }
}

impl std::fmt::Debug for Comm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "rank {} of a communicator of {}",
            self.rank(),
            self.size()
        )
    }
}

impl Inner {
    fn let_go(&self) {
        let mut worlds = self.foreign_worlds().peekable();
        if worlds.peek().is_some() && self.is_in_use.swap(false, Ordering::Relaxed) {
            self.process.note_disuse(worlds);
        }
    }

    fn foreign_worlds(&self) -> impl Iterator<Item = WorldId> {
        let groups = self.local.iter().chain([&self.peers]);
        groups.flat_map(|group| self.process.foreign_worlds_of(group))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        let (lookout, recovery) = (self.process.lookout(), std::mem::take(&mut self.recovery));
        let groups = [self.local.as_ref().unwrap_or(&self.peers), &self.peers];
        if let Some(session) = groups[0].session() {
            (self.process.leftovers()).add(&self.device, self.context, session);
        }
        lookout.remove(self.context);
        lookout
            .remains
            .add(&self.device, self.context, groups, recovery);
        self.device.communicator_freed(self.context);
        self.let_go();
    }
}
