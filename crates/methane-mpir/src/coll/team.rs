//! Who takes part in a collective, and under which tag.

use methane_datatype::{Buffer, BufferMut, Op};

use super::history::Signature;
use super::locality::{Circle, Locality};
use super::steps::Steps;
use super::{Allgather, Allreduce, Alltoall, Barrier, Bcast, Call, Forced, Root};
use crate::{Channel, Comm, Plane, Process, Result};

// A tag is a sequence number under these flags.
const SEQUENCE: u32 = (1 << 28) - 1;
/// Unless it is reserved, the call's kind takes the number's bits from this one up. So mismatched
/// collectives wait, and are reported, in place of taking each other's data.
const KIND_SHIFT: u32 = 23;
/// Nonblocking calls are numbered apart from the rest. Other libraries let ranks disagree on the
/// order of a blocking and a nonblocking call, and programs such as mpi4py count on that.
const NONBLOCKING: u32 = 1 << (KIND_SHIFT - 1);
const SHORT_SEQUENCE: u32 = NONBLOCKING - 1;
/// Keeps a ticket that is held for long apart from the numbers that wrap round meanwhile.
const RESERVED: u32 = 1 << 28;
/// Ranks are numbered afresh in these two circles, so their messages need tags of their own.
const ON_NODE: u32 = 1 << 29;
const AMONG_LEADERS: u32 = 1 << 30;

/// A place in a communicator's order of collectives, taken now for use later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub(super) u32);

impl Ticket {
    /// For the barrier that closes a world, which is outside the order.
    pub(crate) const CLOSING: Self = Self(1 << 31);

    /// Whether a message with this tag belongs to it.
    pub(crate) fn covers(self, tag: u32) -> bool {
        tag & !(ON_NODE | AMONG_LEADERS) == self.0
    }

    /// Its sequence number on `comm`, which has started it, and its kind or else zero.
    pub(super) fn decode(self, comm: &Comm) -> (u64, u8) {
        let latest_below = |count: u64, bits: u32| {
            let last = count.saturating_sub(1);
            last.saturating_sub(((last as u32).wrapping_sub(self.0) & bits).into())
        };
        let (started, history) = (comm.collectives_started(), comm.history());
        if self.0 & RESERVED != 0 {
            return (latest_below(started, SEQUENCE), 0);
        }
        let apart = history.nonblocking();
        let sequence = match self.0 & NONBLOCKING {
            0 => latest_below(started.saturating_sub(apart), SHORT_SEQUENCE) + apart,
            _ => history.sequence_of_nonblocking(latest_below(apart, SHORT_SEQUENCE)),
        };
        (sequence, ((self.0 & SEQUENCE) >> KIND_SHIFT) as u8)
    }
}

/// The ranks of a collective, and its tag. Any number of collectives may run on one team, each
/// after the last is over, and in the same order on every rank.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    pub(super) channel: Channel<'a>,
    pub(super) tag: u32,
    pub(super) locality: &'a Locality,
    pub(super) forced: &'a Forced,
    pub(super) comm: Option<&'a Comm>,
    /// Whether the channel crosses from one of that communicator's groups to the other.
    inter: bool,
}

impl Comm {
    /// The team for the next collective. This takes its place in the order.
    #[inline(always)]
    pub fn team(&self) -> Team<'_> {
        self.team_for(self.next_ticket())
    }

    /// Takes the next place in the order of collectives, for an operation that outlasts the call.
    pub fn reserve(&self) -> Ticket {
        Ticket(self.next_sequence() as u32 & SEQUENCE | RESERVED)
    }

    pub(super) fn reserve_for(&self, call: &impl Signature) -> Ticket {
        self.history().note(self.collectives_started(), call);
        self.reserve()
    }

    #[inline(always)]
    pub(super) fn ticket_for<C: Signature>(&self, call: &C) -> Ticket {
        self.history().note(self.collectives_started(), call);
        Ticket(self.next_ticket().0 | u32::from(C::KIND) << KIND_SHIFT)
    }

    #[inline(always)]
    pub(super) fn nonblocking_ticket_for<C: Signature>(&self, call: &C) -> Ticket {
        let number = self.history().note_nonblocking(self.next_sequence(), call);
        Ticket(number as u32 & SHORT_SEQUENCE | NONBLOCKING | u32::from(C::KIND) << KIND_SHIFT)
    }

    #[inline(always)]
    fn next_ticket(&self) -> Ticket {
        let number = self.next_sequence() - self.history().nonblocking();
        Ticket(number as u32 & SHORT_SEQUENCE)
    }

    /// The team for a place that was [reserved](Self::reserve).
    #[inline(always)]
    pub fn team_for(&self, ticket: Ticket) -> Team<'_> {
        Team {
            channel: self.channel(Plane::Collective),
            tag: ticket.0,
            locality: self.group().locality(self.rank()),
            forced: self.process().forced(),
            comm: Some(self),
            inter: self.is_inter(),
        }
    }

    /// Returns once every member has called it.
    pub async fn barrier(&self) -> Result<()> {
        self.team_for(self.ticket_for(&Barrier)).barrier().await
    }
}

