//! Two-phase collective buffering. In each round the ranks tell the aggregators, as combs, which
//! bytes of their windows they want. An aggregator turns each rank's combs into a datatype, so
//! messages are unpacked straight into its copy of the window, or packed straight from it.
//!
//! It writes only the bytes that it was sent, and never reads a hole to write it back.
//!
//! A round costs three all-to-alls, of which only the first has a block for every pair of ranks.
//! Rounds in which no rank has a byte are skipped.

use std::ops::Range;

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::Result;
use methane_mpir::coll::{Alltoallv, Team};

use super::plan::Plan;
use super::window::{Wants, Window};
use crate::Data;
use crate::access::Transfer;
use crate::comb::Comb;
use crate::memory::{Bytes, Incoming, Outgoing};

/// The offset of the next byte of a rank that has no more.
const FINISHED: usize = usize::MAX;

/// How much of a window is put together at a time on a local file system. It stays in a core's cache.
const PIECE: usize = 256 << 10;

pub struct TwoPhase<'a> {
    team: Team<'a>,
    plan: Plan<'a>,
    transfer: &'a Transfer<'a>,
    /// The positions that are still to be moved.
    rest: Range<usize>,
    /// The first refusal by the file system. The rounds go on, since the others do not know of it.
    stored: Result<()>,
}

/// What this rank wants of one aggregator in a round.
#[derive(Clone, Default)]
struct Share {
    /// Where the bytes are among all of this rank's in the round.
    bytes: Range<usize>,
    combs: Vec<Comb>,
}

impl<'a> TwoPhase<'a> {
    pub fn new(team: Team<'a>, plan: Plan<'a>, transfer: &'a Transfer<'a>) -> Self {
        Self {
            team,
            plan,
            transfer,
            rest: transfer.positions.clone(),
            stored: Ok(()),
        }
    }

    /// The outer error is a failed exchange, and the inner one is the file system's.
    pub async fn run(mut self) -> Result<Result<()>> {
        let mut next = self.plan.span.start;
        while next != FINISHED {
            let first = self.rest.start;
            let shares = self.take_shares(self.plan.end_of_round(next));
            let part = self.transfer.part(&(first..self.rest.start));
            let wants;
            (wants, next) = self.ask(&shares).await?;
            match self.transfer.data {
                Data::Write(data) => {
                    self.write(Outgoing::new(data, part)?, &shares, wants)
                        .await?
                }
                Data::Read(room) => {
                    self.read(Incoming::new(room, part)?, &shares, wants)
                        .await?
                }
            }
        }
        Ok(self.stored)
    }

    fn next_offset(&self) -> usize {
        if self.rest.is_empty() {
            FINISHED
        } else {
            self.transfer.layout.offset(self.rest.start)
        }
    }

    /// Deals out this rank's bytes before the offset `end`, by the rank that aggregates them.
    fn take_shares(&mut self, end: usize) -> Vec<Share> {
        let (layout, first) = (self.transfer.layout, self.rest.start);
        let mut shares = vec![Share::default(); self.team.size()];
        while self.next_offset() < end {
            let (rank, limit) = self.plan.window_of(self.next_offset());
            let positions = self.rest.start..layout.position(limit, &self.rest);
            self.rest.start = positions.end;
            shares[rank] = Share {
                bytes: positions.start - first..positions.end - first,
                combs: layout.combs(positions).collect(),
            };
        }
        shares
    }

