//! The device: one process's engine behind its lock, its transports and its tables.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use methane_transport::{Error, Netmod, NodeMemory, Pager, ProcessId, Shm, WorldId};

use crate::address::Tables;
use crate::engine::Engine;
use crate::lock::{Guard, allow_favours};
use crate::progress::{
    Courtesy, Helper, Hoards, Onlooker, Presence, Sleepers, Stamina, Tasks, Vigils,
};
use crate::unwinding::without_unwinding;
use crate::{AvTable, BiasedLock, Card, Context, Directory, Member, Node, Place};

/// What a device is built from.
pub struct Parts {
    /// The process that it serves.
    pub me: ProcessId,
    /// How many processes were launched with it.
    pub world_size: u32,
    /// Finds those processes.
    pub directory: Box<dyn Directory>,
    /// Where the process runs.
    pub node: Node,
    /// Its place among the ranks that crowd its node, or the default if they do not.
    pub place: Place,
    /// The transport within the node.
    pub shm: Option<Box<dyn Shm>>,
    /// The transport for everything else.
    pub netmod: Option<Box<dyn Netmod>>,
    /// Whether a thread may be started to make progress while the program is outside the device.
    /// A simulation, which must be repeatable, says no.
    pub helper_thread: bool,
}

/// Everything behind the lock.
pub(crate) struct Locked {
    pub engine: Engine,
    pub sleepers: Sleepers,
    pub onlookers: Vec<Onlooker>,
    /// What they were last told.
    pub presence: Presence,
}

/// One process's end of all its communication. Any thread may call it.
pub struct Device {
    pub(crate) locked: BiasedLock<Locked>,
    pub(crate) tasks: Tasks,
    pub(crate) vigils: Vigils,
    pub(crate) hoards: Hoards,
    pub(crate) any_revoked: Arc<AtomicBool>,
    pub(crate) helper: Helper,
    pub(crate) courtesy: Courtesy,
    pub(crate) stamina: Stamina,
    pub(crate) witness: std::sync::OnceLock<Box<dyn crate::Witness>>,
    pub(crate) node: Node,
    place: Place,
    node_memory: Option<Arc<dyn NodeMemory>>,
    me: ProcessId,
    tables: Arc<Tables>,
    world: Arc<AvTable>,
}

impl Device {
    /// A device over the given transports.
    ///
    /// # Safety
    /// The device, and whatever is built on it, uses buffers on the word of its callers. To keep
    /// them free of checks, this one promise covers all their safe calls:
    ///
    /// - Its transports, also those added later, keep the promises of their traits.
    /// - No [`Transfer`](crate::Transfer) that is under way is leaked, nor a future that holds one.
    /// - A request is waited for, cancelled or detached only by its owner.
    /// - Nothing else uses a [`BufferMut`](methane_datatype::BufferMut) while an operation has it.
    ///
    /// The crate `methane` keeps it for any safe program.
    pub unsafe fn new(parts: Parts) -> Arc<Self> {
        allow_favours();
        let tables = Arc::<Tables>::default();
        let world = tables.get_or_add(parts.me.world, parts.world_size, Some(parts.directory));
        let mut engine = Engine::new(parts.me, parts.world_size, tables.clone());
        let node_memory = parts.shm.as_ref().map(|shm| shm.node_memory());
        let pager = (parts.shm.as_ref()).map_or_else(Pager::default, |shm| shm.pager());
        let callers = parts.world_size.saturating_sub(1) as usize;
        let needs_attendance = parts
            .netmod
            .as_ref()
            .is_some_and(|it| callers > it.backlog());
        parts.shm.into_iter().for_each(|shm| engine.add_shm(shm));
        parts
            .netmod
            .into_iter()
            .for_each(|net| engine.add_netmod(net));
        let (sleepers, tasks) = (Sleepers::default(), Tasks::new(engine.any_woken()));
        let any_revoked = engine.any_revoked();
        let device = Arc::new_cyclic(|device: &Weak<Self>| Self {
            locked: BiasedLock::new(Locked {
                engine,
                sleepers,
                onlookers: Vec::new(),
                presence: Presence::Away,
            }),
            tasks,
            vigils: Vigils::default(),
            hoards: Hoards::default(),
            any_revoked,
            helper: Helper::new(parts.helper_thread.then(|| device.clone()), pager),
            courtesy: Courtesy::new(parts.place),
            stamina: Stamina::default(),
            witness: Default::default(),
            node: parts.node,
            place: parts.place,
            node_memory,
            me: parts.me,
            tables,
            world,
        });
        if needs_attendance {
            device.helper.add_service();
        }
        device
    }