impl<'a> Team<'a> {
    /// The team of a channel's peers, of which this process is one. Placement is ignored.
    pub fn over(process: &'a Process, channel: Channel<'a>, tag: u32) -> Self {
        Self {
            channel,
            tag,
            locality: Locality::flat(Locality::is_one_crowded_node(channel.peers())),
            forced: process.forced(),
            comm: None,
            inter: false,
        }
    }

    /// This process's own group: the same team, unless it spans an intercommunicator.
    pub fn local(self) -> Self {
        Self {
            channel: self
                .crossing()
                .map_or(self.channel, |comm| comm.channel(Plane::Local)),
            inter: false,
            ..self
        }
    }

    /// The same team on one node, under a tag for a board's own messages.
    pub(super) fn aside(self) -> Self {
        let tag = self.tag | ON_NODE;
        Self { tag, ..self }
    }

    /// The team of this node's ranks, and that of the nodes' leaders if this rank is one.
    pub(super) fn by_node(self) -> (Self, Option<Self>) {
        let nodes = self.locality.nodes();
        let among = |circle: &'a Circle, flag, crowded| Self {
            channel: self.channel.among(&circle.members, circle.position),
            tag: self.tag | flag,
            locality: Locality::flat(crowded),
            ..self
        };
        let leads = nodes.mates.position == 0;
        (
            among(&nodes.mates, ON_NODE, self.locality.crowded),
            leads.then(|| among(&nodes.leaders, AMONG_LEADERS, false)),
        )
    }

    /// This process's rank in its own group.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.channel.rank()
    }

    /// The size of its own group.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.crossing().map_or(self.peer_count(), Comm::size)
    }

    /// How many ranks it sends to and receives from: the other group's size, if there are two.
    #[inline(always)]
    pub fn peer_count(&self) -> usize {
        self.channel.peers().len()
    }

    /// Whether it spans an intercommunicator.
    #[inline(always)]
    pub fn is_inter(&self) -> bool {
        self.inter
    }

    #[inline(always)]
    fn crossing(&self) -> Option<&'a Comm> {
        self.comm.filter(|_| self.inter)
    }

    /// Every collective begins with this, since it may need no message.
    #[inline(always)]
    pub(super) fn check_not_revoked(&self) -> Result<()> {
        self.comm.map_or(Ok(()), Comm::check_not_revoked)
    }

    /// Checks and runs any collective.
    pub async fn run(self, call: impl Call) -> Result<()> {
        call.check(&self)?;
        self.check_not_revoked()?;
        let mut steps = Steps::new(self);
        call.run(&mut steps).await;
        steps.result()
    }

    /// Runs a [`Barrier`].
    pub async fn barrier(self) -> Result<()> {
        self.run(Barrier).await
    }

    /// Runs a [`Bcast`].
    pub async fn bcast(self, buffer: BufferMut<'_>, root: impl Into<Root>) -> Result<()> {
        let root = root.into();
        self.run(Bcast { buffer, root }).await
    }

    /// Runs an [`Allreduce`].
    pub async fn allreduce(
        self,
        data: Option<Buffer<'_>>,
        result: BufferMut<'_>,
        op: &Op,
    ) -> Result<()> {
        self.run(Allreduce { data, result, op }).await
    }

    /// Runs an [`Allgather`].
    pub async fn allgather(self, data: Option<Buffer<'_>>, result: BufferMut<'_>) -> Result<()> {
        self.run(Allgather { data, result }).await
    }

    /// Runs an [`Alltoall`].
    pub async fn alltoall(self, data: Option<Buffer<'_>>, result: BufferMut<'_>) -> Result<()> {
        self.run(Alltoall { data, result }).await
    }
}
