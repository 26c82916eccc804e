//! The transport's state, and its side of the traits.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use methane_transport::copy::copy_bytes;
use methane_transport::{
    Direct, Endpoint, Error, Header, Limits, NodeMemory, Pager, Payload, ProcessId, Sent, Shm,
    Sink, Sleep, Transport, Warmer,
};
use rustix::process::{PTracer, Pid, set_ptracer};

use crate::address::Address;

use crate::events::Events;
use crate::home::Home;
use crate::huge::HugePages;
use crate::link::{Link, Listener, allow_descriptors_for};
use crate::node::Node;
use crate::peer::Peers;
use crate::pool::Pool;
use crate::progress::Pace;
use crate::ring::INLINE;
use crate::sleep::Latch;
use crate::sync::enable_barriers;
use crate::transfers::Transfers;

pub const LIMITS: Limits = Limits {
    frame: 32 << 10,
    fragment: 32 << 10,
    eager: 256 << 10,
};

/// To cut a message pays for its frames only if the second piece is at least half as long as the first.
pub const LONGEST_WHOLE: usize = LIMITS.frame + LIMITS.frame / 2;

/// A shorter piece is packed in little more time than its frame takes.
const PACKED_FRAGMENT: usize = 12 << 10;

/// How a [`SharedMemory`] may work.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to copy large messages straight between buffers, where the system allows it.
    pub single_copy: bool,
    /// Whether the node has more processes than cores, so that a peer is seldom running.
    pub crowded: bool,
    /// Whether to move buffers that are often copied in that way onto huge pages.
    pub huge_pages: bool,
    /// The launcher's process id. Under Yama, only it and its descendants are then allowed to copy
    /// to and from this process.
    pub tracer: Option<u32>,
    /// How many peers to allow for in the limit on descriptors.
    pub peers: u32,
    /// Whether to use `membarrier`, where the system allows it, to spare busy senders a fence.
    pub membarrier: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            single_copy: true,
            crowded: false,
            huge_pages: true,
            tracer: None,
            peers: 0,
            membarrier: true,
        }
    }
}

/// Frames and direct transfers between the processes of one node.
pub struct SharedMemory {
    pub(crate) peers: Peers,
    /// The peers whose rings each poll looks at, the next to be served first.
    pub(crate) watched: Vec<Endpoint>,
    pub(crate) pace: Pace,
    pub(crate) pool: Pool,
    /// How many of the home's shuttles have been given to pairs.
    pub(crate) shuttles_given: usize,
    pub(crate) transfers: Transfers,
    pub(crate) huge_pages: Option<HugePages>,
    pub(crate) home: Arc<Home>,
    pub(crate) home_file: OwnedFd,

    /// The peers that hold blocks of the pool, or pages of their spare block.
    pub(crate) debtors: Vec<Endpoint>,
    /// The peers for which a frame was refused.
    pub(crate) stalled: Vec<Endpoint>,
    /// The peers whose hello the kernel could not yet take.
    pub(crate) ungreeted: Vec<Endpoint>,
    /// The peers whose outbound channel is to end.
    pub(crate) leaving: Vec<Endpoint>,
    /// The peers that seem to have gone, each with the reason to give if it did not close.
    pub(crate) doubts: Vec<(Endpoint, Error)>,

    pub(crate) events: Events,
    pub(crate) listener: Listener,
    /// Connections whose hello has not come yet, oldest first.
    pub(crate) callers: Vec<Link>,
    pub(crate) latch: Latch,

    pub(crate) me: ProcessId,
    pub(crate) address: Address,
    pub(crate) node: Arc<Node>,
    /// Whether this process takes part in heavy barriers.
    pub(crate) barriers: bool,
    pub(crate) crowded: bool,
}

