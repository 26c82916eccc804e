//! Intercommunicators: two groups meet through their leaders, and may merge.
//!
//! The leaders trade rosters, and each tells its group. Addresses follow only between different
//! worlds, or where members may die: one that a death has kept from hearing the roster cannot know
//! to skip that. A member that has failed still takes its part in every step.

use methane_device::{Card, Context};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Channel, Comm, Courier, Plane};
use crate::dynamic::bond_context;
use crate::group::Roster;
use crate::{Class, Error, Group, Process, Result, Tag, error};

/// One group's part in a meeting with another.
pub struct Meeting<'a> {
    /// The process that takes part.
    pub process: &'a Process,
    /// Its group.
    pub group: &'a Group,
    /// Reaches that group.
    pub courier: Courier<'a>,
    /// The rank in it that speaks for it.
    pub leader: usize,
    /// At the leader alone: the way to the other leader and its rank there, or why there is none.
    pub link: Option<Result<(Courier<'a>, usize)>>,
    /// Whether a member may die and the others go on. It is the same throughout a world.
    pub expects_deaths: bool,
}

impl Meeting<'_> {
    /// Makes the intercommunicator of the two groups, which may be of worlds that have never met.
    /// Only the leaders need know each other's address.
    pub async fn hold(&self) -> Result<Comm> {
        let offer = || Ok((self.process.mint_context().words(), self.group.roster()));
        let mut remote = None;
        let agree = |(own, _), (theirs, roster): ([u64; 2], Roster)| {
            check_disjoint(self.group, remote.insert(roster.to_group(self.process)?))?;
            let context = Context::from_words(theirs.min(own)).derive(theirs.max(own));
            Ok((context.words(), roster))
        };
        let terms = self.trade(offer, agree).await;
        let terms = terms.and_then(|(context, roster)| {
            let group = remote
                .take()
                .map_or_else(|| roster.to_group(self.process), Ok)?;
            Ok((Context::from_words(context), remote.insert(group).clone()))
        });
        let is_abroad = |group| self.process.foreign_worlds_of(group).next().is_some();
        if !terms.as_ref().is_err_and(is_overlap)
            && (self.expects_deaths || is_abroad(self.group) || remote.iter().any(is_abroad))
        {
            self.trade_cards(terms.as_ref().map_err(Clone::clone))
                .await?;
        }
        let (context, remote) = terms?;
        Comm::inter(self.process, context, self.group.clone(), remote)
    }

    /// A member that cannot reach some stranger opens a netmod, so changed cards go round again.
    ///
    /// That round succeeds nowhere unless the first did everywhere. So whoever fails while another
    /// succeeds knows enough to revoke what that one has made.
    async fn trade_cards(&self, terms: Result<&(Context, Group)>) -> Result<()> {
        let first = self.process.device().card_for_strangers();
        let remote = terms.clone().map(|(_, remote)| remote);
        let offer = remote.clone().map(|remote| (remote, Some(first.clone())));
        let theirs = self.swap_cards(offer).await;
        let prepared = theirs.and_then(|theirs| self.process.prepare_to_reach(&theirs));
        let changed =
            Some(self.process.device().card_for_strangers()).filter(|card| *card != first);
        let offer = prepared.clone().and(remote).map(|remote| (remote, changed));
        let outcome = self.swap_cards(offer).await;
        if let (Ok((context, remote)), Err(error)) = (prepared.and(terms), &outcome)
            && matches!(error.class(), Class::ProcFailed | Class::Revoked)
        {
            self.back_out(*context, remote);
        }
        outcome.map(drop)
    }

    /// Keeps those who have made the communicator from waiting for this process, which has not.
    fn back_out(&self, context: Context, remote: &Group) {
        let device = self.process.device();
        for member in self.group.map().iter().chain(remote.map().iter()) {
            if member.id() != device.me() && member.card().is_ok_and(|it| device.reaches(&it)) {
                device.tell_revoked(member, context);
                device.tell_revoked(member, bond_context(context));
            }
        }
        device.leave();
    }

    /// Offers a card to the other group, and learns and returns those that its strangers offer.
    async fn swap_cards(&self, offer: Result<(&Group, Option<Card>)>) -> Result<Vec<Card>> {
        let to_leader = |card| (self.leader, (self.courier.rank(), card));
        let own = offer
            .clone()
            .map(|(_, card)| Vec::from_iter(card.map(to_leader)));
        let ours = self.courier.deliver(own).await;
        let theirs = self.trade(|| ours, |_, theirs| Ok(theirs)).await;
        let ((remote, _), mut learned) = (offer?, Vec::new());
        for (rank, card) in theirs? {
            let member = remote.map().member(remote.check_rank(rank)?);
            if member.id().world != self.process.device().me().world {
                member.table.learn(member.index, card.clone());
                learned.push(card);
            }
        }
        Ok(learned)
    }

    /// The leaders swap values, and tell their groups what they conclude from the two.
    async fn trade<T>(
        &self,
        own: impl FnOnce() -> Result<T>,
        conclude: impl FnOnce(T, T) -> Result<T>,
    ) -> Result<T>
    where
        T: Clone + Serialize + DeserializeOwned,
    {
        let mut conclusion = None;
        if self.link.is_some() {
            let own = own();
            let theirs = self.swap(|| own.clone()).await;
            conclusion = theirs.map(|theirs| conclude(own?, theirs?));
        }
        if let Some(Err(error)) = &conclusion
            && is_overlap(error)
        {
            self.courier.complain_to_all(error).await;
            return Err(error.clone());
        }
        self.courier.broadcast(self.leader, conclusion).await
    }

    /// The other leader's value, at the leader.
    async fn swap<T>(&self, own: impl FnOnce() -> Result<T>) -> Option<Result<T>>
    where
        T: Serialize + DeserializeOwned,
    {
        Some(match self.link.as_ref()? {
            Ok((courier, other)) => courier.swap(*other, own()).await,
            Err(error) => Err(error.clone()),
        })
    }
}

