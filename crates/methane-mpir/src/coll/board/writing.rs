//! Writing this rank's note.

use std::ops::Range;

use methane_datatype::Buffer;
use methane_device::{Mark, cache};
use methane_hw::streaming::Transit;

use super::layout::{INLINE, Label, Offset, SLOT, SLOTS, to};
use super::streaming::Handover;
use super::{Board, LONGEST, OwnNote};
use crate::coll::Team;
use crate::coll::blocks::Sources;

/// Up to this length, equal blocks are quicker to copy all at once, with the writer's own.
const SHORT: usize = 4 << 10;

/// Longer data for one reader goes as a message, which is copied only once.
const LONGEST_FOR_ONE: usize = 512 << 10;

/// A rank may write the notes of two calls in one turn, so it prepares the slot after those.
const PREPARED: u64 = 2;

impl Board {
    /// Makes a send this rank's note, to one rank or to all. If not, it must go as messages.
    #[inline(never)]
    pub fn write(
        &mut self,
        team: &Team<'_>,
        reader: Option<usize>,
        data: &Buffer<'_>,
        mark: Mark,
    ) -> bool {
        let (to, len) = (reader.map_or(to::ALL, |rank| rank as u8), data.len());
        if reader.is_some() && len > LONGEST_FOR_ONE {
            self.settle(team);
        }
        if usize::from(to) == self.rank {
            return false;
        }
        let readers = reader.map_or(u64::MAX, |rank| 1 << rank);
        let handover = self.handover(readers, std::slice::from_ref(data), len);
        self.write_with(team, (to, len), len, (mark, handover.transit), |room| {
            handover.pack(readers, *data, 0, room);
        })
    }

    /// The same, with a block for each of the other ranks.
    #[inline(never)]
    pub fn write_each(&mut self, team: &Team<'_>, blocks: &Sources<'_>, mark: Mark) -> bool {
        match *blocks {
            Sources::Equal(whole, _) => self.write_equal(team, whole, 0..blocks.of(0).len(), mark),
            Sources::Listed(blocks) => self.write_listed(team, blocks, mark),
        }
    }

    /// The same, with some bytes of each of equal blocks of the caller's own data.
    pub fn write_pieces(
        &mut self,
        team: &Team<'_>,
        whole: Buffer<'_>,
        piece: Range<usize>,
    ) -> bool {
        self.write_equal(team, whole, piece, 0)
    }

    #[inline(always)]
    fn write_equal(
        &mut self,
        team: &Team<'_>,
        whole: Buffer<'_>,
        piece: Range<usize>,
        mark: Mark,
    ) -> bool {
        let (rank, ranks, len) = (self.rank, self.memory.ranks(), piece.len());
        let handover = self.handover(u64::MAX, &[whole], len);
        let marks = (mark, handover.transit);
        self.write_with(team, (to::EQUAL, len), ranks * len, marks, |room| {
            if room.len() < whole.len() || handover.streamed != 0 {
                for to in (0..ranks).filter(|&to| to != rank) {
                    let offset = whole.len() / ranks * to + piece.start;
                    handover.pack(1 << to, whole, offset, &mut room[to * len..][..len]);
                }
            } else if room.len() <= SHORT {
                whole.pack(0, room);
            } else {
                whole.pack(0, &mut room[..rank * len]);
                whole.pack((rank + 1) * len, &mut room[(rank + 1) * len..]);
            }
        })
    }

