//! The ranks of a window find each other in three exchanges: what each brings, the ticket for each
//! node's arena, and where each has settled.
//!
//! A rank that cannot map its node's arena takes a private one and is reached by messages, so only
//! a shared window depends on shared memory.
//!
//! The exchanges are on the program's communicator, so that to revoke it ends them.

use std::sync::Arc;

use methane_datatype::BufferMut;
use methane_device::{NodeMemory, Region, Segment};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::allocator::alignment_hint;
use super::arena::{Arena, Need, PAGE, Plan, Private, SPACING, could_back};
use super::cross_memory::CrossMemory;
use super::origin::Origin;
use super::vacancies::Vacancy;
use super::{Core, Flavor, Mate, Peer, Regions, hints};
use crate::coll::Allgather;
use crate::{Comm, Info, Result, ensure, error};

// The most bytes in the encoding of an optional number, an optional ticket and a stake.
const NUMBER: usize = 11;
const TICKET: usize = 64;
const STAKE: usize = 7 * NUMBER + 3 * TICKET;

/// What a rank brings to a window.
#[derive(Serialize, Deserialize)]
struct Stake {
    size: usize,
    unit: usize,
    /// Where the program's memory lies, if the window is made on that.
    address: usize,
    alignment: usize,
    may_have_gaps: bool,
    /// Whether its node is crowded or its job outlives a death, both of which a barrier allows for.
    needs_barrier: bool,
    /// Its node, if it can share memory.
    node: Option<u64>,
    /// Its ticket for cross-memory copies.
    process: Vec<u8>,
    /// The ticket of the shareable block that holds the program's memory, and the offset there.
    block: Option<(Vec<u8>, usize)>,
    /// The ticket of its [vacancy](super::vacancies), or nothing.
    vacancy: Vec<u8>,
}

/// Where a rank has settled.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Settled {
    /// In its node's arena, with its part at this offset.
    Together(usize),
    /// In a private arena, likewise.
    Alone(usize),
    /// Nowhere, for want of memory.
    Nowhere,
}

/// Every rank's value, in rank order. `rooms` has the bytes for each in this exchange, so that one
/// collective is enough, and in those that follow. A rank that fails still takes its part in those,
/// since others may not have failed yet.
fn exchange<T>(comm: &Comm, own: &T, rooms: &[usize]) -> Result<Vec<T>>
where
    T: Serialize + DeserializeOwned,
{
    let malformed = |cause| error!(Intern, "ranks disagree on how to make a window: {cause}");
    let gather = |room: usize, own: Option<&T>| {
        let room = room + 1;
        let mut all = vec![0; comm.size() * room];
        postcard::to_slice(&own, &mut all[comm.rank() * room..][..room]).map_err(malformed)?;
        let result = BufferMut::from_bytes(&mut all);
        comm.perform(Allgather { data: None, result })?;
        let decode = |bytes| {
            let value: Option<T> = postcard::from_bytes(bytes).map_err(malformed)?;
            value.ok_or_else(|| error!(ProcFailed, "a rank failed while the window was being made"))
        };
        all.chunks(room).map(decode).collect::<Result<_>>()
    };
    gather(rooms[0], Some(own)).inspect_err(|_| {
        rooms[1..].iter().for_each(|&room| drop(gather(room, None)));
    })
}

/// The ranks of a window to be, once they know each other's stakes.
pub(super) struct Builder<'a> {
    comm: &'a Comm,
    flavor: Flavor,
    stakes: Vec<Stake>,
    /// Whether every stake allows that.
    may_have_gaps: bool,
    node_memory: Option<Arc<dyn NodeMemory>>,
    vacancy: Option<Vacancy>,
}

/// An arena, and the ranks that it was planned for, by seat.
struct Home {
    arena: Arena,
    plan: Plan,
    seated: Vec<usize>,
    /// Whether an earlier window has left its bytes there.
    is_used: bool,
}

impl<'a> Builder<'a> {
    pub fn open(
        comm: &'a Comm,
        flavor: Flavor,
        memory: Region,
        unit: usize,
        info: &Info,
    ) -> Result<Self> {
        let mut node_memory = comm.device().node_memory().cloned();
        if flavor == Flavor::Shared {
            node_memory = node_memory.or_else(methane_device::shared_segments);
        }
        let address = memory.start.expose_provenance();
        let vacancies = &comm.process().allocator().vacancies;
        let vacancy = node_memory.as_ref().and_then(|_| vacancies.take());
        let own = Stake {
            size: memory.len,
            unit,
            address,
            alignment: alignment_hint(info),
            may_have_gaps: flavor != Flavor::Shared
                || info.flag(hints::NONCONTIGUOUS) == Some(true),
            needs_barrier: comm.device().node().is_crowded() || comm.process().expects_deaths(),
            node: node_memory.as_ref().map(|_| comm.device().node().id),
            process: node_memory.iter().flat_map(|it| it.ticket()).collect(),
            block: node_memory.as_ref().and_then(|it| it.find(memory)),
            vacancy: vacancy
                .iter()
                .flat_map(|it| it.notice.ticket.clone())
                .collect(),
        };
        let stakes = exchange(comm, &own, &[STAKE, TICKET, NUMBER])?;
        Ok(Self {
            may_have_gaps: stakes.iter().all(|stake| stake.may_have_gaps),
            stakes,
            comm,
            flavor,
            node_memory,
            vacancy,
        })
    }

