//! The latest collectives that a rank has started on a communicator, for explaining a mismatch.

use std::sync::atomic::{AtomicU64, Ordering};

use methane_pmi::testimony::Collective;

use super::*;

const KEPT: usize = 4;
const NO_ROOT: u32 = u32::MAX;

/// What every rank has to agree on in a collective call, besides the sizes of its data.
pub trait Signature {
    /// Tells it from every other kind of collective. Zero is for the steps of larger calls.
    const KIND: u8;

    /// Its root, if it has one.
    #[inline(always)]
    fn root(&self) -> Option<Root> {
        None
    }
}

macro_rules! signatures {
    ($($call:ident $(<$life:lifetime>)? $(by $root:ident)?,)*) => {
        enum Kind { $($call),* }

        const NAMES: &[&str] = &[$(stringify!($call)),*];

        $(impl Signature for $call $(<$life>)? {
            const KIND: u8 = Kind::$call as u8 + 1;

            $(#[inline(always)]
            fn root(&self) -> Option<Root> {
                Some(self.$root)
            })?
        })*
    };
}

signatures! {
    Allgather<'_>,
    Allgatherv<'_>,
    Allreduce<'_>,
    Alltoall<'_>,
    Alltoallv<'_>,
    Barrier,
    Bcast<'_> by root,
    Exscan<'_>,
    Gather<'_> by root,
    Gatherv<'_> by root,
    NeighborAllgather<'_>,
    NeighborAlltoall<'_>,
    Reduce<'_> by root,
    ReduceScatter<'_>,
    ReduceScatterBlock<'_>,
    Scan<'_>,
    Scatter<'_> by root,
    Scatterv<'_> by root,
}

#[derive(Default)]
pub(crate) struct History {
    /// One word for each call: 24 bits of its sequence number, 8 of its kind and 32 of its root.
    calls: [AtomicU64; KEPT],
    /// How many nonblocking calls there have been, and the sequence numbers of the latest.
    nonblocking: AtomicU64,
    nonblocking_sequences: [AtomicU64; KEPT],
}

impl History {
    #[inline(always)]
    pub(super) fn note<C: Signature>(&self, sequence: u64, call: &C) {
        let root = match call.root() {
            Some(Root::Rank(rank)) => rank as u32,
            _ => NO_ROOT,
        };
        let word = sequence << 40 | u64::from(C::KIND) << 32 | u64::from(root);
        self.calls[sequence as usize % KEPT].store(word, Ordering::Relaxed);
    }

    /// As [`note`](Self::note). Returns the call's number among the nonblocking ones.
    #[inline(always)]
    pub(super) fn note_nonblocking(&self, sequence: u64, call: &impl Signature) -> u64 {
        self.note(sequence, call);
        let number = self.nonblocking();
        self.nonblocking_sequences[number as usize % KEPT].store(sequence, Ordering::Relaxed);
        self.nonblocking.store(number + 1, Ordering::Relaxed);
        number
    }

    #[inline(always)]
    pub(super) fn nonblocking(&self) -> u64 {
        self.nonblocking.load(Ordering::Relaxed)
    }

    /// Nonblocking calls that are no longer remembered are taken to have been made in a row.
    pub(super) fn sequence_of_nonblocking(&self, number: u64) -> u64 {
        let known = number.max(self.nonblocking().saturating_sub(KEPT as u64));
        let sequence = self.nonblocking_sequences[known as usize % KEPT].load(Ordering::Relaxed);
        sequence.saturating_sub(known - number)
    }

    /// The call with this sequence number, if it is remembered.
    fn recall(&self, sequence: u64) -> Option<(u8, u32)> {
        let word = self.calls[sequence as usize % KEPT].load(Ordering::Relaxed);
        (word != 0 && word >> 40 << 40 == sequence << 40)
            .then_some(((word >> 32) as u8, word as u32))
    }
}

impl crate::Comm {
    /// The last few collectives that this rank has started.
    pub(crate) fn recent_collectives(&self) -> Vec<Collective> {
        let started = self.collectives_started();
        let recent = started.saturating_sub(KEPT as u64)..started;
        recent
            .map(|sequence| self.collective(sequence, 0))
            .collect()
    }

    /// The collective whose messages bear `tag`.
    pub(crate) fn collective_tagged(&self, tag: u32) -> Collective {
        let (sequence, kind) = Ticket(tag).decode(self);
        self.collective(sequence, kind)
    }

    fn collective(&self, sequence: u64, kind: u8) -> Collective {
        let (kind, root) = self.history().recall(sequence).unwrap_or((kind, NO_ROOT));
        let name = NAMES.get(usize::from(kind).wrapping_sub(1));
        Collective {
            number: sequence + 1,
            kind: name.map(|&name| name.to_owned()),
            root: (root != NO_ROOT && !self.is_inter()).then_some(root),
        }
    }
}
