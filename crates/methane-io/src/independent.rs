//! One rank's transfer, made with its own system calls.
//!
//! A read of short runs fetches the holes between them too. A write never does the like, since
//! putting holes back could undo another rank's write.

use std::ops::Range;

use methane_mpir::Result;

use crate::Data;
use crate::access::Transfer;
use crate::comb::Comb;
use crate::memory::{Bytes, Incoming, Outgoing};

/// How much of a buffer with holes is packed at a time.
const STAGE: usize = 4 << 20;
/// How much of the file is fetched at a time for short runs. It stays in a core's cache.
const SIEVE: usize = 256 << 10;
/// The bytes that can be copied in the time that a system call takes.
pub const CALL_COST: usize = 8 << 10;

impl Transfer<'_> {
    /// Makes the transfer, and gives its length.
    pub fn alone(&self) -> Result<usize> {
        let (span, direction) = (self.layout.span(&self.positions), self.data.direction());
        self.storage
            .guarded(span, direction, self.atomic, || self.in_stages())
    }

    /// The part of the packed memory that holds `positions`.
    pub fn part(&self, positions: &Range<usize>) -> Range<usize> {
        positions.start - self.positions.start..positions.end - self.positions.start
    }

    fn in_stages(&self) -> Result<usize> {
        let (step, mut moved) = (self.stage(), 0);
        for start in self.positions.clone().step_by(step) {
            let positions = start..self.positions.end.min(start.saturating_add(step));
            let (part, wanted) = (self.part(&positions), positions.len());
            let len = match self.data {
                Data::Write(data) => self.write(positions, Outgoing::new(data, part)?.bytes())?,
                Data::Read(room) => {
                    let mut incoming = Incoming::new(room, part)?;
                    let len = self.read(positions, incoming.bytes())?;
                    incoming.deliver(len);
                    len
                }
            };
            moved += len;
            if len < wanted {
                break;
            }
        }
        Ok(moved)
    }

    fn stage(&self) -> usize {
        match self.data.buffer().contiguous() {
            Some(_) => usize::MAX,
            None => STAGE,
        }
    }

    fn write(&self, positions: Range<usize>, bytes: &[u8]) -> Result<usize> {
        let runs = self.layout.combs(positions).flat_map(Comb::teeth);
        self.storage.write_runs(runs, bytes).and(Ok(bytes.len()))
    }

    fn read(&self, positions: Range<usize>, room: &mut [u8]) -> Result<usize> {
        if !self.layout.ascends() || self.layout.grain() >= CALL_COST {
            return self.read_runs(positions, room);
        }
        let mut done = 0;
        while done < room.len() {
            let rest = positions.start + done..positions.end;
            let limit = self.layout.offset(rest.start) + SIEVE;
            let piece = rest.start..self.layout.position(limit, &rest);
            let len = self.sieve(piece.clone(), &mut room[done..][..piece.len()])?;
            done += len;
            if len < piece.len() {
                break;
            }
        }
        Ok(done)
    }

    fn read_runs(&self, positions: Range<usize>, room: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        for run in self.layout.combs(positions).flat_map(Comb::teeth) {
            let len = self
                .storage
                .read(run.start, &mut room[done..][..run.len()])?;
            done += len;
            if len < run.len() {
                break;
            }
        }
        Ok(done)
    }

    /// Reads the span of `positions` in one call and picks them out, unless they are too sparse.
    fn sieve(&self, positions: Range<usize>, room: &mut [u8]) -> Result<usize> {
        let (span, mut runs) = (self.layout.span(&positions), 0);
        let is_dense = self.layout.combs(positions.clone()).any(|comb| {
            runs += comb.count;
            (runs - 1) * CALL_COST > span.len()
        });
        if !is_dense {
            return self.read_runs(positions, room);
        }
        let mut copy = Bytes::mirroring(&span)?;
        let end = span.start + self.storage.read(span.start, &mut copy)?;
        let len = self.layout.position(end, &positions) - positions.start;
        self.layout.pick(&copy, positions.start, &mut room[..len]);
        Ok(len)
    }
}
