//! Random datatypes, and the type map of any datatype written out entry by entry.

use fastrand::Rng;

use super::of;
use crate::Predefined::{self, *};
use crate::predefined::Form;
use crate::{Datatype, Distributed, Distribution, Order, Recipe, Section};

/// Each basic type with its displacement, markers included, and the end of the padding of the
/// types that it was made from.
pub struct TypeMap(pub Vec<(Predefined, isize)>, Option<isize>);

impl TypeMap {
    pub fn new(datatype: &Datatype) -> Self {
        let Some(recipe) = datatype.recipe() else {
            return Self::named(datatype.predefined().unwrap());
        };
        let maps: Vec<_> = recipe.children().iter().map(Self::new).collect();
        let (blocks, bounds) = blocks(recipe, maps.first().map_or(0, Self::extent));
        let (mut entries, mut end) = (Vec::new(), None);
        for (index, (length, at)) in blocks.into_iter().enumerate() {
            let map = &maps[index.min(maps.len() - 1)];
            let block = map.repeated(length);
            end = end.max(block.1.map(|end| end + at));
            entries.extend(block.0.iter().map(|entry| (entry.0, entry.1 + at)));
        }
        if let Some((lower, extent)) = bounds {
            entries.retain(|entry| entry.0.size() > 0);
            entries.extend([(Lb, lower), (Ub, lower + extent)]);
        }
        Self(entries, end)
    }

    fn named(named: Predefined) -> Self {
        let entries = match named.form() {
            Form::Both(value, index) => vec![(value, 0), (index, value.size().max(4) as isize)],
            _ => vec![(named, 0)],
        };
        Self(entries, None)
    }

    pub fn repeated(&self, count: usize) -> Self {
        let extent = self.extent();
        let copy = |index| {
            self.0
                .iter()
                .map(move |entry| (entry.0, entry.1 + index * extent))
        };
        let entries: Vec<_> = (0..count as isize).flat_map(copy).collect();
        let end = (!entries.is_empty()).then(|| self.lower_bound() + count as isize * extent);
        Self(entries, end)
    }

    fn positions(&self, marker: Predefined) -> impl Iterator<Item = isize> {
        self.0
            .iter()
            .filter(move |entry| entry.0 == marker)
            .map(|entry| entry.1)
    }

    pub fn lower_bound(&self) -> isize {
        self.positions(Lb)
            .min()
            .or(self.0.iter().map(|entry| entry.1).min())
            .unwrap_or(0)
    }

    pub fn extent(&self) -> isize {
        if let Some(upper) = self.positions(Ub).max() {
            return upper - self.lower_bound();
        }
        let end = self
            .0
            .iter()
            .map(|entry| entry.1 + entry.0.size() as isize)
            .chain(self.1)
            .max()
            .unwrap_or(0);
        let alignment = self
            .0
            .iter()
            .map(|entry| entry.0.alignment())
            .max()
            .unwrap_or(1);
        ((end - self.lower_bound()) as usize).next_multiple_of(alignment) as isize
    }

    /// The displacement of each packed byte.
    pub fn bytes(&self) -> Vec<isize> {
        self.0
            .iter()
            .flat_map(|&(basic, at)| at..at + basic.size() as isize)
            .collect()
    }
}

type Blocks = Vec<(usize, isize)>;

/// The length and byte displacement of each block, and any new lower bound and extent.
fn blocks(recipe: &Recipe, extent: isize) -> (Blocks, Option<(isize, isize)>) {
    let listed = |lengths: &[usize], displacements: &[isize], unit: isize| {
        let displacements = displacements.iter().map(|at| at * unit);
        (
            lengths.iter().copied().cycle().zip(displacements).collect(),
            None,
        )
    };
    let spaced = |count: usize, length: usize, stride: isize| {
        listed(&[length], &Vec::from_iter(0..count as isize), stride)
    };
    match recipe {
        Recipe::Contiguous { count, .. } => spaced(1, *count, 0),
        Recipe::Vector {
            count,
            length,
            stride,
            ..
        } => spaced(*count, *length, stride * extent),
        Recipe::Hvector {
            count,
            length,
            stride,
            ..
        } => spaced(*count, *length, *stride),
        Recipe::Indexed {
            lengths,
            displacements,
            ..
        } => listed(lengths, displacements, extent),
        Recipe::Hindexed {
            lengths,
            displacements,
            ..
        }
        | Recipe::Struct {
            lengths,
            displacements,
            ..
        } => listed(lengths, displacements, 1),
        Recipe::IndexedBlock {
            length,
            displacements,
            ..
        } => listed(&[*length], displacements, extent),
        Recipe::HindexedBlock {
            length,
            displacements,
            ..
        } => listed(&[*length], displacements, 1),
        Recipe::Resized {
            lower_bound,
            extent,
            ..
        } => (vec![(1, 0)], Some((*lower_bound, *extent))),
        Recipe::Subarray {
            dimensions, order, ..
        } => {
            let inside = |s: &Section| {
                (0..s.size)
                    .map(|i| i >= s.start && i < s.start + s.subsize)
                    .collect()
            };
            cells(dimensions.iter().map(inside).collect(), *order, extent)
        }
        Recipe::Darray {
            size,
            rank,
            dimensions,
            order,
            ..
        } => {
            let mut later = *size;
            let owned = |axis: &Distributed| {
                later /= axis.processes;
                (0..axis.size)
                    .map(|i| owner(axis, i) == rank / later % axis.processes)
                    .collect()
            };
            cells(dimensions.iter().map(owned).collect(), *order, extent)
        }
        _ => spaced(1, 1, 0),
    }
}

