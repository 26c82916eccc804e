//! The runs of a plan, one at a time, for those who address memory or files themselves.

use std::ops::Range;

use super::{List, Node, Tiling, seek};

/// The displacement and length of each run in packed order; see [`Datatype::runs`].
///
/// [`Datatype::runs`]: crate::Datatype::runs
#[derive(Clone)]
pub struct Runs<'a> {
    root: &'a Tiling,
    /// The packed bytes that are still to come.
    range: Range<usize>,
    /// What is left of the run that holds the first of them.
    current: (isize, usize),
    /// The runs after it that can be found without starting from the root.
    following: Following<'a>,
}

#[derive(Clone, Copy)]
enum Following<'a> {
    /// `count` runs of one length, the first of them `stride` after `previous`.
    Strided {
        previous: isize,
        stride: isize,
        len: usize,
        count: usize,
    },
    /// The rest of a list, from `index`.
    Listed {
        origin: isize,
        list: &'a List,
        index: usize,
    },
    Unknown,
}

impl<'a> Runs<'a> {
    pub(crate) fn new(root: &'a Tiling, range: Range<usize>) -> Self {
        let mut runs = Self {
            root,
            range,
            current: (0, 0),
            following: Following::Unknown,
        };
        runs.advance();
        runs
    }

    /// The packed offset of the next run, from which a new iterator would resume.
    pub fn offset(&self) -> usize {
        self.range.start
    }

    /// Finds the run at the start of the range.
    fn advance(&mut self) {
        if !self.range.is_empty() {
            self.current = self.following.next().unwrap_or_else(|| self.descend());
        }
    }

    fn descend(&mut self) -> (isize, usize) {
        let (mut tiling, mut size) = (Some(self.root), usize::MAX);
        let (mut plan, mut at, mut offset) = (&self.root.tile, 0_isize, self.range.start);
        loop {
            self.following = Following::Unknown;
            if let Some(&Tiling {
                ref tile, stride, ..
            }) = tiling.take()
            {
                if tile.run_count == 1 && stride == tile.size as isize {
                    return (
                        at.wrapping_add(tile.origin).wrapping_add_unsigned(offset),
                        size - offset,
                    );
                }
                let index = offset / tile.size;
                at = at.wrapping_add((index as isize).wrapping_mul(stride));
                (plan, offset) = (tile, offset % tile.size);
                if tile.run_count == 1 {
                    let (previous, count) = (
                        at.wrapping_add(tile.origin),
                        (size / tile.size).saturating_sub(index + 1),
                    );
                    self.following = Following::Strided {
                        previous,
                        stride,
                        len: tile.size,
                        count,
                    };
                }
            }
            at = at.wrapping_add(plan.origin);
            match &plan.node {
                Node::Run => return (at.wrapping_add_unsigned(offset), plan.size - offset),
                Node::Repeat(inner) => (tiling, size) = (Some(&**inner), plan.size),
                Node::Sequence(sequence) => {
                    let index = seek(&sequence.starts, offset);
                    (plan, offset) = (&sequence.parts[index], offset - sequence.starts[index]);
                }
                Node::List(list) => {
                    let index = list.seek(offset);
                    self.following = Following::Listed {
                        origin: at,
                        list,
                        index,
                    };
                    let (at, len) = self
                        .following
                        .next()
                        .expect("the offset is within the list");
                    let skipped = offset - list.start(index);
                    return (at.wrapping_add_unsigned(skipped), len - skipped);
                }
            }
        }
    }
}

impl Following<'_> {
    fn next(&mut self) -> Option<(isize, usize)> {
        match self {
            Self::Strided {
                previous,
                stride,
                len,
                count,
            } => {
                *count = count.checked_sub(1)?;
                *previous = previous.wrapping_add(*stride);
                Some((*previous, *len))
            }
            Self::Listed {
                origin,
                list,
                index,
            } => {
                let (at, len) = list.get(*index)?;
                *index += 1;
                Some((origin.wrapping_add(at), len))
            }
            Self::Unknown => None,
        }
    }
}

impl Iterator for Runs<'_> {
    type Item = (isize, usize);

    fn next(&mut self) -> Option<(isize, usize)> {
        let (at, mut len) = (self.current.0, 0);
        while !self.range.is_empty() && self.current.0 == at.wrapping_add_unsigned(len) {
            let step = self.current.1.min(self.range.len());
            len += step;
            self.range.start += step;
            self.advance();
        }
        (len > 0).then_some((at, len))
    }
}