impl SharedMemory {
    /// Starts the transport of the process `me`. This is quickest before any thread has started.
    pub fn open(me: ProcessId, options: Options) -> Result<Self, Error> {
        let Options { single_copy, .. } = options;
        let tracer = options.tracer.and_then(|pid| i32::try_from(pid).ok());
        if single_copy && let Some(tracer) = tracer.and_then(Pid::from_raw) {
            // This fails where there is no Yama, and so no need.
            let _ = set_ptracer(PTracer::ProcessID(tracer));
        }
        allow_descriptors_for(options.peers);
        let address = Address::new()?;
        let (home, home_file) = Home::create()?;
        let events = Events::new().map_err(Error::during("make an epoll descriptor"))?;

        Ok(Self {
            peers: Peers::default(),
            watched: Vec::new(),
            pace: Pace::default(),
            pool: Pool::new(home.pool()),
            shuttles_given: 0,
            transfers: Transfers::default(),
            huge_pages: options.huge_pages.then(HugePages::default),
            home: Arc::new(home),
            home_file,
            debtors: Vec::new(),
            stalled: Vec::new(),
            ungreeted: Vec::new(),
            leaving: Vec::new(),
            doubts: Vec::new(),
            listener: Listener::bind(address.name, &events)
                .map_err(Error::during("listen on a unix socket"))?,
            callers: Vec::new(),
            latch: Latch::new(&events).map_err(Error::during("make an event descriptor"))?,
            events,
            me,
            address,
            node: Arc::new(Node::new(address.name, single_copy)),
            barriers: options.membarrier && enable_barriers(),
            crowded: options.crowded,
        })
    }
}

impl Transport for SharedMemory {
    fn name(&self) -> &'static str {
        "shm"
    }

    fn address(&self) -> Vec<u8> {
        bytemuck::bytes_of(&self.address).to_vec()
    }

    fn limits(&self) -> Limits {
        LIMITS
    }

    fn longest_whole(&self) -> usize {
        LONGEST_WHOLE
    }

    fn packed_fragment(&self) -> usize {
        PACKED_FRAGMENT
    }

    fn connect(&mut self, peer: ProcessId, address: &[u8]) -> Result<Endpoint, Error> {
        let Address { node, name } = Address::parse(address)?;
        if node != self.address.node {
            return Err(Error::Unreachable(format!(
                "{peer} has another host, network namespace or user, so it shares no memory"
            )));
        }
        self.call(peer, name)
    }

    fn try_send_with(
        &mut self,
        to: Endpoint,
        header: Header,
        len: usize,
        fill: &mut dyn FnMut(&mut [u8]),
    ) -> Sent {
        self.send(to, &header, Payload::Filled(len, fill))
    }

    fn try_send(&mut self, to: Endpoint, header: &Header, payload: &[u8]) -> Sent {
        if payload.len() <= INLINE
            && let Some(outbound) = self.peers.outbound(to)
            && outbound.writer.has_room()
        {
            let fill = |room: &mut [u8]| copy_bytes(room, payload);
            // SAFETY: the ring has room.
            return match unsafe { outbound.push_inline(header, payload.len(), fill) } {
                true => self.knock(to),
                false => Sent::Done,
            };
        }
        self.send_slice(to, header, payload)
    }

    fn try_send_uncut(&mut self, to: Endpoint, header: &Header, payload: &[u8]) -> Sent {
        self.send_uncut(to, header, payload).unwrap_or(Sent::Busy)
    }

    fn poll(&mut self, sink: &mut dyn Sink) -> bool {
        self.progress(sink)
    }

    fn peek(
        &mut self,
        from: Endpoint,
        looks: u32,
        room: &Warmer,
        take: &mut dyn FnMut(&Header, &[u8]) -> bool,
    ) -> bool {
        self.peers[from].peek(looks, room, take)
    }

    fn has_pending_work(&self) -> bool {
        !self.ungreeted.is_empty() || self.transfers.any_started()
    }

    fn wake_handle(&self) -> Option<BorrowedFd<'_>> {
        Some(self.events.as_fd())
    }

    fn begin_sleep(&mut self) -> Sleep {
        self.doze()
    }

    fn end_sleep(&mut self) {
        self.rise();
    }

    fn page(&mut self, peer: Endpoint) {
        if let Some(process) = self.peers.get_mut(peer).and_then(|it| it.process.as_ref()) {
            process.home.pager().page();
        }
    }

    fn disconnect(&mut self, endpoint: Endpoint) {
        self.dismiss(endpoint);
    }

    fn close(&mut self) {
        self.leave();
    }

    fn direct(&mut self) -> Option<&mut dyn Direct> {
        self.node.single_copy.then_some(self)
    }
}

impl Shm for SharedMemory {
    fn reaches(&self, address: &[u8]) -> bool {
        Address::parse(address).is_ok_and(|other| other.node == self.address.node)
    }

    fn node_memory(&self) -> Arc<dyn NodeMemory> {
        self.node.clone()
    }

    fn pager(&self) -> Pager {
        Pager::new(self.home.clone(), Home::pager)
    }
}

/// Adds an endpoint to one of the transport's short lists, unless it is there.
pub fn enlist(list: &mut Vec<Endpoint>, endpoint: Endpoint) {
    if !list.contains(&endpoint) {
        list.push(endpoint);
    }
}
