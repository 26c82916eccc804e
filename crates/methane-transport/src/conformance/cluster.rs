//! The processes of one run of a case, which name each other by their place in it.

use std::thread;
use std::time::{Duration, Instant};

use super::node::{Node, Record};
use crate::{Endpoint, Error, Limits, ProcessId, Transport, WorldId};

/// Opens the transport of a process.
type Factory = Box<dyn FnMut(ProcessId) -> Box<dyn Transport>>;

/// How long something may take on a crowded machine before it counts as never.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs one case, polling and then sleeping, each time with a new factory.
pub fn run(case: fn(&mut Cluster), new_factory: &mut dyn FnMut() -> Factory) {
    for sleepy in [false, true] {
        println!("sleeping when allowed: {sleepy}");
        let mut cluster = Cluster {
            open: new_factory(),
            world: WorldId(fastrand::u64(..)),
            nodes: Vec::new(),
            buffers: Vec::new(),
            sleepy,
        };
        case(&mut cluster);
        for node in &cluster.nodes {
            let alive = cluster.nodes.iter().filter(|it| it.transport.is_some());
            for peer in alive.map(|it| it.process) {
                assert!(!node.record.lost.contains_key(&peer), "{peer} is not dead");
            }
        }
    }
}

/// The processes of a case.
pub struct Cluster {
    pub(super) nodes: Vec<Node>,
    /// Memory lent to the transports, and so dropped after them.
    pub(super) buffers: Vec<Vec<u8>>,
    open: Factory,
    world: WorldId,
    sleepy: bool,
}

impl Cluster {
    /// Starts `N` more processes of the first world.
    pub(super) fn start<const N: usize>(&mut self) -> [usize; N] {
        std::array::from_fn(|_| self.start_in(self.world, self.nodes.len() as u32))
    }

    pub(super) fn start_in(&mut self, world: WorldId, index: u32) -> usize {
        let process = ProcessId { world, index };
        self.nodes.push(Node::new(process, (self.open)(process)));
        self.nodes.len() - 1
    }

    /// Starts two processes that have exchanged one frame each way.
    pub(super) fn acquainted_pair(&mut self) -> [usize; 2] {
        let [a, b] = self.start();
        self.exchange(a, b);
        [a, b]
    }

    /// `a` makes contact with `b`, which answers.
    pub(super) fn exchange(&mut self, a: usize, b: usize) {
        self.connect(a, b);
        self.send(a, b, [1]);
        self.deliver();
        self.send(b, a, [1]);
        self.deliver();
    }

    pub(super) fn limits(&mut self) -> Limits {
        self.nodes[0].awake().limits()
    }

    pub(super) fn try_connect(&mut self, from: usize, to: usize) -> Result<Endpoint, Error> {
        let (peer, address) = (self.nodes[to].process, self.nodes[to].address.clone());
        let endpoint = self.nodes[from].awake().connect(peer, &address)?;
        let record = &mut self.nodes[from].record;
        assert_eq!(record.endpoint_of(peer).unwrap_or(endpoint), endpoint);
        assert_eq!(*record.endpoints.entry(endpoint).or_insert(peer), peer);
        Ok(endpoint)
    }

    pub(super) fn connect(&mut self, from: usize, to: usize) -> Endpoint {
        self.try_connect(from, to).expect("connect")
    }

    pub(super) fn disconnect(&mut self, from: usize, to: usize) {
        let endpoint = self.connect(from, to);
        self.nodes[from].awake().disconnect(endpoint);
        self.nodes[from].record.endpoints.remove(&endpoint);
    }

    /// Queues frames of these lengths, to be sent on the sender's turns.
    pub(super) fn send(&mut self, from: usize, to: usize, lens: impl IntoIterator<Item = usize>) {
        let peer = self.nodes[to].process;
        let frames = lens.into_iter().map(|len| (peer, len));
        self.nodes[from].outbox.extend(frames);
        self.nodes[from].awake();
    }

    /// Sends the largest frames to a receiver that does not poll, until the sender stays busy.
    pub(super) fn fill_link(&mut self, from: usize, to: usize) {
        let frame = self.limits().frame;
        self.nodes[to].frozen = true;
        for _ in 0..(256 << 20) / frame {
            self.send(from, to, [frame]);
            (0..3).for_each(|_| _ = self.nodes[from].work());
            if !self.nodes[from].outbox.is_empty() {
                return;
            }
        }
        panic!("256 MiB were accepted for a peer that does not poll");
    }

    pub(super) fn kill(&mut self, node: usize) {
        self.nodes[node].awake();
        self.nodes[node].transport = None;
    }

    /// Turns until `node` has sent its frames and owes no poll.
    pub(super) fn flush(&mut self, node: usize) {
        self.until("the end of pending work", |cluster| {
            let node = &cluster.nodes[node];
            node.outbox.is_empty() && !node.transport.iter().any(|it| it.has_pending_work())
        });
    }

    pub(super) fn close(&mut self, node: usize) {
        self.flush(node);
        self.nodes[node].awake().close();
        self.nodes[node].transport = None;
    }

    pub(super) fn record(&self, node: usize) -> &Record {
        &self.nodes[node].record
    }

    /// How many frames `to` has had from `from`.
    pub(super) fn received(&self, from: usize, to: usize) -> u64 {
        let count = self.record(to).received.get(&self.nodes[from].process);
        count.copied().unwrap_or(0)
    }

    /// Whether `to` has had every frame that `from` sent it.
    pub(super) fn caught_up(&self, from: usize, to: usize) -> bool {
        let sent = self.nodes[from].sent.get(&self.nodes[to].process);
        self.received(from, to) == sent.copied().unwrap_or(0)
    }

    /// Turns until every queued frame has reached its receiver, if that still runs.
    pub(super) fn deliver(&mut self) {
        self.until("the delivery of all frames", |cluster| {
            let all = 0..cluster.nodes.len();
            cluster.nodes.iter().enumerate().all(|(to, node)| {
                node.transport.is_none()
                    || node.outbox.is_empty() && all.clone().all(|from| cluster.caught_up(from, to))
            })
        });
    }

    pub(super) fn await_loss(&mut self, observer: usize, dead: usize) {
        let dead = self.nodes[dead].process;
        self.until("the report of a loss", |cluster| {
            cluster.record(observer).lost.contains_key(&dead)
        });
    }

    /// Turns for a while, so that what must not happen has the chance to.
    pub(super) fn linger(&mut self) {
        let end = Instant::now() + Duration::from_millis(30);
        self.until("a pause", |_| Instant::now() > end);
    }

    /// Gives each running node a turn, again and again until `done`.
    pub(super) fn until(&mut self, what: &str, mut done: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        let mut idle_rounds = 0;
        while !done(self) {
            assert!(Instant::now() < deadline, "waited in vain for {what}");
            idle_rounds = if self.turn() { 0 } else { idle_rounds + 1 };
            if idle_rounds > 20 {
                thread::sleep(Duration::from_micros(200));
            }
        }
    }

    fn turn(&mut self) -> bool {
        let mut moved = false;
        for node in &mut self.nodes {
            if node.transport.is_none() || node.frozen || node.is_asleep() {
                continue;
            }
            if node.work() {
                moved = true;
            } else if self.sleepy {
                node.fall_asleep();
            }
        }
        moved
    }
}
