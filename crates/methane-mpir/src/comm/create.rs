//! Communicators of groups that their members already know.
//!
//! With a parent that all of its members call on, the new context follows from the parent's and no
//! message is needed. Otherwise rank 0 mints one and broadcasts it.

use std::future::poll_fn;
use std::hash::Hash;
use std::pin::pin;
use std::task::{Poll, ready};

use methane_device::Context;

use super::{Channel, Comm, Courier, Plane};
use crate::{Group, Likeness, Process, Result, Tag, ensure, error};

impl Comm {
    /// A communicator of the same groups and topology, with no hints. It never waits, so it serves
    /// as `MPI_Comm_idup` too.
    pub fn dup(&self) -> Result<Self> {
        let context = self.child_context(self.next_sequence(), ());
        let (peers, local) = (self.0.peers.clone(), self.0.local.clone());
        let topology = self.0.topology.clone();
        self.unless_orphaned(Self::new(self.process(), context, peers, local, topology)?)
    }

    /// A communicator of `group`, if this process is in it. Other processes may pass groups that
    /// are disjoint from it. On an intercommunicator each side passes one part of its own group.
    pub async fn create(&self, group: &Group) -> Result<Option<Self>> {
        let sequence = self.next_sequence();
        let checked = self.check_subset(group);
        let is_member = self.process().is_in(group);
        if !self.is_inter() {
            checked?;
            return match is_member {
                true => self.child(sequence, group.clone(), None).map(Some),
                false => self.check_not_revoked().map(|()| None),
            };
        }
        let theirs = self
            .swap_sides(sequence, checked.clone().map(|()| group.roster()))
            .await;
        let remote = checked.and(theirs)?.to_group(self.process())?;
        let context = self.child_context(sequence, ());
        let make = || Self::inter(self.process(), context, group.clone(), remote.clone());
        (is_member && remote.size() > 0).then(make).transpose()
    }

    /// As [`create`](Self::create), but only the members of `group` need call it. Threads that do
    /// so at the same time use different tags.
    pub async fn create_group(&self, group: &Group, tag: Tag) -> Result<Option<Self>> {
        self.check_intra()?;
        self.check_subset(group)?;
        let making = Self::among(self.process(), group, (self.context(), tag));
        self.unless_revoked(making).await
    }

    /// Lets a revocation end an operation whose messages are in another context.
    async fn unless_revoked<T>(&self, operation: impl Future<Output = Result<T>>) -> Result<T> {
        let (device, mut operation) = (self.device(), pin!(operation));
        poll_fn(|task| {
            device.wake_on_trouble(task.waker());
            let outcome = match self.check_not_revoked() {
                Ok(()) => ready!(operation.as_mut().poll(task)),
                Err(revoked) => Err(revoked),
            };
            device.forget_waker(task.waker());
            Poll::Ready(outcome)
        })
        .await
    }

    /// A communicator of `group` that has no parent, if this process is in it. Threads that call
    /// this at the same time use different tags.
    pub async fn from_group(process: &Process, group: &Group, tag: &str) -> Result<Option<Self>> {
        Self::among(process, group, tag).await
    }

    /// How alike two communicators are.
    pub fn compare(&self, other: &Self) -> Likeness {
        if self.is(other) {
            return Likeness::Identical;
        }
        if self.is_inter() != other.is_inter() {
            return Likeness::Unequal;
        }
        let remote = self.is_inter().then(|| self.peers().compare(other.peers()));
        let local = self.group().compare(other.group());
        local.max(remote.unwrap_or(local)).max(Likeness::Congruent)
    }

    /// Checks that it is an intracommunicator.
    pub fn check_intra(&self) -> Result<()> {
        ensure!(
            !self.is_inter(),
            Comm,
            "this call does not take an intercommunicator"
        );
        Ok(())
    }

    /// The remote group of an intercommunicator.
    pub fn remote_group(&self) -> Result<&Group> {
        ensure!(
            self.is_inter(),
            Comm,
            "this call needs an intercommunicator"
        );
        Ok(self.peers())
    }

    async fn among(process: &Process, group: &Group, call: impl Hash) -> Result<Option<Self>> {
        let Some(courier) = Courier::among(process, group, call) else {
            return Ok(None);
        };
        let minted = (courier.rank() == 0).then(|| Ok(process.mint_context().words()));
        let context = Context::from_words(courier.broadcast(0, minted).await?);
        Self::intra(process, context, group.clone()).map(Some)
    }

    fn check_subset(&self, group: &Group) -> Result<()> {
        group.first_outside(self.group()).map_or(Ok(()), |rank| {
            Err(error!(
                Group,
                "rank {rank} of the group is not in the communicator"
            ))
        })
    }
}

impl<'a> Courier<'a> {
    /// The courier within a group that has no communicator, if this process is a member. Calls
    /// that may overlap in time differ in `call`.
    pub(super) fn among(process: &'a Process, group: &'a Group, call: impl Hash) -> Option<Self> {
        let device = process.device();
        let rank = group.rank_of(device.me())?;
        let context = Context::UNIVERSAL.derive(("among", group.roster(), call));
        let context = context.plane(Plane::Creation as u8);
        Some(Self::new(
            Channel::new(device, context, group.map(), rank),
            0,
        ))
    }
}
