//! Two-phase collective buffering. In each round the ranks tell the aggregators, as combs, which
//! bytes of their windows they want. An aggregator turns each rank's combs into a datatype, so
//! messages are unpacked straight into its copy of the window, or packed straight from it.
//!
//! It writes only the bytes that it was sent, and never reads a hole to write it back.
//!
//! A round costs three all-to-alls, of which only the first has a block for every pair of ranks.
//! Rounds in which no rank has a byte are skipped.

use std::ops::Range;

use methane_datatype::{Buffer, BufferMut, Datatype};
use methane_mpir::Result;
use methane_mpir::coll::{Alltoallv, Team};

use super::plan::Plan;
use crate::access::Transfer;
use crate::comb::{self, Comb};
use crate::memory::{Bytes, Incoming, Outgoing};
use crate::{Data, Direction};

/// The offset of the next byte of a rank that has no more.
const FINISHED: usize = usize::MAX;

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

/// What all the ranks want of this one in a round.
struct Window {
    combs: Vec<Comb>,
    span: Range<usize>,
    copy: Bytes,
    /// For each rank that wants any bytes, the datatype that picks them from the copy.
    pickers: Vec<Option<Datatype>>,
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
            let mut window;
            (window, next) = self.ask(&shares).await?;
            match self.transfer.data {
                Data::Write(data) => {
                    self.write(Outgoing::new(data, part)?, &shares, &mut window)
                        .await?
                }
                Data::Read(room) => {
                    self.read(Incoming::new(room, part)?, &shares, &mut window)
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
    async fn ask(&self, shares: &[Share]) -> Result<(Window, usize)> {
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
        Ok((Window::new(&wants)?, next))
    }

    async fn write(
        &mut self,
        mine: Outgoing<'_>,
        shares: &[Share],
        window: &mut Window,
    ) -> Result<()> {
        let all = Buffer::from_bytes(mine.bytes());
        let data = shares
            .iter()
            .map(|share| all.slice(share.bytes.start, share.bytes.len()));
        self.exchange(data.collect(), window.blocks()?).await?;

        let (storage, origin) = (self.transfer.storage, window.span.start);
        let write = |run: Range<usize>| {
            storage.write(
                run.start,
                &window.copy[run.start - origin..run.end - origin],
            )
        };
        let write_all = || {
            comb::coverage(&window.combs)
                .into_iter()
                .try_for_each(write)
        };
        if self.stored.is_ok() {
            self.stored = storage.guarded(window.span.clone(), Direction::Write, false, write_all);
        }
        Ok(())
    }

    async fn read(
        &mut self,
        mut mine: Incoming<'_>,
        shares: &[Share],
        window: &mut Window,
    ) -> Result<()> {
        let (storage, span) = (self.transfer.storage, window.span.clone());
        let read = || storage.read(span.start, &mut window.copy);
        let len = storage.guarded(span.clone(), Direction::Read, false, read);
        // The memory held other data before, which is not for the other ranks to see.
        window.copy[*len.as_ref().unwrap_or(&0)..].fill(0);
        if self.stored.is_ok() {
            self.stored = len.map(drop);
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

impl Window {
    fn new(wants: &[Vec<Comb>]) -> Result<Self> {
        let combs = wants.concat();
        let start = combs.iter().map(|comb| comb.at).min().unwrap_or(0);
        let end = combs.iter().map(|comb| comb.end()).max().unwrap_or(0);
        let picker = |combs: &Vec<Comb>| {
            (!combs.is_empty())
                .then(|| comb::datatype(combs, start))
                .transpose()
        };
        Ok(Self {
            combs,
            span: start..end,
            copy: Bytes::mirroring(&(start..end))?,
            pickers: wants.iter().map(picker).collect::<Result<_>>()?,
        })
    }

    /// Each rank's bytes of the copy.
    fn blocks(&mut self) -> Result<Vec<BufferMut<'_>>> {
        let whole = BufferMut::from_bytes(&mut self.copy);
        let blocks = self.pickers.iter().map(|picker| match picker {
            Some(picker) => Ok(whole.view(1, picker)?),
            None => Ok(BufferMut::empty()),
        });
        blocks.collect()
    }
}
