//! Splitting: everybody learns everybody's ballot, and picks its fellows from them.

use bytemuck::Pod;
use methane_datatype::{Buffer, BufferMut};
use methane_device::Member;
use smallvec::SmallVec;

use super::Comm;
use crate::{Group, Result, ensure};

/// The ballots of a communicator's members.
pub(super) struct Poll<'a, T> {
    comm: &'a Comm,
    sequence: u64,
    local: SmallVec<[T; 8]>,
    remote: Vec<T>,
}

impl Comm {
    /// The communicator of the processes that pass the same colour, in the order of their keys and
    /// then of their ranks. There is none without a colour, or if a remote group would be empty.
    pub async fn split(&self, colour: Option<u32>, key: i32) -> Result<Option<Self>> {
        let ballot = [colour.map_or(-1, i64::from), key.into()];
        let poll = self.poll(ballot).await?;
        if colour.is_none() {
            return Ok(None);
        }
        poll.elect(|_, &[colour, key]| (colour == ballot[0]).then_some(key as i32))
    }

    pub(super) async fn poll<T: Pod + Send + Sync>(&self, ballot: T) -> Result<Poll<'_, T>> {
        let sequence = self.next_sequence();
        let mut local = SmallVec::from_elem(ballot, self.size());
        let all = BufferMut::from_bytes(bytemuck::cast_slice_mut(&mut local));
        let own = Buffer::from_bytes(bytemuck::bytes_of(&ballot));
        let gathered = self.team().local().allgather(Some(own), all).await;
        let mut remote = Vec::new();
        if self.is_inter() {
            let own = gathered
                .clone()
                .map(|()| bytemuck::cast_slice::<T, u8>(&local).to_vec());
            let theirs = self.swap_sides(sequence, own).await?;
            let is_whole = theirs.len() == self.peers().size() * size_of::<T>();
            ensure!(is_whole, Other, "the two groups are in different calls");
            remote = bytemuck::pod_collect_to_vec(&theirs);
        }
        gathered.map(|()| Poll {
            comm: self,
            sequence,
            local,
            remote,
        })
    }
}

impl<T> Poll<'_, T> {
    /// Every member of both groups, with its ballot.
    pub fn ballots(&self) -> impl Iterator<Item = (Member<'_>, &T)> {
        let local = self.comm.group().map().iter().zip(&self.local);
        local.chain(self.comm.peers().map().iter().zip(&self.remote))
    }

    /// The communicator of the members to which `key` gives one. This process must be among them.
    pub fn elect(&self, key: impl Fn(Member<'_>, &T) -> Option<i32>) -> Result<Option<Comm>> {
        let chosen = |group: &Group, ballots: &[T]| {
            let keys = group
                .map()
                .iter()
                .zip(ballots)
                .map(|(member, ballot)| key(member, ballot));
            let mut order: SmallVec<[_; 8]> = keys
                .enumerate()
                .filter_map(|(rank, key)| Some((key?, rank)))
                .collect();
            order.sort_unstable();
            group.pick(order.into_iter().map(|(_, rank)| rank))
        };
        let (comm, local) = (self.comm, chosen(self.comm.group(), &self.local));
        if !comm.is_inter() {
            return comm.child(self.sequence, local, None).map(Some);
        }
        let remote = chosen(comm.peers(), &self.remote);
        let Some(theirs) = remote.map().iter().next().map(Member::id) else {
            return Ok(None);
        };
        let context = comm.child_context(self.sequence, theirs.min(local.map().member(0).id()));
        Comm::inter(comm.process(), context, local, remote).map(Some)
    }
}
