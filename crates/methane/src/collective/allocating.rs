//! Collectives that return their results, and so need no buffer and no counts.

use crate::data::{zeroed, zeroed_vec};
use crate::reduction::{BitAnd, BitOr, Reduction};
use crate::{AnyBits, Comm, Partition, Result, Root};

/// Collectives on one value from each rank.
impl Comm {
    /// The root's value.
    pub fn broadcast_value<T: AnyBits>(&self, value: T, root: impl Into<Root>) -> Result<T> {
        let mut buffer = [value];
        self.broadcast(&mut buffer, root).map(|()| buffer[0])
    }

    /// At the root, every rank's value; elsewhere an empty vector.
    pub fn gather_value<T: AnyBits>(&self, value: T, root: impl Into<Root>) -> Result<Vec<T>> {
        let root = root.into();
        let mut all = zeroed_vec(if self.is_root(root) {
            self.peer_count()
        } else {
            0
        })?;
        self.gather(&[value], &mut all, root).map(|()| all)
    }

    /// Every rank's value.
    pub fn allgather_value<T: AnyBits>(&self, value: T) -> Result<Vec<T>> {
        let mut all = zeroed_vec(self.peer_count())?;
        self.allgather(&[value], &mut all).map(|()| all)
    }

    /// At the root, the combination of all ranks' values.
    pub fn reduce_value<T: AnyBits>(
        &self,
        value: T,
        op: impl Reduction<T>,
        root: impl Into<Root>,
    ) -> Result<Option<T>> {
        let (root, mut result) = (root.into(), [zeroed()]);
        self.reduce(&[value], &mut result, op, root)?;
        Ok(self.is_root(root).then_some(result[0]))
    }

    /// The combination of all ranks' values.
    #[inline]
    pub fn allreduce_value<T: AnyBits>(&self, value: T, op: impl Reduction<T>) -> Result<T> {
        let mut result = [zeroed()];
        self.allreduce(&[value], &mut result, op)
            .map(|()| result[0])
    }

    /// The combination of the values of the ranks up to and including this one.
    pub fn scan_value<T: AnyBits>(&self, value: T, op: impl Reduction<T>) -> Result<T> {
        let mut result = [zeroed()];
        self.scan(&[value], &mut result, op).map(|()| result[0])
    }

    /// The combination of the values of the ranks below this one, if there are any.
    pub fn exscan_value<T: AnyBits>(&self, value: T, op: impl Reduction<T>) -> Result<Option<T>> {
        let mut result = [zeroed()];
        self.exscan(&[value], &mut result, op)?;
        Ok((self.rank() > 0).then_some(result[0]))
    }

    /// Whether every rank passes `true`.
    pub fn all(&self, flag: bool) -> Result<bool> {
        Ok(self.allreduce_value(u8::from(flag), BitAnd)? != 0)
    }

    /// Whether some rank passes `true`.
    pub fn any(&self, flag: bool) -> Result<bool> {
        Ok(self.allreduce_value(u8::from(flag), BitOr)? != 0)
    }
}

/// Collectives on any number of values from each rank. The lengths go first, in a collective of
/// their own. The partition in a result says which elements came from which rank.
impl Comm {
    /// Makes every rank's vector equal to the root's.
    pub fn broadcast_vec<T: AnyBits>(
        &self,
        values: &mut Vec<T>,
        root: impl Into<Root>,
    ) -> Result<()> {
        let root = root.into();
        let count = self.broadcast_value(values.len(), root)?;
        if count != values.len() {
            *values = zeroed_vec(count)?;
        }
        self.broadcast(values, root)
    }

    /// At the root, every rank's data; elsewhere nothing.
    pub fn gather_vec<T: AnyBits>(
        &self,
        data: &[T],
        root: impl Into<Root>,
    ) -> Result<(Vec<T>, Partition)> {
        let root = root.into();
        let (mut all, blocks) = room_for(self.gather_value(data.len(), root)?)?;
        self.gatherv(data, &mut all, &blocks, root)?;
        Ok((all, blocks))
    }

    /// This rank's block of the root's data. Only the root's data and partition are read.
    pub fn scatter_vec<T: AnyBits>(
        &self,
        data: &[T],
        blocks: &Partition,
        root: impl Into<Root>,
    ) -> Result<Vec<T>> {
        let (root, mut count) = (root.into(), 0);
        self.scatter(&blocks.counts(), &mut count, root)?;
        let mut own = zeroed_vec(count)?;
        self.scatterv(data, &mut own, blocks, root).map(|()| own)
    }

    /// Every rank's data.
    pub fn allgather_vec<T: AnyBits>(&self, data: &[T]) -> Result<(Vec<T>, Partition)> {
        let (mut all, blocks) = room_for(self.allgather_value(data.len())?)?;
        self.allgatherv(data, &mut all, &blocks)?;
        Ok((all, blocks))
    }

    /// Sends each rank its block of the data, and returns the blocks that came.
    pub fn alltoall_vec<T: AnyBits>(
        &self,
        data: &[T],
        sent: &Partition,
    ) -> Result<(Vec<T>, Partition)> {
        let mut counts = zeroed_vec(self.peer_count())?;
        self.alltoall(&sent.counts(), &mut counts)?;
        let (mut all, received) = room_for(counts)?;
        self.alltoallv(data, &mut all, sent, &received)?;
        Ok((all, received))
    }
}

fn room_for<T: AnyBits>(counts: Vec<usize>) -> Result<(Vec<T>, Partition)> {
    let blocks = Partition::from_counts(counts);
    Ok((zeroed_vec(blocks.end())?, blocks))
}