    /// The window gets `comm` for its own.
    pub fn build(mut self, comm: Comm) -> Result<Core> {
        let mut home = self.join_node()?.map_or_else(|| self.go_alone(), Ok);
        let own = home.as_ref().map_or(Settled::Nowhere, |it| self.settle(it));
        let settled = exchange(self.comm, &own, &[NUMBER])?;
        if let Ok(Arena::Shared(segment)) = home.as_mut().map(|home| &mut home.arena) {
            segment.expire_ticket();
        }
        let home = home?;
        self.check(&home, &settled)?;

        let mut peers: Box<[_]> = self.stakes.iter().map(stranger).collect();
        let (mut mates, mut mapped) = (Vec::new(), Vec::new());
        for (seat, &rank) in home.seated.iter().enumerate() {
            let part = match settled[rank] {
                Settled::Together(part) if self.fits(rank, part, &home.plan) => part,
                Settled::Alone(part) if rank == self.comm.rank() => part,
                _ => continue,
            };
            // SAFETY: the arena was made to the plan, and the core holds it beside the peers.
            let control = unsafe { home.plan.control(&home.arena, seat) };
            let (peer, seat) = (&mut peers[rank], seat as u32);
            peer.mate = Some(Mate { control, seat });
            self.reach(rank, peer, home.arena.at(part).as_ptr(), &mut mapped);
            mates.push(rank);
        }
        let (own, arena) = (peers[self.comm.rank()].mate, Arc::new(home.arena));
        let vacancies = &self.comm.process().allocator().vacancies;
        vacancies.remember(&arena, &home.plan);
        let is_allocated = matches!(self.flavor, Flavor::Allocate | Flavor::Shared);
        let is_served = peers.len() > 1 && !(is_allocated && mates.len() == peers.len());
        Ok(Core {
            origin: Origin::new(if is_served { peers.len() } else { 0 }),
            own: own.expect("a rank that has settled has a seat"),
            served: peers.iter().map(|_| 0.into()).collect(),
            needs_barrier: mates.len() < peers.len()
                || self.stakes.iter().any(|stake| stake.needs_barrier),
            // SAFETY: as for the control blocks.
            hatches: unsafe { home.plan.hatches(&arena) },
            // SAFETY: likewise.
            porches: unsafe { home.plan.porches(&arena) },
            seats: home.seated.len(),
            comm,
            flavor: self.flavor,
            peers,
            mates: mates.into(),
            regions: Regions::default(),
            arena,
            _mapped: mapped,
        })
    }

    /// The bytes that a rank has in its arena.
    fn part_len(&self, rank: usize) -> usize {
        match self.flavor {
            Flavor::Allocate | Flavor::Shared => self.stakes[rank].size,
            Flavor::Create | Flavor::Dynamic => 0,
        }
    }

    /// A rank that made some other call may have said anything of its part.
    fn fits(&self, rank: usize, part: usize, plan: &Plan) -> bool {
        part.saturating_add(self.part_len(rank)) <= plan.len
    }

    fn plan(&self, seated: &[usize]) -> Plan {
        let mut is_first = true;
        let need = |&rank: &usize| {
            let stake = &self.stakes[rank];
            let len = self.part_len(rank);
            // Parts that touch can only be aligned as a whole.
            let alignment = match self.may_have_gaps {
                true => stake.alignment.max(if len < PAGE { SPACING } else { PAGE }),
                false if is_first => PAGE,
                false => 1,
            };
            is_first = false;
            Need { len, alignment }
        };
        Plan::new(self.stakes.len(), &Vec::from_iter(seated.iter().map(need)))
    }

