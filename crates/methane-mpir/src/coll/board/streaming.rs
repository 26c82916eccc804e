//! Long data for the ranks on other CPUs, which may be quicker to [stream](methane_hw::streaming).

use std::sync::atomic::Ordering::Relaxed;

use methane_datatype::Buffer;
use methane_hw::streaming::Transit;

use super::layout::SLOT;
use super::{Board, LONGEST, OwnNote};

/// Shorter data may go in a slot, whose lines are claimed ahead of the write.
const SHORTEST: usize = SLOT + 1;

/// How the data of one note is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Handover {
    pub transit: Transit,
    /// A bit for each rank whose part is streamed.
    pub streamed: u64,
}

impl Handover {
    /// The same for the ranks above `rank`, counted from the first of them.
    #[inline(always)]
    pub fn after(self, rank: usize) -> Self {
        let streamed = self.streamed >> rank >> 1;
        Self { streamed, ..self }
    }

    /// Packs data for some readers, from `offset` on.
    #[inline(always)]
    pub fn pack(self, readers: u64, data: Buffer<'_>, offset: usize, room: &mut [u8]) {
        match data.as_bytes() {
            Some(bytes) if self.streamed & readers != 0 && !room.is_empty() => {
                self.transit.copy(room, &bytes[offset..][..room.len()]);
            }
            _ => data.pack(offset, room),
        }
    }
}

impl Board {
    /// Chooses how to write about `len` bytes for each of some readers, out of these buffers.
    #[inline(always)]
    pub(super) fn handover(&mut self, readers: u64, data: &[Buffer<'_>], len: usize) -> Handover {
        match (SHORTEST..=LONGEST).contains(&len) && self.own_note == OwnNote::Unwritten {
            true => self.long_handover(readers, data),
            false => Handover::default(),
        }
    }

    #[inline(never)]
    fn long_handover(&mut self, readers: u64, data: &[Buffer<'_>]) -> Handover {
        if data.iter().any(|it| it.contiguous().is_none()) {
            return Handover::default();
        }
        let elsewhere = readers & self.living & !self.mates();
        let transit = match elsewhere {
            0 => Transit::default(),
            _ => self.trials.next(self.memory.gauge()),
        };
        let streamed = if transit.is_streamed() { elsewhere } else { 0 };
        Handover { transit, streamed }
    }

    /// Precedes the use of this rank's part of a note.
    #[inline(always)]
    pub(super) fn inspect(&mut self, from: usize, part: &[u8]) {
        if part.len() >= SHORTEST {
            self.judge(from, part);
        }
    }

    /// Only the first reader in a call judges, since the next on its CPU may find the data there.
    #[inline(never)]
    fn judge(&mut self, from: usize, part: &[u8]) {
        let label = self.memory.sheet(self.call).label(from);
        if let Some(transit) = label.map(|it| it.transit).filter(|it| it.is_timed())
            && self.mates() & 1 << from == 0
            && self.memory.judged().fetch_max(self.call + 1, Relaxed) <= self.call
        {
            self.memory.gauge().judge(transit, part);
        }
    }
}