    /// Runs `work` on the engine, then rouses any thread that sleeps on what it changed.
    #[inline(always)]
    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Engine) -> T) -> T {
        let mut locked = self.locked.lock();
        let result = without_unwinding(
            #[inline(always)]
            || work(&mut locked.engine),
        );
        self.unlock(locked);
        result
    }

    /// Offers `work` the engine if no other thread wants it or sleeps on it. The small-message path
    /// starts here. Its steps decline, with nothing changed, wherever the general ones would call a
    /// function and go on, since what must outlive a call cannot be kept in registers.
    #[inline(always)]
    pub(crate) fn at_once<T>(&self, work: impl FnOnce(&mut Engine) -> Option<T>) -> Option<T> {
        let mut locked = self.locked.lock_if_favoured()?;
        if locked.sleepers.any() {
            return None;
        }
        without_unwinding(
            #[inline(always)]
            || work(&mut locked.engine),
        )
    }

    #[inline(always)]
    pub(crate) fn unlock(&self, mut locked: Guard<'_, Locked>) {
        if locked.sleepers.any() {
            std::hint::cold_path();
            self.rouse(&mut locked);
        }
    }

    /// As [`with`](Self::with), for work that may send a frame, if only an answer. The caller may
    /// never poll again, so what a transport holds back is left to the helper.
    #[inline(always)]
    pub(crate) fn with_sends<T>(&self, work: impl FnOnce(&mut Engine) -> T) -> T {
        self.with(
            #[inline(always)]
            |engine| {
                let result = work(engine);
                self.helper.ask_if_holding(engine);
                result
            },
        )
    }

    /// The process that it serves.
    #[inline]
    pub fn me(&self) -> ProcessId {
        self.me
    }

    /// The table of the world that the process was launched in.
    pub fn world(&self) -> &Arc<AvTable> {
        &self.world
    }

    /// Where the process runs.
    pub fn node(&self) -> Node {
        self.node
    }

    /// Its place among the ranks there, if they are crowded.
    pub fn place(&self) -> Place {
        self.place
    }

    /// How it shares memory with its node, if it has a transport that does.
    pub fn node_memory(&self) -> Option<&Arc<dyn NodeMemory>> {
        self.node_memory.as_ref()
    }

    /// How others reach this process now.
    pub fn card(&self) -> Card {
        let addresses = self.with(|engine| {
            let transports = engine.transports();
            transports
                .map(|t| (t.name().to_owned(), t.address()))
                .collect()
        });
        let node = self.node;
        Card { node, addresses }
    }

    /// The same for other worlds. It is as crowded as this process's own world takes it to be, which
    /// may not be as the process does, so that the members of a merged group choose the same algorithms.
    pub fn card_for_strangers(&self) -> Card {
        let (mut card, table, index) = (self.card(), &self.world, self.me.index);
        card.node.crowded_cpus = Member { table, index }.node().crowded_cpus;
        card
    }

    /// Whether one of its transports reaches the holder of `card`.
    pub fn reaches(&self, card: &Card) -> bool {
        self.with(|engine| engine.reaches(card))
    }

    /// Whether it has a netmod.
    pub fn has_netmod(&self) -> bool {
        self.with(|engine| engine.has_netmod())
    }

    /// Adds a netmod to a device that has none, for peers that turn up later.
    pub fn add_netmod(&self, netmod: Box<dyn Netmod>) {
        self.with(|engine| {
            engine.add_netmod(netmod);
            engine.note_event();
        });
    }

    /// Has transports that only this host can reach listen on these interfaces too, or on all if
    /// the list is empty. The [card](Self::card) may change.
    pub fn admit_other_hosts(&self, interfaces: &str) -> Result<(), Error> {
        self.with(|engine| {
            engine
                .transports()
                .try_for_each(|it| it.admit_other_hosts(interfaces))
        })
    }

    /// The table of a world, if some rank map still names it.
    pub fn table(&self, world: WorldId) -> Option<Arc<AvTable>> {
        self.tables.get(world)
    }

    /// The table of a world, new and with no addresses if there was none.
    pub fn table_or_new(&self, world: WorldId, size: u32) -> Arc<AvTable> {
        self.release_tables();
        self.tables.get_or_add(world, size, None)
    }

    /// Disconnects from the worlds whose tables have gone.
    pub fn release_tables(&self) {
        self.with_sends(Engine::release_tables);
    }

    /// How many tables are alive, counting the launch world's.
    pub fn table_count(&self) -> usize {
        self.tables.len()
    }

    /// How many processes it is connected to.
    pub fn peer_count(&self) -> usize {
        self.with(|engine| engine.peer_count())
    }

    /// Tells the transports of a new communicator. If one refuses, none remembers it.
    pub fn communicator_made(&self, context: Context, size: usize) -> Result<(), Error> {
        self.with(|engine| {
            let refusal = engine
                .transports()
                .enumerate()
                .find_map(|(told, transport)| {
                    Some((told, transport.communicator_made(context.id(), size).err()?))
                });
            let Some((told, refusal)) = refusal else {
                return Ok(());
            };
            let accepted = engine.transports().take(told);
            accepted.for_each(|transport| transport.communicator_freed(context.id()));
            Err(refusal)
        })
    }

    /// Tells the transports that a communicator has gone, and drops its unreceived messages,
    /// with any that are yet to come.
    pub fn communicator_freed(&self, context: Context) {
        self.with_sends(|engine| {
            engine.discard(context);
            let transports = engine.transports();
            transports.for_each(|transport| transport.communicator_freed(context.id()));
        });
    }

    /// The contexts that have a receive that is still to match.
    pub fn awaited(&self) -> rustc_hash::FxHashSet<Context> {
        self.with(|engine| engine.awaited())
    }

    /// Leaves in order, so that no peer sees a loss. Nothing may be started afterwards.
    pub fn close(&self) {
        self.helper.dismiss();
        self.with(Engine::close);
    }

    /// Frees the queues of a closed device that will never be called again, nor dropped.
    pub fn vacate(&self) {
        drop(self.with(Engine::vacate));
    }
}
