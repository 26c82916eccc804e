//! Where the bytes of a view lie. A *position* counts the bytes that the view shows, and an
//! *offset* counts those of the file.

use std::ops::Range;

use methane_datatype::{Buffer, Datatype};
use methane_mpir::{Result, ensure, error};

use crate::comb::Comb;

/// The largest size of a file.
pub const LIMIT: usize = i64::MAX as usize;

/// A filetype, laid end to end from a displacement.
#[derive(Debug)]
pub struct Layout {
    displacement: usize,
    filetype: Datatype,
    /// The first tile's runs, each with the position of its first byte.
    tile: Vec<(usize, Comb)>,
    size: usize,
    extent: usize,
    /// The offset after the highest byte of the first tile.
    reach: usize,
    grain: usize,
    ascends: bool,
}

impl Layout {
    pub fn new(displacement: usize, filetype: &Datatype) -> Result<Self> {
        let (size, extent) = (filetype.size(), filetype.extent());
        ensure!(extent >= 0, Type, "the filetype's extent is {extent}");
        let mut tile: Vec<(usize, Comb)> = Vec::new();
        let (mut position, mut reach, mut runs, mut ascends) = (0, 0, 0, true);
        for (place, len) in filetype.runs(1, 0) {
            let at = displacement
                .checked_add_signed(place)
                .filter(|&at| at <= LIMIT);
            let at = at.ok_or_else(|| {
                error!(
                    Type,
                    "the filetype has data at {place} from the displacement {displacement}"
                )
            })?;
            if !tile
                .last_mut()
                .is_some_and(|(_, last)| last.extend(at, len))
            {
                tile.push((position, Comb::run(at, len)));
            }
            ascends &= at >= reach;
            (position, reach, runs) = (position + len, reach.max(at + len), runs + 1);
        }
        let extent = extent as usize;
        let layout = Self {
            displacement,
            filetype: filetype.clone(),
            ascends: ascends
                && tile
                    .first()
                    .is_none_or(|(_, first)| first.at + extent >= reach),
            grain: if runs == 1 && size == extent {
                usize::MAX
            } else {
                size / runs.max(1)
            },
            tile,
            size,
            extent,
            reach,
        };
        Ok(layout.with_least_tile())
    }

    /// Makes one tooth the tile, if the teeth of one tile run on into the next.
    fn with_least_tile(mut self) -> Self {
        if let [(_, comb)] = &mut self.tile[..]
            && comb.count.checked_mul(comb.stride) == Some(self.extent)
        {
            (self.size, self.extent, self.reach) = (comb.len, comb.stride, comb.at + comb.len);
            comb.count = 1;
        }
        self
    }

    /// Whether it shows nothing.
    pub fn is_empty(&self) -> bool {
        self.size == 0
    }

    /// Whether offsets rise with positions, as they do unless the filetype overlaps itself.
    pub fn ascends(&self) -> bool {
        self.ascends
    }

    /// The mean length of a run.
    pub fn grain(&self) -> usize {
        self.grain
    }

    /// The positions of `len` bytes from `start`, if they lie within the largest file.
    pub fn positions(&self, start: usize, len: usize) -> Result<Range<usize>> {
        if self.is_empty() {
            return Ok(0..0);
        }
        let fits = |&end: &usize| {
            let tiles = (end.saturating_sub(1) / self.size).saturating_mul(self.extent);
            end <= LIMIT && tiles.saturating_add(self.reach) <= LIMIT
        };
        let end = start.checked_add(len).filter(fits).ok_or_else(|| {
            error!(
                Arg,
                "{len} bytes from byte {start} of the view lie beyond any file"
            )
        })?;
        Ok(start..end)
    }

    /// The offset of the byte at `position`, in a layout that is not empty. It saturates.
    pub fn offset(&self, position: usize) -> usize {
        self.first_comb(position, 1).at
    }

    /// Offsets between which all of `positions` lie.
    pub fn span(&self, positions: &Range<usize>) -> Range<usize> {
        match positions {
            _ if positions.is_empty() => 0..0,
            _ if !self.ascends => 0..LIMIT,
            Range { start, end } => self.offset(*start)..self.offset(end - 1) + 1,
        }
    }

    /// The first of `positions` that lies at or after `offset`, or else their end.
    pub fn position(&self, offset: usize, positions: &Range<usize>) -> usize {
        if self.is_empty() {
            return positions.end;
        }
        let beyond = (offset + 1).saturating_sub(self.reach);
        let tiles = beyond.div_ceil(self.extent.max(1));
        let within = offset.saturating_sub(tiles * self.extent);
        let passed = self.tile.partition_point(|(_, comb)| comb.end() <= within);
        let in_tile = self.tile.get(passed).map_or(self.size, |(start, comb)| {
            let distance = within.saturating_sub(comb.at);
            start + distance / comb.stride * comb.len + comb.len.min(distance % comb.stride)
        });
        let position = tiles.saturating_mul(self.size).saturating_add(in_tile);
        position.clamp(positions.start, positions.end)
    }

    /// Fills `room` with the bytes from the position `first` on, out of a `copy` of the file that
    /// starts with that byte. The layout ascends.
    pub fn pick(&self, copy: &[u8], first: usize, room: &mut [u8]) {
        let span = self.span(&(first..first + room.len()));
        assert!(span.len() <= copy.len());
        let (size, extent) = (self.filetype.size(), self.filetype.extent() as usize);
        let origin = self.displacement + first / size * extent;
        let base = copy.as_ptr().wrapping_add(origin).wrapping_sub(span.start);
        let (skipped, count) = (first % size, (first % size + room.len()).div_ceil(size));
        // SAFETY: the only bytes that are read lie in the span, which the copy holds.
        unsafe { Buffer::new(base, count, &self.filetype) }.pack(skipped, room);
    }

    /// Where `positions` lie, in their order.
    pub fn combs(&self, mut positions: Range<usize>) -> impl Iterator<Item = Comb> {
        std::iter::from_fn(move || {
            let comb = (!positions.is_empty())
                .then(|| self.first_comb(positions.start, positions.len()))?;
            positions.start += comb.bytes();
            Some(comb)
        })
    }

    /// The longest comb that starts at `position` and has at most `limit` bytes.
    fn first_comb(&self, position: usize, limit: usize) -> Comb {
        let (tile, within) = (position / self.size, position % self.size);
        let (start, mut comb) =
            self.tile[self.tile.partition_point(|&(start, _)| start <= within) - 1];
        let (tooth, skipped) = ((within - start) / comb.len, (within - start) % comb.len);
        let at = comb.at + tooth * comb.stride + skipped;
        let at = at.saturating_add(tile.saturating_mul(self.extent));
        if comb.len == self.size {
            if self.size == self.extent {
                return Comb::run(at, limit);
            }
            (comb.stride, comb.count) = (self.extent, usize::MAX);
        }
        if skipped > 0 || limit < comb.len {
            return Comb::run(at, limit.min(comb.len - skipped));
        }
        let count = (comb.count - tooth).min(limit / comb.len);
        Comb { at, count, ..comb }
    }
}
