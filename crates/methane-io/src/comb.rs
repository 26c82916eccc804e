//! Evenly spaced runs of a file. A regular access is a few of these however many runs it has, so
//! describing it to another rank, or finding the holes in it, costs nothing for each run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use methane_datatype::{Datatype, Predefined};
use methane_mpir::Result;

/// `count` teeth of `len` bytes, the first at `at` and each `stride` after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Comb {
    pub at: usize,
    pub len: usize,
    pub stride: usize,
    pub count: usize,
}

impl Comb {
    pub fn run(at: usize, len: usize) -> Self {
        Self {
            at,
            len,
            stride: len,
            count: 1,
        }
    }

    pub fn bytes(self) -> usize {
        self.len * self.count
    }

    /// The offset after its last byte.
    pub fn end(self) -> usize {
        self.at + (self.count - 1) * self.stride + self.len
    }

    pub fn teeth(self) -> impl Iterator<Item = Range<usize>> {
        let starts = (0..self.count).map(move |tooth| self.at + tooth * self.stride);
        starts.map(move |start| start..start + self.len)
    }

    /// Takes a run as one more tooth, if it fits the pattern.
    pub fn extend(&mut self, at: usize, len: usize) -> bool {
        if len != self.len || at < self.end() {
            return false;
        }
        if self.count == 1 {
            self.stride = at - self.at;
        }
        let fits = at == self.at + self.count * self.stride;
        self.count += usize::from(fits);
        fits
    }

    /// What is left without the first `teeth`.
    fn after(self, teeth: usize) -> Option<Self> {
        (teeth < self.count).then(|| Self {
            at: self.at + teeth * self.stride,
            count: self.count - teeth,
            ..self
        })
    }

    /// Its bytes within `limits`: what is left of a first tooth, whole ones, and part of a last.
    pub fn within(self, limits: &Range<usize>) -> impl Iterator<Item = Self> + use<> {
        let [first, last] = [limits.start, limits.end].map(|edge| {
            let teeth = edge.saturating_sub(self.at) / self.stride;
            teeth.min(self.count - 1)
        });
        let cut = |tooth: usize| {
            let at = self.at + tooth * self.stride;
            let (start, end) = (at.max(limits.start), (at + self.len).min(limits.end));
            (start < end).then(|| Self::run(start, end - start))
        };
        let whole = Self {
            count: last,
            ..self
        }
        .after(first + 1);
        let parts = [cut(first), whole, cut(last).filter(|_| last > first)];
        parts.into_iter().flatten()
    }

    /// Whether each tooth of `next` starts where one of these ends.
    fn meshes_with(self, next: Self) -> bool {
        self.count > 1
            && next.count > 1
            && self.stride == next.stride
            && next.at == self.at + self.len
    }
}

/// The datatype that picks the bytes of `combs` from a copy of the file that starts at `origin`.
pub fn datatype(combs: &[Comb], origin: usize) -> Result<Datatype> {
    let byte = Datatype::of(Predefined::Byte);
    let (mut lengths, mut places, mut children) = (Vec::new(), Vec::new(), Vec::new());
    for comb in combs {
        let (length, child) = match comb.count {
            1 => (comb.len, byte.clone()),
            count => (
                1,
                Datatype::hvector(count, comb.len, comb.stride as isize, byte)?,
            ),
        };
        lengths.push(length);
        places.push(comb.at.wrapping_sub(origin) as isize);
        children.push(child);
    }
    Ok(Datatype::structure(&lengths, &places, &children)?)
}

/// The longest stretches that `combs` cover, in order. They may overlap one another.
pub fn coverage(combs: &[Comb]) -> Vec<Range<usize>> {
    let mut waiting: BinaryHeap<_> = combs.iter().copied().map(Reverse).collect();
    let mut stretches: Vec<Range<usize>> = Vec::new();
    while let Some(Reverse(mut comb)) = waiting.pop() {
        while let Some(&Reverse(next)) = waiting.peek()
            && comb.meshes_with(next)
        {
            waiting.pop();
            let count = comb.count.min(next.count);
            waiting.extend(comb.after(count).or(next.after(count)).map(Reverse));
            (comb.len, comb.count) = (comb.len + next.len, count);
        }
        if comb.len >= comb.stride {
            comb = Comb::run(comb.at, comb.end() - comb.at);
        }
        let tooth = comb.at..comb.at + comb.len;
        match stretches.last_mut() {
            Some(last) if tooth.start <= last.end => last.end = last.end.max(tooth.end),
            _ => stretches.push(tooth),
        }
        waiting.extend(comb.after(1).map(Reverse));
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(stretches: impl Iterator<Item = Range<usize>>) -> Vec<bool> {
        let mut marks = vec![false; 128];
        stretches.for_each(|stretch| marks[stretch].fill(true));
        marks
    }

    fn any_comb(random: &mut fastrand::Rng) -> Comb {
        Comb {
            at: random.usize(..10),
            len: random.usize(1..=3),
            stride: random.usize(3..=5),
            count: random.usize(1..12),
        }
    }

    #[test]
    fn coverage_is_the_union_of_the_teeth() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let count = random.usize(1..6);
            let combs: Vec<_> = (0..count).map(|_| any_comb(&mut random)).collect();
            let found = coverage(&combs);
            assert!(found.is_sorted_by(|a, b| a.end < b.start), "{combs:?}");
            let teeth = combs.iter().flat_map(|comb| comb.teeth());
            assert_eq!(marked(found.into_iter()), marked(teeth), "{combs:?}");
        }
    }

    #[test]
    fn a_comb_is_cut_to_the_bytes_within_limits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (comb, start) = (any_comb(&mut random), random.usize(..70));
            let limits = start..start + random.usize(..40);
            let found = comb.within(&limits).flat_map(Comb::teeth).flatten();
            let expected = comb.teeth().flatten().filter(|at| limits.contains(at));
            assert!(found.eq(expected), "{comb:?} within {limits:?}");
        }
    }

    #[test]
    fn combs_that_mesh_are_joined_without_visiting_their_teeth() {
        let count = 1 << 40;
        let combs = [0, 1, 2].map(|rank| Comb {
            at: 8 * rank,
            len: 8,
            stride: 24,
            count,
        });
        assert_eq!(coverage(&combs), vec![0..24 * count; 1]);
    }
}
