//! An aggregator's copy of part of the file, and each rank's bytes in it.

use std::ops::Range;

use methane_datatype::{BufferMut, Datatype};
use methane_mpir::Result;

use crate::Direction;
use crate::comb::{self, Comb};
use crate::memory::Bytes;
use crate::storage::Storage;

/// By rank, the bytes that it wants of this one in a round, in ascending order.
pub struct Wants(pub Vec<Vec<Comb>>);

impl Wants {
    /// Offsets between which all of them lie.
    pub fn span(&self) -> Range<usize> {
        let combs = self.0.iter().flatten();
        let start = combs.clone().map(|comb| comb.at).min();
        start.unwrap_or(0)..combs.map(|comb| comb.end()).max().unwrap_or(0)
    }

    /// How many each rank wants.
    pub fn lens(&self) -> impl Iterator<Item = usize> {
        (self.0.iter()).map(|combs| combs.iter().map(|comb| comb.bytes()).sum())
    }

    pub fn within(&self, limits: Range<usize>) -> Self {
        let cut = |combs: &Vec<Comb>| {
            let first = combs.partition_point(|comb| comb.end() <= limits.start);
            let met = combs[first..]
                .iter()
                .take_while(|comb| comb.at < limits.end);
            met.flat_map(|comb| comb.within(&limits)).collect()
        };
        Self(self.0.iter().map(cut).collect())
    }
}

pub struct Window {
    combs: Vec<Comb>,
    span: Range<usize>,
    copy: Bytes,
    /// For each rank that wants any bytes, the datatype that picks them from the copy.
    pickers: Vec<Option<Datatype>>,
}

impl Window {
    pub fn new(wants: &Wants) -> Result<Self> {
        let span = wants.span();
        let picker = |combs: &Vec<Comb>| {
            (!combs.is_empty())
                .then(|| comb::datatype(combs, span.start))
                .transpose()
        };
        Ok(Self {
            combs: wants.0.concat(),
            copy: Bytes::mirroring(&span)?,
            pickers: wants.0.iter().map(picker).collect::<Result<_>>()?,
            span,
        })
    }

    /// Each rank's bytes of the copy.
    pub fn blocks(&mut self) -> Result<Vec<BufferMut<'_>>> {
        let whole = BufferMut::from_bytes(&mut self.copy);
        let blocks = self.pickers.iter().map(|picker| match picker {
            Some(picker) => Ok(whole.view(1, picker)?),
            None => Ok(BufferMut::empty()),
        });
        blocks.collect()
    }

    /// Takes each rank's bytes off the front of its part.
    pub fn fill(&mut self, parts: &mut [&[u8]]) -> Result<()> {
        for (block, part) in self.blocks()?.into_iter().zip(parts) {
            let bytes;
            (bytes, *part) = part.split_at(block.len());
            // SAFETY: the copy is borrowed uniquely.
            unsafe { block.unpack(0, bytes) };
        }
        Ok(())
    }

    /// Writes each stretch that the ranks have covered.
    pub fn write(&self, storage: &Storage) -> Result<()> {
        let (origin, stretches) = (self.span.start, comb::coverage(&self.combs));
        let bytes_of = |run: &Range<usize>| &self.copy[run.start - origin..run.end - origin];
        let write = || {
            if !storage.gains_by_mapping(stretches.len(), &self.span) {
                return (stretches.iter())
                    .try_for_each(|run| storage.write(run.start, bytes_of(run)));
            }
            let mut packed = Bytes::new(stretches.iter().map(Range::len).sum())?;
            let mut at = 0;
            for run in &stretches {
                packed[at..][..run.len()].copy_from_slice(bytes_of(run));
                at += run.len();
            }
            storage.write_runs(stretches.iter().cloned(), &packed)
        };
        storage.guarded(self.span.clone(), Direction::Write, false, write)
    }

    /// Reads the whole span.
    pub fn read(&mut self, storage: &Storage) -> Result<()> {
        let read = || storage.read(self.span.start, &mut self.copy);
        let len = storage.guarded(self.span.clone(), Direction::Read, false, read);
        // The memory held other data before, which is not for the other ranks to see.
        self.copy[*len.as_ref().unwrap_or(&0)..].fill(0);
        len.map(drop)
    }
}
