//! Runs in no pattern, as indexed types and structs give.

use std::sync::OnceLock;

use super::strided::copy_each;
use super::window::Windows;
use super::{Transfer, direct, seek};

pub(super) struct List {
    displacements: Vec<isize>,
    lengths: Lengths,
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
            let ends = runs.iter().scan(0, |end, run| {
                *end += run.1;
                Some(*end)
            });
            Lengths::Starts(std::iter::once(0).chain(ends).collect())
        };
        let displacements = runs.iter().map(|run| run.0.wrapping_sub(origin)).collect();
        Self {
            displacements,
            lengths,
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
            // Unequal lengths cost the plain loop a mispredicted branch for each run.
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
            let mut index = self.seek(transfer.offset);
            if let Lengths::Equal(len) = self.lengths {
                self.step::<PACK>(index, &mut transfer);
                let whole = &self.displacements[index + 1..][..transfer.len / len];
                let Transfer { memory, packed, .. } =
                    transfer.take(0, transfer.offset + whole.len() * len);
                copy_each(whole.len(), len, |index| {
                    direct::<PACK, _>(
                        memory.wrapping_offset(whole[index]),
                        packed.add(index * len),
                    )
                });
                index += 1 + whole.len();
            }
            while transfer.len > 0 {
                self.step::<PACK>(index, &mut transfer);
                index += 1;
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
