//! Rank maps: from the ranks of a group to processes.
//!
//! Every map comes from one constructor, which picks the smallest form that fits: a formula, a
//! look-up table of indices into one AV table (LUT), or one of table and index pairs (MLUT).

use std::fmt;
use std::hint::cold_path;
use std::sync::{Arc, OnceLock};

use methane_transport::{ProcessId, WorldId};
use rustc_hash::FxHashMap;

use super::{AvTable, Member};

/// How a map is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapForm {
    /// A start and a signed stride, in constant memory.
    Formula,
    /// Four bytes a rank.
    Lut,
    /// Eight bytes a rank.
    Mlut,
}

enum Entries {
    /// The arithmetic wraps, which is how the stride is signed.
    Formula {
        start: u32,
        stride: u32,
    },
    Lut(Vec<u32>),
    /// A position in `tables`, and an index in that table.
    Mlut(Vec<(u32, u32)>),
}

/// An ordered set of processes. It holds one reference to each distinct table that it names.
pub struct RankMap {
    len: usize,
    entries: Entries,
    tables: Vec<Arc<AvTable>>,
    ranks: OnceLock<FxHashMap<ProcessId, u32>>,
}

impl RankMap {
    /// All of a world, in its own order.
    pub fn of_world(table: &Arc<AvTable>) -> Self {
        Self::formula(table, 0, 1, table.size() as usize)
    }

    /// The `len` ranks from `first` on, `stride` apart. Constant time if this map is a formula.
    ///
    /// # Panics
    /// If one of them is not a rank of this map.
    pub fn strided(&self, first: usize, stride: isize, len: usize) -> Self {
        let rank = |step: usize| first.wrapping_add_signed(stride.wrapping_mul(step as isize));
        match self.entries {
            Entries::Formula { stride: own, .. } if len > 1 => {
                assert!(rank(len - 1) < self.len, "the last rank is out of range");
                let Member { table, index } = self.member(first);
                Self::formula(table, index, own.wrapping_mul(stride as u32), len)
            }
            _ => (0..len).map(|step| self.member(rank(step))).collect(),
        }
    }

    /// How many ranks it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How it is stored.
    pub fn form(&self) -> MapForm {
        match self.entries {
            Entries::Formula { .. } => MapForm::Formula,
            Entries::Lut(_) => MapForm::Lut,
            Entries::Mlut(_) => MapForm::Mlut,
        }
    }

    /// The distinct tables that it names.
    pub fn tables(&self) -> &[Arc<AvTable>] {
        &self.tables
    }

    /// The process at `rank`.
    ///
    /// # Panics
    /// If there is no such rank.
    #[inline(always)]
    pub fn member(&self, rank: usize) -> Member<'_> {
        assert!(rank < self.len, "the rank is out of range");
        let (table, index) = match &self.entries {
            Entries::Formula { start, stride } => {
                let index = start.wrapping_add(stride.wrapping_mul(rank as u32));
                (&self.tables[0], index)
            }
            Entries::Lut(indices) => {
                cold_path();
                (&self.tables[0], indices[rank])
            }
            Entries::Mlut(pairs) => {
                cold_path();
                (&self.tables[pairs[rank].0 as usize], pairs[rank].1)
            }
        };
        Member { table, index }
    }

    /// Its processes, in rank order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Member<'_>> + DoubleEndedIterator + Clone {
        (0..self.len).map(|rank| self.member(rank))
    }

    /// The rank of a process. The first call on a look-up table builds an index.
    pub fn rank_of(&self, process: ProcessId) -> Option<usize> {
        let Entries::Formula { start, stride } = self.entries else {
            let index = || self.iter().map(Member::id).zip(0..).collect();
            let rank = self.ranks.get_or_init(index).get(&process)?;
            return Some(*rank as usize);
        };
        let distance = i64::from(process.index) - i64::from(start);
        let rank = usize::try_from(distance.checked_div(i64::from(stride as i32))?).ok()?;
        (rank < self.len && self.member(rank).id() == process).then_some(rank)
    }

    fn formula(table: &Arc<AvTable>, start: u32, stride: u32, len: usize) -> Self {
        Self {
            len,
            entries: Entries::Formula { start, stride },
            tables: vec![table.clone()],
            ranks: OnceLock::new(),
        }
    }

    /// Appends a process of the table at `position`, moving to a larger form only when forced to.
    fn push(&mut self, position: u32, index: u32) {
        let len = self.len as u32;
        match &mut self.entries {
            Entries::Mlut(pairs) => pairs.push((position, index)),
            _ if position > 0 => {
                let earlier = self.iter().map(|member| (0, member.index));
                self.entries = Entries::Mlut(earlier.chain([(position, index)]).collect());
            }
            Entries::Lut(indices) => indices.push(index),
            Entries::Formula { start, .. } if len == 0 => *start = index,
            Entries::Formula { start, stride } if len == 1 => *stride = index.wrapping_sub(*start),
            Entries::Formula { start, stride } => {
                if index != start.wrapping_add(stride.wrapping_mul(len)) {
                    let earlier = self.iter().map(|member| member.index);
                    self.entries = Entries::Lut(earlier.chain([index]).collect());
                }
            }
        }
        self.len += 1;
    }
}

