//! Runs in no pattern, as indexed types and structs give.

use std::ops::Range;
use std::sync::OnceLock;

use super::strided::{copy_each, copy_uneven};
use super::window::Windows;
use super::{Transfer, direct, seek};

pub(super) struct List {
    displacements: Vec<isize>,
    lengths: Lengths,
    shortest: usize,
    /// Made on the first transfer, since many types are only ever parts of others, or file views.
    windows: OnceLock<Option<Windows>>,
}

enum Lengths {
    /// All runs have this length.
    Equal(usize),
    /// The packed offset of each run, and then the size.
    Starts(Vec<usize>),
}

impl List {
    /// The list of at least one run, with displacements from `origin`.
    pub(super) fn new(runs: &[(isize, usize)], origin: isize) -> Self {
        let lengths = if runs.iter().all(|run| run.1 == runs[0].1) {
            Lengths::Equal(runs[0].1)
        } else {
            let mut end = 0;
            let ends = runs.iter().map(|run| {
                end += run.1;
                end
            });
            Lengths::Starts(std::iter::once(0).chain(ends).collect())
        };
        let displacements = runs.iter().map(|run| run.0.wrapping_sub(origin)).collect();
        Self {
            displacements,
            lengths,
            shortest: runs.iter().map(|run| run.1).min().unwrap_or(0),
            windows: OnceLock::new(),
        }
    }

    pub(super) fn size(&self) -> usize {
        self.start(self.displacements.len())
    }

    /// The packed offset of a run.
    pub(super) fn start(&self, index: usize) -> usize {
        match &self.lengths {
            Lengths::Equal(len) => index * len,
            Lengths::Starts(starts) => starts[index],
        }
    }

    /// The index of the run that holds a packed byte.
    pub(super) fn seek(&self, offset: usize) -> usize {
        match &self.lengths {
            Lengths::Equal(len) => offset / len,
            Lengths::Starts(starts) => seek(starts, offset),
        }
    }

    pub(super) fn get(&self, index: usize) -> Option<(isize, usize)> {
        Some((
            *self.displacements.get(index)?,
            self.start(index + 1) - self.start(index),
        ))
    }

    fn windows(&self) -> Option<&Windows> {
        let choose = || {
            let windows = Windows::new(&mut (0..).map_while(|index| self.get(index)))?;
            // Unequal lengths cost the plain loop several moves for each run.
            let unequal = matches!(self.lengths, Lengths::Starts(_));
            (unequal || windows.beat(self.displacements.len())).then_some(windows)
        };
        self.windows.get_or_init(choose).as_ref()
    }

    /// # Safety
    /// See [`Transfer`].
    pub(super) unsafe fn transfer<const PACK: bool>(&self, mut transfer: Transfer) {
        // SAFETY: the windows and the runs each cover the packed form.
        unsafe {
            if let Some(windows) = self.windows() {
                return windows.transfer::<PACK>(transfer);
            }
            let first = self.seek(transfer.offset);
            self.step::<PACK>(first, &mut transfer);
            if transfer.len == 0 {
                return;
            }
            let last = self.seek(transfer.offset + transfer.len - 1);
            self.whole::<PACK>(first + 1..last, transfer.take(0, self.start(last)));
            self.step::<PACK>(last, &mut transfer);
        }
    }

    /// Does a transfer that is just these runs.
    #[inline(always)]
    unsafe fn whole<const PACK: bool>(&self, runs: Range<usize>, transfer: Transfer) {
        let displacements = &self.displacements[runs.clone()];
        let places = |displacement: isize, distance: usize| {
            let memory = transfer.memory.wrapping_offset(displacement);
            direct::<PACK, _>(memory, transfer.packed.wrapping_add(distance))
        };
        // SAFETY: each place is that of a run of the transfer.
        unsafe {
            match &self.lengths {
                &Lengths::Equal(len) => copy_each(runs.len(), len, |index| {
                    places(displacements[index], index * len)
                }),
                Lengths::Starts(starts) => {
                    let runs = displacements.iter().zip(starts[runs.start..].windows(2));
                    let runs = runs.map(|(&displacement, edges)| {
                        let distance = edges[0] - transfer.offset;
                        (places(displacement, distance), edges[1] - edges[0])
                    });
                    copy_uneven(self.shortest, runs);
                }
            }
        }
    }

    /// Does the front of a transfer, which starts in run `index`.
    #[inline(always)]
    unsafe fn step<const PACK: bool>(&self, index: usize, transfer: &mut Transfer) {
        let front = transfer.take(self.start(index), self.start(index + 1));
        // SAFETY: the front lies within the run.
        unsafe { front.shifted(self.displacements[index]).run::<PACK>() }
    }
}