    #[inline(always)]
    fn write_listed(&mut self, team: &Team<'_>, blocks: &[Buffer<'_>], mark: Mark) -> bool {
        let (rank, ranks) = (self.rank, blocks.len());
        let (below, above) = (&blocks[..rank], &blocks[rank + 1..]);
        let len_of = |blocks: &[Buffer<'_>]| -> usize {
            blocks.iter().map(|block| block.len().min(LONGEST)).sum()
        };
        let (table, data) = (
            (ranks + 1) * size_of::<Offset>(),
            len_of(below) + len_of(above),
        );
        let handover = self.handover(u64::MAX, blocks, data / (ranks - 1));
        let marks = (mark, handover.transit);
        self.write_with(team, (to::EACH, 0), table + data, marks, |room| {
            let (offsets, room) = room.split_at_mut(table);
            let (first, second) = offsets.as_chunks_mut().0.split_at_mut(rank + 1);
            let middle = pack_in_runs(below, first, table, room, handover);
            let handover = handover.after(rank);
            pack_in_runs(above, second, table + middle, &mut room[middle..], handover);
        })
    }

    /// Has `fill` write `len` bytes, and labels them with whom they are for and each one's length.
    #[inline(always)]
    pub(super) fn write_with(
        &mut self,
        team: &Team<'_>,
        (to, part): (u8, usize),
        len: usize,
        (mark, transit): (Mark, Transit),
        fill: impl FnOnce(&mut [u8]),
    ) -> bool {
        let sheet = self.memory.sheet(self.call);
        let start = match len {
            _ if self.own_note != OwnNote::Unwritten => None,
            ..=INLINE => Some(sheet.inline(self.rank)),
            _ => self.take_room(team, len),
        };
        let Some((start, room)) = start.and_then(|at| Some((at, sheet.bytes(at as usize, len)?)))
        else {
            self.settle(team);
            return false;
        };
        // SAFETY: it is mapped, and every rank has finished the last call that named these bytes.
        fill(unsafe { &mut *room });
        self.publish(Label {
            tag: team.tag,
            len: part as u32,
            to,
            mark,
            start,
            covers: 0,
            transit,
        });
        if start == self.memory.slot(self.rank, self.call) {
            let next = self.memory.slot(self.rank, self.call + PREPARED);
            self.prepare_room(next as usize, len);
        }
        true
    }

    /// Gets some lines from the other caches in good time, for a later call like this one.
    #[inline(never)]
    pub(super) fn prepare_room(&self, start: usize, len: usize) {
        if let Some(room) = self.memory.sheet(self.call).bytes(start, len) {
            for at in (0..len).step_by(cache::LINE) {
                cache::prepare_write(room.cast::<u8>().wrapping_add(at));
            }
        }
    }

    /// Where data that is too long for the note itself may go. Slots pay only for a rank that
    /// writes in call after call. For others they would be ever more pages to fault in.
    #[inline(never)]
    fn take_room(&mut self, team: &Team<'_>, len: usize) -> Option<u32> {
        let latest = std::mem::replace(&mut self.latest_write, self.call);
        if len <= SLOT && self.call <= latest + PREPARED {
            if self.call >= self.finished + SLOTS {
                self.count_finished();
            }
            if self.call < self.finished + SLOTS {
                return Some(self.memory.slot(self.rank, self.call));
            }
        }
        self.take_space(team, len)
    }

    #[inline(always)]
    pub(super) fn take_space(&mut self, team: &Team<'_>, len: usize) -> Option<u32> {
        let start =
            (self.space.take_rest(self.call, len)).or_else(|| self.take_granules(team, len));
        Some(self.memory.space(self.rank) + start?)
    }

    #[inline(always)]
    fn take_granules(&mut self, team: &Team<'_>, len: usize) -> Option<u32> {
        (len <= LONGEST).then_some(())?;
        self.space.free_before(self.finished);
        if self
            .space
            .oldest()
            .is_some_and(|oldest| oldest + 1 < self.call)
        {
            self.count_finished();
        }
        loop {
            self.space.free_before(self.finished);
            if let Some(start) = self.space.take(self.call, len) {
                return Some(start);
            }
            self.await_finish(team, self.space.oldest()?)
                .then_some(())?;
        }
    }

    #[inline(always)]
    pub(super) fn publish(&mut self, label: Label) {
        let note = self.memory.note(self.rank, self.call);
        // SAFETY: every rank has finished the last call that had this note.
        unsafe { *note.label.get() = label };
        note.stamp(self.call, false);
        // Nobody polls that far ahead, so its line can be had from the other caches in good time.
        cache::prepare_write(self.memory.note(self.rank, self.call + 3));
        self.own_note = OwnNote::Unannounced;
    }

    /// Lets the others know that all else from this rank comes as messages.
    #[inline(always)]
    pub(super) fn settle(&mut self, team: &Team<'_>) {
        if self.own_note == OwnNote::Unwritten {
            self.publish(Label {
                tag: team.tag,
                len: 0,
                to: to::NOBODY,
                mark: 0,
                start: 0,
                covers: 0,
                transit: Transit::default(),
            });
        }
        self.announce(team);
    }
}

/// Packs blocks end to end, notes where each starts and the last ends, counting from `first`, and
/// gives their length. Those that follow each other in memory are copied as one, since a long copy
/// need not first fetch the lines that it overwrites.
#[inline(always)]
fn pack_in_runs(
    blocks: &[Buffer<'_>],
    offsets: &mut [[u8; size_of::<Offset>()]],
    first: usize,
    room: &mut [u8],
    handover: Handover,
) -> usize {
    let (mut run, mut reader, mut end) = (Buffer::empty(), 1, 0);
    for (to, (block, offset)) in blocks.iter().zip(&mut *offsets).enumerate() {
        *offset = ((first + end) as Offset).to_ne_bytes();
        let is_alike = (handover.streamed & reader == 0) == (handover.streamed & 1 << to == 0);
        run = joined(run, *block).filter(|_| is_alike).unwrap_or_else(|| {
            handover.pack(reader, run, 0, &mut room[end - run.len()..end]);
            reader = 1 << to;
            *block
        });
        end += block.len();
    }
    handover.pack(reader, run, 0, &mut room[end - run.len()..end]);
    offsets[blocks.len()] = ((first + end) as Offset).to_ne_bytes();
    end
}

/// Two buffers as one, if the second's elements go on from the first's.
#[inline(always)]
fn joined<'a>(first: Buffer<'a>, second: Buffer<'a>) -> Option<Buffer<'a>> {
    let (count, datatype) = (first.count(), first.datatype());
    (std::ptr::eq(datatype, second.datatype()) && first.slice(count, 0).base() == second.base())
        // SAFETY: its elements are just those of the two.
        .then(|| unsafe { Buffer::new(first.base(), count.wrapping_add(second.count()), datatype) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_packed_in_their_order_however_they_lie() {
        let numbers: Vec<u16> = (0..12).collect();
        let all = Buffer::from_slice(&numbers);
        let bytes = Buffer::from_bytes(bytemuck::cast_slice(&numbers[5..7]));
        let run = [all.slice(0, 2), all.slice(2, 0), all.slice(2, 3)];
        let rest = [bytes, all.slice(9, 3), Buffer::empty(), all.slice(7, 2)];
        let blocks = [&run[..], &rest].concat();
        for streamed in 0..1 << blocks.len() {
            let (mut offsets, mut room) = ([[0; 4]; 8], [0; 24]);
            let transit = Transit(u8::MAX);
            let handover = Handover { transit, streamed };
            assert_eq!(
                pack_in_runs(&blocks, &mut offsets, 100, &mut room, handover),
                24
            );
            assert_eq!(
                offsets.map(Offset::from_ne_bytes),
                [100, 104, 104, 110, 114, 120, 120, 124]
            );
            assert!(blocks.iter().flat_map(Buffer::to_vec).eq(room));
        }
    }
}