    /// The first rank of each node makes an arena and the others map it, unless they have a vacancy.
    fn join_node(&mut self) -> Result<Option<Home>> {
        let me = self.comm.rank();
        let node = self.stakes[me].node;
        let is_mate = |&rank: &usize| self.stakes[rank].node == node;
        let seated: Vec<_> = (0..self.stakes.len()).filter(is_mate).collect();
        let node_memory = self.node_memory.as_ref().filter(|_| seated.len() > 1);
        let plan = self.plan(&seated);
        let vacant = seated.iter().map(|&rank| &*self.stakes[rank].vacancy);
        let vacancy = self.vacancy.take_if(|it| it.notice.suits(&plan, vacant));

        let leads = seated[0] == me && vacancy.is_none() && could_back(plan.len);
        let made = node_memory.filter(|_| leads);
        let made = made.and_then(|memory| memory.create(plan.len).inspect_err(note).ok());
        let tickets = exchange(
            self.comm,
            &made.as_ref().map(|segment| segment.ticket()),
            &[TICKET, NUMBER],
        )?;
        let map = || {
            node_memory?
                .map(tickets[seated[0]].as_ref()?)
                .inspect_err(note)
                .ok()
        };
        let is_used = vacancy.is_some();
        let arena = match vacancy {
            Some(vacancy) => Some(vacancy.arena),
            None => (made.or_else(map).filter(|it| it.region().len == plan.len)).map(Arena::Shared),
        };
        Ok(arena.map(|arena| Home {
            arena,
            plan,
            seated,
            is_used,
        }))
    }

    fn go_alone(&self) -> Result<Home> {
        let seated = vec![self.comm.rank()];
        let plan = self.plan(&seated);
        Ok(Home {
            arena: Arena::Private(Private::new(plan.len, PAGE)?),
            plan,
            seated,
            is_used: false,
        })
    }

    fn settle(&self, home: &Home) -> Settled {
        let me = self.comm.rank();
        let seat = home.seated.partition_point(|&rank| rank < me);
        let mut part = home.plan.parts[seat];
        if self.may_have_gaps {
            part += home.arena.at(part).align_offset(self.stakes[me].alignment);
        }
        if home.is_used {
            // SAFETY: the arena is long enough for the plan, and no rank uses it until all have settled.
            unsafe { (home.plan).clear(&home.arena, seat, part..part + self.part_len(me)) };
        }
        match home.arena {
            Arena::Shared(_) => Settled::Together(part),
            Arena::Private(_) => Settled::Alone(part),
        }
    }

    /// Gives the same verdict on every rank.
    fn check(&self, home: &Home, settled: &[Settled]) -> Result<()> {
        if let Some(rank) = settled.iter().position(|it| matches!(it, Settled::Nowhere)) {
            let size = self.stakes[rank].size;
            return Err(error!(NoMem, "rank {rank} cannot allocate {size} bytes"));
        }
        let all_together = settled.iter().all(|it| matches!(it, Settled::Together(_)));
        let ranks = settled.len();
        ensure!(
            self.flavor != Flavor::Shared
                || ranks == 1
                || all_together && home.seated.len() == ranks,
            RmaShared,
            "the {ranks} ranks cannot all map one piece of memory; \
             MPI_Comm_split_type with MPI_COMM_TYPE_SHARED gives those of one node"
        );
        Ok(())
    }

    /// Finds the quickest way to the memory of a mate, whose part of the arena is at `part`.
    fn reach(&self, rank: usize, peer: &mut Peer, part: *mut u8, kept: &mut Vec<Arc<dyn Segment>>) {
        let stake = &self.stakes[rank];
        let mut map = |memory: &dyn NodeMemory| {
            let (ticket, offset) = stake.block.as_ref()?;
            let mappings = &self.comm.process().allocator().mappings;
            let segment = mappings.map(memory, ticket).inspect_err(note).ok()?;
            let Region { start, len } = segment.region();
            len.checked_sub(offset.saturating_add(stake.size))?;
            let start = start.wrapping_add(*offset);
            kept.push(segment);
            Some(start.expose_provenance())
        };
        match (self.flavor, &self.node_memory) {
            // As in MPICH, a part that is empty and stands alone is a null pointer.
            (Flavor::Allocate | Flavor::Shared, _) if stake.size == 0 && self.may_have_gaps => {
                peer.mapped = Some(0);
            }
            (Flavor::Allocate | Flavor::Shared, _) => peer.mapped = Some(part.expose_provenance()),
            _ if rank == self.comm.rank() => peer.mapped = Some(stake.address),
            (Flavor::Create, Some(memory)) => {
                peer.mapped = map(memory.as_ref());
                let copier = CrossMemory::new(memory.clone(), stake.process.clone(), stake.address);
                peer.cross_memory = Some(Box::new(copier));
            }
            _ => {}
        }
    }
}

/// A rank that only messages reach.
fn stranger(stake: &Stake) -> Peer {
    Peer {
        size: stake.size,
        unit: stake.unit,
        mapped: None,
        mate: None,
        cross_memory: None,
    }
}

fn note(error: &impl std::fmt::Display) {
    tracing::info!(%error, "a window does without shared memory");
}