fn owner(axis: &Distributed, index: usize) -> usize {
    match (axis.distribution, axis.block) {
        (Distribution::None, _) => 0,
        (Distribution::Block, None) => index / axis.size.div_ceil(axis.processes),
        (_, block) => index / block.unwrap_or(1) as usize % axis.processes,
    }
}

/// The cells of an array whose index is chosen along every axis.
fn cells(
    mut axes: Vec<Vec<bool>>,
    order: Order,
    extent: isize,
) -> (Blocks, Option<(isize, isize)>) {
    if order == Order::Fortran {
        axes.reverse();
    }
    let mut chosen = vec![true];
    for axis in axes {
        chosen = chosen
            .iter()
            .flat_map(|outer| axis.iter().map(move |inner| outer & inner))
            .collect();
    }
    let blocks = (0..)
        .zip(&chosen)
        .filter(|cell| *cell.1)
        .map(|cell| (1, cell.0 * extent));
    (blocks.collect(), Some((0, chosen.len() as isize * extent)))
}

/// A type with at most about `budget` basic elements.
pub fn random(rng: &mut Rng, budget: usize) -> Datatype {
    if budget < 2 || rng.u8(..6) == 0 {
        return of(rng
            .choice([
                Byte, Byte, Short, Int, Double, Double, ShortInt, DoubleInt, LongDouble,
            ])
            .unwrap());
    }
    let most = rng.choice([3, 6, 24, 100]).unwrap().min(budget);
    let count = rng.usize(..=most);
    let longest = rng
        .choice([1, 3, 9, 40])
        .unwrap()
        .min(budget / count.max(1));
    let length = rng.usize(1..=longest);
    let budget = budget / count.max(1) / longest;
    let child = &random(rng, budget);
    let lengths: Vec<_> = (0..count).map(|_| rng.usize(..=longest)).collect();
    let (extent, stride) = (child.extent(), gap(rng) + length as isize);
    match rng.u8(..13) {
        0 => child.dup(),
        1 => Datatype::contiguous(count, child),
        2 => Datatype::vector(count, length, stride, child),
        3 => Datatype::hvector(count, length, stride * extent + gap(rng), child),
        4 => Datatype::indexed(&lengths, &places(rng, &lengths, 1), child),
        5 => Datatype::hindexed(&lengths, &places(rng, &lengths, extent), child),
        6 => Datatype::indexed_block(length, &places(rng, &vec![length; count], 1), child),
        7 => Datatype::hindexed_block(length, &places(rng, &vec![length; count], extent), child),
        8 => {
            let children: Vec<_> = (0..count).map(|_| random(rng, budget)).collect();
            let widest = children.iter().map(Datatype::extent).max().unwrap_or(0);
            Datatype::structure(&lengths, &places(rng, &lengths, widest), &children)
        }
        9 => child.resized(gap(rng), extent + gap(rng)),
        10 => Datatype::vector(count, 1, 16, child)
            .unwrap()
            .resized(0, extent),
        _ => Datatype::new(array(rng, &[count + 1, length], child.clone())),
    }
    .unwrap()
}

fn gap(rng: &mut Rng) -> isize {
    if rng.u8(..12) == 0 {
        rng.isize(-30..30)
    } else {
        rng.isize(0..4)
    }
}

/// Displacements that mostly leave small holes between blocks.
fn places(rng: &mut Rng, lengths: &[usize], unit: isize) -> Vec<isize> {
    let (mut end, wild) = (gap(rng), rng.bool());
    let mut place = |length: &usize| {
        let at = end + if wild { gap(rng) } else { rng.isize(0..3) };
        end = at + *length as isize * unit;
        at
    };
    lengths.iter().map(&mut place).collect()
}

fn array(rng: &mut Rng, sizes: &[usize], child: Datatype) -> Recipe {
    let order = rng.choice([Order::C, Order::Fortran]).unwrap();
    let sizes = [sizes, &[2][..rng.usize(..2)]].concat();
    if rng.bool() {
        let section = |size| {
            let start = rng.usize(..size);
            Section {
                size,
                subsize: rng.usize(..=size - start),
                start,
            }
        };
        return Recipe::Subarray {
            dimensions: sizes.into_iter().map(section).collect(),
            order,
            child,
        };
    }
    let distributed = |size: usize| {
        let distribution = rng
            .choice([
                Distribution::Block,
                Distribution::Cyclic,
                Distribution::None,
            ])
            .unwrap();
        let processes = rng.usize(1..4);
        let least = if distribution == Distribution::Block {
            size.div_ceil(processes)
        } else {
            1
        };
        let block = rng.bool().then(|| least as isize + rng.isize(0..3));
        Distributed {
            size,
            distribution,
            block,
            processes,
        }
    };
    let dimensions: Vec<_> = sizes.into_iter().map(distributed).collect();
    let size = dimensions.iter().map(|axis| axis.processes).product();
    Recipe::Darray {
        size,
        rank: rng.usize(..size),
        dimensions,
        order,
        child,
    }
}
