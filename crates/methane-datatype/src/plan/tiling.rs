//! Copies of a plan at a constant stride: the loop that most transfers spend their time in.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::strided::{Strided, copy_strided};
use super::window::{WIDTH, Windows};
use super::{Node, Plan, Transfer, direct};

/// Tiles with at most this many runs get a kernel of their own.
const FEW_RUNS: usize = 64;
/// A strided loop of at most this many turns costs more to enter than to run.
const FEW_TURNS: usize = 16;
/// The memory that the loops over fields and rows come back to, which must stay in cache.
const BATCH_BYTES: usize = 4096;
/// To choose a kernel takes about as long as to move so many runs without one. Programs often make a
/// type for one short message.
const RUNS_BEFORE_CHOOSING: usize = if cfg!(test) { 4 } else { 256 };

/// An endless row of tiles. Its user knows where it ends.
pub(crate) struct Tiling {
    pub(super) tile: Plan,
    pub(super) stride: isize,
    kernel: OnceLock<Kernel>,
    /// About how many runs have been moved before that was chosen.
    moved: AtomicUsize,
}

enum Kernel {
    /// The tile is one run.
    Runs,
    /// Vector instructions move this many tiles at a time.
    Windows(Windows, usize),
    /// The tile is a struct: each of its runs is moved for a batch of tiles, as a strided copy.
    Fields(Vec<(isize, usize)>),
    /// Tiles are the interleaved columns of a matrix, whose runs have this length and stride.
    /// Going across first uses all of each cache line.
    Columns(usize, isize),
    /// Each tile has enough to do by itself.
    Tiles,
}

impl Tiling {
    #[inline(always)]
    pub(crate) fn new(tile: Plan, stride: isize) -> Self {
        Self {
            tile,
            stride,
            kernel: OnceLock::new(),
            moved: AtomicUsize::new(0),
        }
    }

    /// The distance to the tile that follows `size` packed bytes.
    pub(super) fn reach(&self, size: usize) -> Option<isize> {
        ((size / self.tile.size) as isize).checked_mul(self.stride)
    }

    /// The kernel for `len` bytes, while none has been chosen.
    #[cold]
    fn first_kernel(&self, len: usize) -> &Kernel {
        let runs = len
            .div_ceil(self.tile.size)
            .saturating_mul(self.tile.run_count);
        let moved = self.moved.load(Relaxed).saturating_add(runs);
        self.moved.store(moved, Relaxed);
        match self.tile.node {
            _ if moved >= RUNS_BEFORE_CHOOSING => self.kernel.get_or_init(|| self.choose()),
            Node::Run => &Kernel::Runs,
            _ => &Kernel::Tiles,
        }
    }

    fn choose(&self) -> Kernel {
        let runs = (self.tile.run_count <= FEW_RUNS).then(|| self.tile.flatten());
        if let Some(windows) = runs.as_ref().and_then(|runs| self.windows(runs)) {
            return windows;
        }
        match &self.tile.node {
            Node::Run => Kernel::Runs,
            Node::Repeat(inner) if inner.tile.run_count == 1 && self.tile.run_count > FEW_TURNS => {
                let interleaved = self.stride.unsigned_abs() <= WIDTH / 4;
                if interleaved {
                    Kernel::Columns(inner.tile.size, inner.stride)
                } else {
                    Kernel::Tiles
                }
            }
            _ => runs.map_or(Kernel::Tiles, Kernel::Fields),
        }
    }

    /// Covers as many tiles as one window can, if that beats copying their runs.
    fn windows(&self, runs: &[(isize, usize)]) -> Option<Kernel> {
        let (first, last) = (runs.first()?, runs.last()?);
        let span = (last.0 - first.0).unsigned_abs() + last.1;
        let tiles = match usize::try_from(self.stride) {
            Ok(stride) if stride >= span => 1 + WIDTH.saturating_sub(span) / stride,
            _ => 1,
        };
        let group = self.tile.repeated(tiles, self.stride).flatten();
        let windows = Windows::new(&mut group.into_iter())?;
        windows
            .beat(tiles * runs.len())
            .then_some(Kernel::Windows(windows, tiles))
    }