    /// Exchanges the combs. It also gives the lowest offset that is left to any rank.
    async fn ask(&self, shares: &[Share]) -> Result<(Wants, usize)> {
        let next = self.next_offset();
        let told: Vec<_> = shares
            .iter()
            .map(|share| [share.combs.len(), next])
            .collect();
        let mut heard = told.clone();
        let (data, room) = (
            Buffer::from_slice(told.as_flattened()),
            BufferMut::from_slice(heard.as_flattened_mut()),
        );
        self.team.alltoall(Some(data), room).await?;

        let mut wants: Vec<_> = heard
            .iter()
            .map(|&[count, _]| vec![Comb::run(0, 0); count])
            .collect();
        let data = shares
            .iter()
            .map(|share| Buffer::from_bytes(bytemuck::cast_slice(&share.combs)));
        let rooms = wants
            .iter_mut()
            .map(|combs| BufferMut::from_bytes(bytemuck::cast_slice_mut(combs)));
        self.exchange(data.collect(), rooms.collect()).await?;
        let next = heard
            .iter()
            .map(|&[_, next]| next)
            .fold(FINISHED, usize::min);
        Ok((Wants(wants), next))
    }

    async fn write(&mut self, mine: Outgoing<'_>, shares: &[Share], wants: Wants) -> Result<()> {
        let data = shares
            .iter()
            .map(|share| &mine.bytes()[share.bytes.clone()]);
        let (storage, span) = (self.transfer.storage, wants.span());
        let len: usize = wants.lens().sum();
        if len == span.len() {
            storage.reserve(&span);
        }
        let takes_turns = storage.system.is_local() && self.plan.aggregators.len() > 1;
        // Ranks that write the same bytes could send many times what a window holds.
        if takes_turns && (PIECE..=span.len()).contains(&len) {
            return self.write_in_pieces(data.collect(), wants).await;
        }
        let mut window = Window::new(&wants)?;
        self.exchange(data.map(Buffer::from_bytes).collect(), window.blocks()?)
            .await?;
        self.store(&window);
        Ok(())
    }

    /// A kernel writes to a file for one process at a time. So the bytes are taken as they come,
    /// and an aggregator puts its next piece together while another is writing.
    async fn write_in_pieces(&mut self, mut data: Vec<&[u8]>, wants: Wants) -> Result<()> {
        let me = self.team.rank();
        let own = std::mem::take(&mut data[me]);
        let mut heap = Bytes::new(wants.lens().sum::<usize>() - own.len())?;
        let mut rest = &mut heap[..];
        let mut parts = Vec::new();
        for (rank, len) in wants.lens().enumerate() {
            let len = if rank == me { 0 } else { len };
            parts.extend(rest.split_off_mut(..len));
        }
        let rooms = parts.iter_mut().map(|part| BufferMut::from_bytes(part));
        let data = data.into_iter().map(Buffer::from_bytes);
        self.exchange(data.collect(), rooms.collect()).await?;

        let mut parts: Vec<&[u8]> = parts.into_iter().map(|part| &*part).collect();
        parts[me] = own;
        let span = wants.span();
        for start in (span.start / PIECE..span.end.div_ceil(PIECE)).map(|index| index * PIECE) {
            let mut piece = Window::new(&wants.within(start..start + PIECE))?;
            piece.fill(&mut parts)?;
            self.store(&piece);
        }
        Ok(())
    }

    fn store(&mut self, window: &Window) {
        if self.stored.is_ok() {
            self.stored = window.write(self.transfer.storage);
        }
    }

    async fn read(&mut self, mut mine: Incoming<'_>, shares: &[Share], wants: Wants) -> Result<()> {
        let mut window = Window::new(&wants)?;
        let read = window.read(self.transfer.storage);
        if self.stored.is_ok() {
            self.stored = read;
        }

        let all = BufferMut::from_bytes(mine.bytes());
        let rooms = shares
            .iter()
            .map(|share| all.slice(share.bytes.start, share.bytes.len()));
        let data = window.blocks()?.iter().map(BufferMut::as_buffer).collect();
        self.exchange(data, rooms.collect()).await?;
        let len = all.len();
        mine.deliver(len);
        Ok(())
    }

    async fn exchange(&self, data: Vec<Buffer<'_>>, rooms: Vec<BufferMut<'_>>) -> Result<()> {
        self.team
            .run(Alltoallv {
                data: Some(&data),
                result: &rooms,
            })
            .await
    }
}
