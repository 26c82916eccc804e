//! Groups: ordered sets of processes.
//!
//! Every operation is linear in the sizes of its groups, and one on a single range of a regular
//! group takes constant time.

mod roster;
mod subsets;

use std::sync::{Arc, OnceLock, Weak};

use methane_device::{Device, Member, ProcessId, RankMap};

pub use roster::Roster;
pub use subsets::RankRange;

use crate::coll::Locality;
use crate::{Result, Session, ensure};

/// An ordered set of processes. Clones share one rank map.
#[derive(Clone, Debug, Default)]
pub struct Group(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    map: RankMap,
    locality: OnceLock<Locality>,
    /// Last, so that it is dropped after everything that holds a table.
    origin: Origin,
}

/// What a group passes on to those that are made from it.
#[derive(Clone, Debug, Default)]
struct Origin {
    session: Option<Session>,
    visit: Option<Visit>,
}

/// Marks a group that may name other worlds. The last to name one disconnects from it.
#[derive(Clone, Debug)]
struct Visit(Weak<Device>);

/// How alike two groups or two communicators are, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// One communicator, or groups with the same members in the same order.
    Identical,
    /// Different communicators of identical groups.
    Congruent,
    /// The same members in another order.
    Similar,
    /// Other members.
    Unequal,
}

impl Group {
    /// The group of a map's processes.
    pub fn new(map: RankMap) -> Self {
        Self::of(map, Origin::default())
    }

    pub(crate) fn in_session(map: RankMap, session: Session) -> Self {
        Self::of(
            map,
            Origin {
                session: Some(session),
                visit: None,
            },
        )
    }

    fn of(map: RankMap, origin: Origin) -> Self {
        Self(Arc::new(Inner {
            map,
            locality: OnceLock::new(),
            origin,
        }))
    }

    /// From its ranks to processes.
    #[inline]
    pub fn map(&self) -> &RankMap {
        &self.0.map
    }

    /// How it lies on its nodes, given this process's rank in it.
    #[inline]
    pub(crate) fn locality(&self, rank: usize) -> &Locality {
        self.0
            .locality
            .get_or_init(|| Locality::of(self.map(), rank))
    }

    /// How many processes it has.
    #[inline]
    pub fn size(&self) -> usize {
        self.map().len()
    }

    /// The session that it descends from, unless that is the world model.
    pub fn session(&self) -> Option<&Session> {
        self.0.origin.session.as_ref()
    }

    /// The rank of a process, if it is a member.
    pub fn rank_of(&self, process: ProcessId) -> Option<usize> {
        self.map().rank_of(process)
    }

    /// Checks that it has this rank.
    pub fn check_rank(&self, rank: usize) -> Result<usize> {
        // A negative rank from C arrives wrapped round, and is shown as it was given.
        let (given, size) = (rank as isize, self.size());
        ensure!(
            rank < size,
            Rank,
            "there is no rank {given} in a group of {size}"
        );
        Ok(rank)
    }

    /// The rank in `other` of the process that has `rank` here, if it is a member.
    pub fn translate(&self, rank: usize, other: &Self) -> Result<Option<usize>> {
        Ok(other.rank_of(self.map().member(self.check_rank(rank)?).id()))
    }

    /// How alike two groups are. They are never [`Likeness::Congruent`].
    pub fn compare(&self, other: &Self) -> Likeness {
        if self.is(other) || self.map() == other.map() {
            Likeness::Identical
        } else if self.size() == other.size() && self.first_outside(other).is_none() {
            Likeness::Similar
        } else {
            Likeness::Unequal
        }
    }

    /// Its members, and then the others of `other`.
    pub fn union(&self, other: &Self) -> Self {
        let others = other.map().iter().filter(|&member| !self.holds(member));
        let map = self.map().iter().chain(others).collect();
        let [own, theirs] = [self, other].map(|group| group.0.origin.clone());
        let (session, visit) = (own.session.or(theirs.session), own.visit.or(theirs.visit));
        Self::of(map, Origin { session, visit })
    }

    /// Its members that are in `other`.
    pub fn intersection(&self, other: &Self) -> Self {
        self.part(
            self.map()
                .iter()
                .filter(|&member| other.holds(member))
                .collect(),
        )
    }

    /// Its members that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        self.part(
            self.map()
                .iter()
                .filter(|&member| !other.holds(member))
                .collect(),
        )
    }

    /// Its lowest rank whose process is not in `other`.
    pub(crate) fn first_outside(&self, other: &Self) -> Option<usize> {
        if self.is(other) {
            return None;
        }
        self.map().iter().position(|member| !other.holds(member))
    }

    /// The members at these ranks, which are valid and distinct.
    pub(crate) fn pick(&self, ranks: impl IntoIterator<Item = usize>) -> Self {
        self.part(
            ranks
                .into_iter()
                .map(|rank| self.map().member(rank))
                .collect(),
        )
    }

    /// The group of some of its members. If that is all of them in order, the map is shared.
    pub(crate) fn part(&self, map: RankMap) -> Self {
        if map == *self.map() {
            return self.clone();
        }
        Self::of(map, self.0.origin.clone())
    }

    /// Whether all its members are known to share a node, without looking at each.
    pub(crate) fn is_on_one_node(&self) -> bool {
        matches!(self.map().tables(), [table] if table.only_node().is_some())
    }

    pub(crate) fn holds(&self, member: Member<'_>) -> bool {
        self.rank_of(member.id()).is_some()
    }

    fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if let Some(device) = self.0.upgrade() {
            device.release_tables();
        }
    }
}