impl Default for RankMap {
    fn default() -> Self {
        Self {
            len: 0,
            entries: Entries::Formula {
                start: 0,
                stride: 1,
            },
            tables: Vec::new(),
            ranks: OnceLock::new(),
        }
    }
}

/// The normalising constructor. The processes must be distinct.
impl<'a> FromIterator<Member<'a>> for RankMap {
    fn from_iter<I: IntoIterator<Item = Member<'a>>>(members: I) -> Self {
        let mut map = Self::default();
        let mut later_tables = FxHashMap::<WorldId, u32>::default();
        for Member { table, index } in members {
            if map.tables.is_empty() {
                map.tables.push(table.clone());
            }
            let position = if map.tables[0].world() == table.world() {
                0
            } else {
                *later_tables.entry(table.world()).or_insert_with(|| {
                    map.tables.push(table.clone());
                    map.tables.len() as u32 - 1
                })
            };
            map.push(position, index);
        }
        match &mut map.entries {
            Entries::Formula { .. } => {}
            Entries::Lut(indices) => indices.shrink_to_fit(),
            Entries::Mlut(pairs) => pairs.shrink_to_fit(),
        }
        map
    }
}

/// The same processes in the same order. Two formulas compare in constant time.
impl PartialEq for RankMap {
    fn eq(&self, other: &Self) -> bool {
        let formulas = [self, other].map(Self::form) == [MapForm::Formula; 2];
        let deciding = if formulas { 2 } else { self.len };
        self.len == other.len && self.iter().take(deciding).eq(other.iter().take(deciding))
    }
}

impl fmt::Debug for RankMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {} ranks", self.form(), self.len)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::address::Tables;

    fn worlds(registry: &Arc<Tables>, size: u32) -> [Arc<AvTable>; 3] {
        [1, 2, 3].map(|world| registry.get_or_add(WorldId(world), size, None))
    }

    fn smallest_form(model: &[Member]) -> MapForm {
        let step = |pair: &[Member]| pair[1].index.wrapping_sub(pair[0].index);
        if model.iter().any(|m| m.id().world != model[0].id().world) {
            MapForm::Mlut
        } else if model.windows(2).all(|pair| step(pair) == step(model)) {
            MapForm::Formula
        } else {
            MapForm::Lut
        }
    }

    fn check(map: &RankMap, model: &[Member], everyone: &[Member]) {
        assert_eq!(map.iter().collect::<Vec<_>>(), model);
        assert_eq!(map.form(), smallest_form(model));
        assert_eq!(*map, model.iter().copied().collect());
        for process in everyone {
            let rank = model.iter().position(|member| member == process);
            assert_eq!(map.rank_of(process.id()), rank);
        }
    }

    #[test]
    fn maps_agree_with_a_vector_and_hold_each_table_once() {
        let registry = Arc::default();
        let tables = worlds(&registry, 12);
        let members = |table| (0..12).map(move |index| Member { table, index });
        let everyone: Vec<_> = tables.iter().flat_map(members).collect();
        for seed in 0..500 {
            let mut rng = Rng::with_seed(seed);
            let mut model = everyone[..rng.usize(1..=everyone.len())].to_vec();
            if rng.bool() {
                rng.shuffle(&mut model);
            }
            let mut map: RankMap = model.iter().copied().collect();
            while !model.is_empty() {
                check(&map, &model, &everyone);
                for table in &tables {
                    let named = model.iter().any(|m| Arc::ptr_eq(m.table, table));
                    assert_eq!(Arc::strong_count(table), 1 + usize::from(named));
                }
                let first = rng.usize(..model.len());
                let stride = [-3, -1, 1, 1, 2][rng.usize(..5)];
                let ranks = (0..).map(|step| first.wrapping_add_signed(stride * step));
                let ranks = ranks.take(model.len() - 1);
                model = ranks.map_while(|rank| model.get(rank).copied()).collect();
                map = map.strided(first, stride, model.len());
            }
            check(&map, &[], &everyone);
        }
        drop(tables);
        assert_eq!(registry.len(), 0);
    }

    #[test]
    fn a_regular_subset_of_a_huge_world_is_a_formula() {
        let [table, ..] = worlds(&Arc::default(), i32::MAX as u32);
        let world = RankMap::of_world(&table);
        let odd_backwards = world.strided(world.len() - 2, -2, world.len() / 2);
        assert_eq!(odd_backwards.form(), MapForm::Formula);
        let last = odd_backwards.len() - 1;
        assert_eq!(odd_backwards.rank_of(world.member(1).id()), Some(last));
        assert_eq!(odd_backwards.rank_of(world.member(2).id()), None);
    }
}
