//! Where the bytes of a type lie, as a small tree in normal form.
//!
//! A plan forgets basic types and constructors. Stretches that touch are one run, evenly spaced
//! runs are a repeat, and a repeat holds its child once, so the size of a plan follows the
//! description and not the count. Any packed offset is found by one division or binary search a
//! level, so a transfer can start anywhere and keeps no state.

mod join;
mod list;
mod runs;
mod strided;
mod tiling;
pub(crate) mod window;

use std::sync::Arc;

use methane_hw::copy::copy_raw;

pub(crate) use join::Joiner;
use list::List;
pub use runs::Runs;
pub(crate) use tiling::Tiling;

/// The directions of a transfer, for the parameter `PACK`.
pub(crate) const TO_PACKED: bool = true;
pub(crate) const FROM_PACKED: bool = false;

#[derive(Clone)]
pub(crate) struct Plan {
    /// The displacement of the first packed byte. Those in the node count from here.
    origin: isize,
    size: usize,
    run_count: usize,
    node: Node,
}

#[derive(Clone)]
enum Node {
    /// One stretch of memory.
    Run,
    /// As many tiles as make up the size.
    Repeat(Arc<Tiling>),
    /// Runs in no pattern.
    List(Arc<List>),
    /// Plans in no pattern.
    Sequence(Arc<Sequence>),
}

struct Sequence {
    parts: Vec<Plan>,
    /// The packed offset of each part.
    starts: Vec<usize>,
}

/// The index of the part that holds packed byte `offset`, given where each starts.
fn seek(starts: &[usize], offset: usize) -> usize {
    if offset == 0 {
        0
    } else {
        starts.partition_point(|&start| start <= offset) - 1
    }
}

/// A range of a plan's packed form, and the two places that it moves between.
///
/// Whoever makes one vouches that the range lies within the plan, that the plan's runs are valid
/// memory at `memory`, and that `packed` is valid for `len` bytes. That is the safety contract of
/// every function that takes one.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(crate) memory: *mut u8,
    pub(crate) packed: *mut u8,
    pub(crate) offset: usize,
    pub(crate) len: usize,
}

impl Transfer {
    fn shifted(self, distance: isize) -> Self {
        Self {
            memory: self.memory.wrapping_offset(distance),
            ..self
        }
    }

    /// Takes off the front what falls in a part that covers the packed range `start..end`, as a
    /// transfer within that part.
    fn take(&mut self, start: usize, end: usize) -> Self {
        let len = self.len.min(end - self.offset);
        let front = Self {
            offset: self.offset - start,
            len,
            ..*self
        };
        self.packed = self.packed.wrapping_add(len);
        self.offset += len;
        self.len -= len;
        front
    }

    /// Does a transfer within one run.
    #[inline(always)]
    unsafe fn run<const PACK: bool>(self) {
        let (to, from) = direct::<PACK, _>(self.memory.wrapping_add(self.offset), self.packed);
        // SAFETY: the contract of `Transfer`.
        unsafe { copy_raw(to, from, self.len) }
    }
}

/// Puts something of memory's and its packed counterpart in the order destination, source.
#[inline(always)]
fn direct<const PACK: bool, T>(memory: T, packed: T) -> (T, T) {
    if PACK {
        (packed, memory)
    } else {
        (memory, packed)
    }
}

impl Plan {
    pub(crate) fn run(origin: isize, size: usize) -> Self {
        Self {
            origin,
            size,
            run_count: size.min(1),
            node: Node::Run,
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// The number of runs, counting as two any that touch only across tiles or parts.
    pub(crate) fn run_count(&self) -> usize {
        self.run_count
    }

    pub(crate) fn shifted(self, distance: isize) -> Self {
        Self {
            origin: self.origin.wrapping_add(distance),
            ..self
        }
    }

    /// `count` copies, `stride` apart. The count is not zero, and the size does not overflow.
    #[inline(always)]
    pub(crate) fn repeated(&self, count: usize, stride: isize) -> Self {
        let (origin, size) = (self.origin, self.size * count);
        if size == self.size {
            return self.clone();
        }
        let tiling = match &self.node {
            Node::Run if stride == self.size as isize => return Self::run(origin, size),
            Node::Repeat(tiling) if tiling.reach(self.size) == Some(stride) => tiling.clone(),
            _ => Arc::new(Tiling::new(
                Self {
                    origin: 0,
                    ..self.clone()
                },
                stride,
            )),
        };
        Self {
            origin,
            size,
            run_count: self.run_count * count,
            node: Node::Repeat(tiling),
        }
    }

    /// Every run, in order. This is for plans that have few.
    fn flatten(&self) -> Vec<(isize, usize)> {
        Runs::new(&Tiling::new(self.clone(), 0), 0..self.size).collect()
    }

    /// # Safety
    /// See [`Transfer`].
    unsafe fn transfer<const PACK: bool>(&self, transfer: Transfer) {
        let mut transfer = transfer.shifted(self.origin);
        // SAFETY: each node covers the packed form of the plan, from its origin.
        unsafe {
            match &self.node {
                Node::Run => transfer.run::<PACK>(),
                Node::Repeat(tiling) => tiling.transfer::<PACK>(transfer),
                Node::List(list) => list.transfer::<PACK>(transfer),
                Node::Sequence(sequence) => {
                    let mut index = seek(&sequence.starts, transfer.offset);
                    while transfer.len > 0 {
                        let (part, start) = (&sequence.parts[index], sequence.starts[index]);
                        part.transfer::<PACK>(transfer.take(start, start + part.size));
                        index += 1;
                    }
                }
            }
        }
    }
}