    /// # Safety
    /// See [`Transfer`].
    pub(crate) unsafe fn transfer<const PACK: bool>(&self, transfer: Transfer) {
        if transfer.len == 0 {
            return;
        }
        let kernel = (self.kernel.get()).unwrap_or_else(|| self.first_kernel(transfer.len));
        let tiles = if let Kernel::Windows(_, tiles) = kernel {
            *tiles
        } else {
            1
        };
        let (size, stride) = (self.tile.size * tiles, self.stride * tiles as isize);
        if transfer.offset + transfer.len <= size {
            // SAFETY: the transfer lies in the first unit.
            return unsafe { self.part::<PACK>(kernel, transfer) };
        }
        let memory = Strided(transfer.memory, stride).at(transfer.offset / size);
        let mut rest = Transfer {
            memory,
            offset: transfer.offset % size,
            ..transfer
        };
        // SAFETY: the transfer is cut into a partial unit, whole ones and another partial one.
        unsafe {
            if rest.offset > 0 {
                self.part::<PACK>(kernel, rest.take(0, size));
                rest = rest.shifted(stride);
            }
            let (count, memory) = (rest.len / size, Strided(rest.memory, stride));
            if count > 0 {
                self.whole::<PACK>(kernel, memory, Strided(rest.packed, size as isize), count);
            }
            if let len @ 1.. = rest.len % size {
                let packed = rest.packed.add(count * size);
                self.part::<PACK>(
                    kernel,
                    Transfer {
                        memory: memory.at(count),
                        packed,
                        offset: 0,
                        len,
                    },
                );
            }
        }
    }

    /// Does a transfer within one of the kernel's units.
    unsafe fn part<const PACK: bool>(&self, kernel: &Kernel, transfer: Transfer) {
        // SAFETY: the windows or the tile describe the unit.
        unsafe {
            match kernel {
                Kernel::Windows(windows, _) => windows.transfer::<PACK>(transfer),
                _ => self.tile.transfer::<PACK>(transfer),
            }
        }
    }

    /// Moves `count` of the kernel's units.
    #[inline(always)]
    unsafe fn whole<const PACK: bool>(
        &self,
        kernel: &Kernel,
        memory: Strided,
        packed: Strided,
        count: usize,
    ) {
        let Plan { origin, size, .. } = self.tile;
        // SAFETY: every kernel visits just the runs of the units.
        unsafe {
            match kernel {
                Kernel::Runs => {
                    across::<PACK>(memory, packed, count, count, [(origin, size)].into_iter())
                }
                Kernel::Windows(windows, _) => windows.repeat::<PACK>(memory, packed.0, count),
                Kernel::Fields(runs) if count > 3 => {
                    let batch = (BATCH_BYTES / memory.1.unsigned_abs().max(1)).max(16);
                    across::<PACK>(memory, packed, count, batch, runs.iter().copied());
                }
                &Kernel::Columns(len, stride) if count > 3 => {
                    let rows = (0..size / len).map(|row| (origin + row as isize * stride, len));
                    across::<PACK>(memory, packed, count, 8, rows);
                }
                _ => {
                    for index in 0..count {
                        let (memory, packed) = (memory.at(index), packed.at(index));
                        self.tile.transfer::<PACK>(Transfer {
                            memory,
                            packed,
                            offset: 0,
                            len: size,
                        });
                    }
                }
            }
        }
    }
}

/// Moves `count` tiles a batch at a time, and in a batch one of their `runs` at a time.
#[inline(always)]
unsafe fn across<const PACK: bool>(
    memory: Strided,
    packed: Strided,
    count: usize,
    batch: usize,
    runs: impl Iterator<Item = (isize, usize)> + Clone,
) {
    let mut first = 0;
    while first < count {
        let mut packed = Strided(packed.at(first), packed.1);
        for (at, len) in runs.clone() {
            let memory = Strided(memory.at(first).wrapping_offset(at), memory.1);
            // SAFETY: the caller vouches for each run of each tile.
            unsafe {
                copy_strided(
                    direct::<PACK, _>(memory, packed),
                    batch.min(count - first),
                    len,
                )
            };
            packed.0 = packed.0.wrapping_add(len);
        }
        first += batch;
    }
}
