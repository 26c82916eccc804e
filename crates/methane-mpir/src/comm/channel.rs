//! Unchecked messages on one plane of a communicator, from which every operation is built.

use std::task::Poll;

use methane_datatype::{Buffer, BufferMut};
use methane_device::{
    Completion, Context, Device, Envelope, Manner, Member, Pattern, ProcessId, RankMap,
    SendOptions, Taker, Transfer,
};

use super::Comm;

/// The kinds of traffic on one communicator. Messages on different planes never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    /// The program's own sends and receives.
    PointToPoint,
    /// Collectives, tagged by their sequence number. They cross an intercommunicator.
    Collective,
    /// The steps of an intercommunicator's collectives that stay inside one group.
    Local,
    /// The steps of making a communicator that stay inside one group.
    Creation,
    /// Those between the leaders of two groups.
    Leaders,
    /// Requests to the owner of a window.
    Requests,
    /// Datatypes and data that follow those requests.
    Payloads,
    /// The answers to them.
    Replies,
    /// The messages that pair a partitioned send with its receive.
    Pairing,
    /// The partitions themselves.
    Partitions,
}

/// A plane, and the group that its ranks refer to. Ranks and tags are not checked.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    device: &'a Device,
    peers: &'a RankMap,
    context: Context,
    rank: u32,
}

impl Comm {
    /// The channel on `plane` to the communicator's [peers](Self::peers), or to the local group for
    /// [`Plane::Local`] and [`Plane::Creation`].
    #[inline(always)]
    pub fn channel(&self, plane: Plane) -> Channel<'_> {
        let (context, peers) = match plane {
            Plane::PointToPoint => (self.context(), self.peers()),
            Plane::Local | Plane::Creation => (self.context().plane(plane as u8), self.group()),
            _ => (self.context().plane(plane as u8), self.peers()),
        };
        Channel::new(self.device(), context, peers.map(), self.rank())
    }
}

impl<'a> Channel<'a> {
    /// A channel to `peers`, on which this process's messages bear `rank` as their source.
    #[inline(always)]
    pub fn new(device: &'a Device, context: Context, peers: &'a RankMap, rank: usize) -> Self {
        Self {
            device,
            peers,
            context,
            rank: rank as u32,
        }
    }

    /// The same plane, among other peers.
    pub fn among(self, peers: &'a RankMap, rank: usize) -> Self {
        let rank = rank as u32;
        Self {
            peers,
            rank,
            ..self
        }
    }

    /// The device that carries it.
    #[inline(always)]
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// The rank that this process's messages bear.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank as usize
    }

    /// The processes that it reaches.
    #[inline(always)]
    pub fn peers(&self) -> &'a RankMap {
        self.peers
    }

    /// Starts a send. The tag is below `u32::MAX`.
    #[inline(always)]
    pub fn send(
        &self,
        to: usize,
        tag: u32,
        data: Buffer<'a>,
        options: SendOptions,
    ) -> Transfer<'a> {
        self.device
            .send(self.peers.member(to), self.envelope(tag), data, options)
    }

    /// See [`Device::send_at_once`].
    pub fn send_at_once(&self, to: usize, tag: u32, data: Buffer<'_>) -> bool {
        (self.device).send_at_once(self.peers.member(to), self.envelope(tag), data)
    }

    #[inline(always)]
    fn envelope(&self, tag: u32) -> Envelope {
        Envelope {
            context: self.context,
            source: self.rank,
            tag,
        }
    }

    /// Starts a receive. `None` is a wildcard.
    #[inline(always)]
    pub fn receive(
        &self,
        from: Option<usize>,
        tag: Option<u32>,
        room: BufferMut<'a>,
        cookie: u32,
    ) -> Transfer<'a> {
        let (process, pattern) = self.pattern(from, tag);
        self.device.receive(process, pattern, room, cookie)
    }

    /// Receives, and blocks until that is over.
    #[inline(always)]
    pub fn receive_now(
        &self,
        from: Option<usize>,
        tag: Option<u32>,
        room: BufferMut<'_>,
        cookie: u32,
    ) -> Completion {
        let pattern = self.accepting(from, tag);
        self.device
            .receive_now(self.sender(from), pattern, room, cookie)
    }

    /// See [`Device::take`].
    #[inline(always)]
    pub fn take(
        &self,
        from: usize,
        tag: u32,
        room: &BufferMut<'_>,
        manner: Manner,
        taker: impl Taker,
    ) -> Poll<bool> {
        let pattern = self.accepting(Some(from), Some(tag));
        (self.device).take(Some(self.peers.member(from)), &pattern, room, manner, taker)
    }

    /// The process named, if one is, and the pattern to receive or probe with.
    #[inline(always)]
    pub fn pattern(&self, from: Option<usize>, tag: Option<u32>) -> (Option<ProcessId>, Pattern) {
        (self.sender(from).map(Member::id), self.accepting(from, tag))
    }

    #[inline(always)]
    fn sender(&self, from: Option<usize>) -> Option<Member<'a>> {
        Some(self.peers.member(from?))
    }

    #[inline(always)]
    fn accepting(&self, from: Option<usize>, tag: Option<u32>) -> Pattern {
        Pattern::new(self.context, from.map(|rank| rank as u32), tag)
    }
}
