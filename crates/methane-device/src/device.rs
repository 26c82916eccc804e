//! The device: one process's engine behind its lock, and the calls that start work on it.

use std::sync::{Arc, Weak};
use std::task::Poll;

use methane_datatype::{Buffer, BufferMut};
use methane_transport::{Error, Netmod, NodeMemory, ProcessId, Shm, WorldId};

use crate::address::Tables;
use crate::engine::{Engine, Message, Need, Started};
use crate::progress::{Courtesy, Helper, Onlooker, Presence, Sleepers, Tasks, Vigils};
use crate::unwinding::without_unwinding;
use crate::{
    AvTable, BiasedLock, Card, Completion, Context, Directory, Envelope, Fault, Fold, Member, Node,
    Pattern, Place, Probed, RequestId, SendOptions, Transfer,
};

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
    pub(crate) helper: Helper,
    pub(crate) courtesy: Courtesy,
    pub(crate) witness: std::sync::OnceLock<Box<dyn crate::Witness>>,
    pub(crate) node: Node,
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
    /// - No [`Transfer`] that is under way is leaked, nor a future that holds one.
    /// - A request is waited for, cancelled or detached only by its owner.
    /// - Nothing else uses a [`BufferMut`] while an operation has it.
    ///
    /// The crate `methane` keeps it for any safe program.
    pub unsafe fn new(parts: Parts) -> Arc<Self> {
        let tables = Arc::<Tables>::default();
        let world = tables.get_or_add(parts.me.world, parts.world_size, Some(parts.directory));
        let mut engine = Engine::new(parts.me, parts.world_size, tables.clone());
        let node_memory = parts.shm.as_ref().map(|shm| shm.node_memory());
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
        let device = Arc::new_cyclic(|device: &Weak<Self>| Self {
            locked: BiasedLock::new(Locked {
                engine,
                sleepers,
                onlookers: Vec::new(),
                presence: Presence::Away,
            }),
            tasks,
            vigils: Vigils::default(),
            helper: Helper::new(parts.helper_thread.then(|| device.clone())),
            courtesy: Courtesy::new(parts.place),
            witness: Default::default(),
            node: parts.node,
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
        if locked.sleepers.any() {
            self.rouse(&mut locked);
        }
        result
    }

    /// As [`with`](Self::with), for work that may send a frame, if only an answer. The caller may
    /// never poll again, so what a transport holds back is left to the helper.
    #[inline(always)]
    pub(crate) fn with_sends<T>(&self, work: impl FnOnce(&mut Engine) -> T) -> T {
        self.with(
            #[inline(always)]
            |engine| {
                let result = work(engine);
                self.helper.ask_if_urgent(engine.need());
                result
            },
        )
    }

    /// As [`with_sends`](Self::with_sends), for work that starts a transfer.
    #[inline(always)]
    fn start(&self, work: impl FnOnce(&mut Engine) -> Started) -> Transfer<'_> {
        let (started, need) = self.with(
            #[inline(always)]
            |engine| {
                let (started, need) = (work(engine), engine.need());
                self.helper.ask_if_urgent(need);
                (started, need)
            },
        );
        Transfer::new(self, started, need > Need::Never)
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

    /// Starts a send. Sends to one process match in the order in which they were started.
    #[inline(always)]
    pub fn send<'a>(
        &'a self,
        to: Member<'_>,
        envelope: Envelope,
        buffer: Buffer<'a>,
        options: SendOptions,
    ) -> Transfer<'a> {
        self.start(
            #[inline(always)]
            |engine| engine.send(to, envelope, buffer, options),
        )
    }

    /// Starts a receive. If the pattern names a source, `from` is that process, and its loss ends
    /// the receive. The cookie is given back in the completion.
    #[inline(always)]
    pub fn receive<'a>(
        &'a self,
        from: Option<ProcessId>,
        pattern: Pattern,
        buffer: BufferMut<'a>,
        cookie: u32,
    ) -> Transfer<'a> {
        self.start(
            #[inline(always)]
            |engine| engine.receive(from, pattern, buffer, cookie),
        )
    }

    /// As [`receive`](Self::receive), and blocks until it is over.
    #[inline(always)]
    pub fn receive_now(
        &self,
        from: Option<ProcessId>,
        pattern: Pattern,
        buffer: BufferMut<'_>,
        cookie: u32,
    ) -> Completion {
        let mut stored = None;
        let receive = self.start(
            #[inline(always)]
            |engine| {
                stored = engine.take_stored(pattern, buffer);
                match stored {
                    Some(_) => Started::Done,
                    None => engine.receive(from, pattern, buffer, cookie),
                }
            },
        );
        match stored {
            Some(Probed {
                envelope,
                len,
                mark,
            }) => Completion {
                source: envelope.source,
                tag: envelope.tag,
                len,
                mark,
                cookie,
                ..Completion::default()
            },
            None => receive.wait(),
        }
    }

    /// Starts a receive that combines the message with an operand, in place of storing it.
    pub fn receive_folding<'a>(
        &'a self,
        from: Option<ProcessId>,
        pattern: Pattern,
        fold: Fold<'a>,
    ) -> Transfer<'a> {
        self.start(|engine| engine.receive_folding(from, pattern, fold))
    }

    /// Looks at the message that a receive would match now, without making progress.
    pub fn probe(&self, from: Option<ProcessId>, pattern: Pattern) -> Poll<Result<Probed, Fault>> {
        ready(self.with(|engine| engine.probe(from, pattern)))
    }

    /// As [`probe`](Self::probe), but takes the message out of reach of other receives.
    pub fn claim(
        &self,
        from: Option<ProcessId>,
        pattern: Pattern,
    ) -> Poll<Result<(Message, Probed), Fault>> {
        ready(self.with(|engine| engine.claim(from, pattern)))
    }

    /// Starts to receive a message that this device's [`claim`](Self::claim) gave.
    pub fn receive_claimed<'a>(
        &'a self,
        message: Message,
        buffer: BufferMut<'a>,
        cookie: u32,
    ) -> Transfer<'a> {
        self.start(|engine| engine.receive_claimed(message, buffer, cookie))
    }

    /// Whether a request is over, without making progress. `None` if there is no such request.
    #[inline]
    pub fn is_complete(&self, id: RequestId) -> Option<bool> {
        self.locked.lock().engine.is_complete(id)
    }

    /// What a request has to report so far, and whether it is over. It stays alive.
    pub fn inspect(&self, id: RequestId) -> Option<(Completion, bool)> {
        let engine = &mut self.locked.lock().engine;
        let over = engine.is_complete(id)?;
        Some((engine.completion(id), over))
    }

    /// Has `waker` woken when a request is over. Check for that again afterwards.
    pub fn wake_when_complete(&self, id: RequestId, waker: &std::task::Waker) {
        let replaced = self.with(|engine| {
            let pending = engine.is_complete(id) == Some(false);
            pending.then(|| engine.waker(id).replace(waker.clone()))
        });
        // To drop a waker may be to drop a task, which may call the device.
        drop(replaced);
    }

    /// Cancels a request if it is not too late. Either way it still has to be waited for.
    pub fn cancel(&self, id: RequestId) {
        self.with_sends(|engine| engine.cancel(id));
    }

    /// As [`cancel`](Self::cancel), for the request that `current` names while none can be freed.
    pub fn cancel_current(&self, current: impl FnOnce() -> Option<RequestId>) {
        self.with_sends(|engine| current().map(|id| engine.cancel(id)));
    }

    /// Lets a request run to its end unobserved.
    pub fn detach(&self, id: RequestId) {
        self.with(|engine| engine.detach(id));
    }

    /// Waits until the transfers in a context that were [detached](Self::detach) are over.
    pub async fn drain_detached(&self, context: Context) {
        let check = |task: &mut std::task::Context| {
            let replaced = self.with(|engine| {
                let id = engine.find_detached(context)?;
                Some(engine.waker(id).replace(task.waker().clone()))
            });
            replaced.map_or(Poll::Ready(()), |_| Poll::Pending)
        };
        std::future::poll_fn(check).await;
    }

    /// Leaves in order, so that no peer sees a loss. Nothing may be started afterwards.
    pub fn close(&self) {
        self.helper.stop();
        self.with(|engine| {
            engine.transports().for_each(|transport| transport.close());
            engine.note_event();
        });
    }

    /// Frees the queues of a closed device that will never be called again, nor dropped.
    pub fn vacate(&self) {
        drop(self.with(Engine::vacate));
    }
}

fn ready<T>(found: Result<Option<T>, Fault>) -> Poll<Result<T, Fault>> {
    found.transpose().map_or(Poll::Pending, Poll::Ready)
}