impl Comm {
    /// Joins its group with another. `bridge` is called at `leader` alone, and gives a communicator
    /// that holds both leaders, the other's rank there, and a tag that both pass.
    pub async fn create_inter<'a>(
        &'a self,
        leader: usize,
        bridge: impl FnOnce() -> Result<(&'a Self, usize, Tag)>,
    ) -> Result<Self> {
        self.check_intra()?;
        let courier = self.courier(self.next_sequence());
        let link = match self.rank() == self.check_rank(leader)? {
            true => Some(async { self.link_over(bridge()?).await }.await),
            false => None,
        };
        let meeting = Meeting {
            process: self.process(),
            group: self.group(),
            courier,
            leader,
            link,
            expects_deaths: self.process().expects_deaths(),
        };
        self.unless_orphaned(meeting.hold().await?)
    }

    async fn link_over<'a>(
        &self,
        (bridge, other, tag): (&'a Self, usize, Tag),
    ) -> Result<(Courier<'a>, usize)> {
        let member = bridge.peers().map().member(bridge.check_rank(other)?);
        let courier = bridge.courier_between_leaders(tag.get());
        if !self.group().holds(member) {
            return Ok((courier, other));
        }
        // The other leader may be in this very call, so no answer is awaited. It is told in case it
        // is leading another group instead, unless the bridge has nobody else to make one of.
        let error = error!(
            Rank,
            "the remote leader, rank {other}, is in the local group"
        );
        if bridge.peers().first_outside(self.group()).is_some() {
            courier.complain(other, &error).await;
        }
        Err(error)
    }

    /// Joins two groups, each given with the rank of its leader. With an empty one there is none.
    pub async fn inter_from_groups(
        process: &Process,
        (group, leader): (&Group, usize),
        (remote, other): (&Group, usize),
        tag: &str,
    ) -> Result<Option<Self>> {
        if group.size() == 0 || remote.size() == 0 {
            return Ok(None);
        }
        group.check_rank(leader)?;
        remote.check_rank(other)?;
        check_disjoint(group, remote)?;
        let courier = Courier::among(process, group, ("side", tag));
        let courier =
            courier.ok_or_else(|| error!(Group, "this process is not in the local group"))?;

        let mut leaders = [process.device().me(), remote.map().member(other).id()];
        leaders.sort();
        let context = Context::UNIVERSAL.derive(("leaders", leaders, tag));
        let context = context.plane(Plane::Leaders as u8);
        let channel = Channel::new(process.device(), context, remote.map(), leader);
        let link = (courier.rank() == leader).then(|| Ok((Courier::new(channel, 0), other)));
        let meeting = Meeting {
            process,
            group,
            courier,
            leader,
            link,
            expects_deaths: process.expects_deaths(),
        };
        meeting.hold().await.map(Some)
    }

    /// The intracommunicator of both groups. The side that passes `high` comes second; if both or
    /// neither do, the one whose rank 0 is the higher process does.
    pub async fn merge(&self, high: bool) -> Result<Self> {
        let (local, remote) = (self.group(), self.remote_group()?);
        let sequence = self.next_sequence();
        let theirs = self.swap_sides(sequence, Ok(high)).await?;
        let first = |group: &Group| group.map().member(0).id();
        let group = match (high, first(local)) < (theirs, first(remote)) {
            true => local.union(remote),
            false => remote.union(local),
        };
        self.child(sequence, group, None)
    }
}

/// After such an error nobody waits: a member of both groups may be making this call for the other.
fn is_overlap(error: &Error) -> bool {
    matches!(error.class(), Class::Group | Class::Rank)
}

fn check_disjoint(local: &Group, remote: &Group) -> Result<()> {
    let shared = local.map().iter().position(|member| remote.holds(member));
    shared.map_or(Ok(()), |rank| {
        Err(error!(
            Group,
            "rank {rank} of the local group is in the remote group too"
        ))
    })
}
